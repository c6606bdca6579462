# Stateless replicas that share one PostgreSQL gallery, and send their networks to Triton on a GPU.
postgres:
  existingSecret: facewire-postgres
autoscaling:
  enabled: true
triton:
  enabled: true
