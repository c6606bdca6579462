# As it stands: one pod, with its gallery on a volume. values-replicas.yaml is the other shape.

image:
  # No image is published. Build deploy/Dockerfile, or deploy/derived.Dockerfile to add plugins and weights,
  # and push it. The step that builds Triton's repository runs this image too.
  repository: facewire
  tag: ""  # The chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: []  # Names.

# More than one needs PostgreSQL.
replicas: 1
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  cpuPercent: 70
  extraMetrics: []
# Applies wherever there can be more than one pod.
disruptionBudget:
  enabled: true
  maxUnavailable: 1

keys:
  # A Secret with `api-key` and, if you want one, `recognition-key`. Without it the chart makes both.
  existingSecret: ""
tls:
  # Turn it off only where something else, such as a service mesh, encrypts the traffic.
  enabled: true
  # A Secret with `tls.crt` and `tls.key`. Without it the chart makes an authority and a certificate.
  existingSecret: ""
  extraHosts: []  # More DNS names for that certificate.

postgres:
  # A Secret that holds a postgresql:// URL. Without it the gallery is an SQLite file on the volume.
  existingSecret: ""
  secretKey: url
# It must be a block volume or a local disk. On NFS, SMB, CephFS and the like, the engine refuses to start.
persistence:
  existingClaim: ""
  storageClass: ""
  size: 10Gi
calibrations:
  # A ConfigMap of the files that `facewire models calibrate` wrote. It replaces those in the image.
  existingConfigMap: ""

# One pod watches the cameras and sends the events: the engine, or with PostgreSQL a pod of its own.
# Allow it to reach them in networkPolicy.extraEgress.
cameras:
  names: []
  # A Secret with each camera's URL under the camera's name.
  existingSecret: ""
visits:
  # The collection that cameras search, and whose events are sent.
  collection: ""
  # Store visits, strangers' faces too: the cameras', and those of clients that ask.
  record: false
  keepDays: 30
  webhook:
    existingSecret: ""  # A Secret with `url` and `secret`.
  mqtt:
    existingSecret: ""  # A Secret with `url`.

# Settings of docs/reference/cli.md and docs/reference/server.md. These limits go with the memory below.
env:
  FACEWIRE_MAX_STREAMS: 64
  FACEWIRE_MAX_QUEUED_MIB: 256
  FACEWIRE_MAX_MESSAGE_MIB: 64
# These three, like `env`, go to the engine and to the step that builds Triton's repository.
envFrom: []
extraVolumes: []
extraVolumeMounts: []

# The engine sizes its pool of workers by the CPU limit.
resources:
  requests: {cpu: 2, memory: 1Gi}
  limits: {cpu: 2, memory: 3Gi}

seconds:
  startup: 1800  # To download, quantize and load the models.
  drainDelay: 5
  grace: 20
  maxConnectionAge: 60  # Applies wherever there can be more than one pod. 0 turns it off.

service:
  type: ClusterIP
  port: 50051
  annotations: {}

http:
  # Serve the API over HTTP too, on a second port of the service, with the same keys and certificate.
  enabled: false
  port: 8080
  # The only DNS names to answer to, as NAME or NAME:PORT. Empty allows any.
  hosts: []

networkPolicy:
  enabled: true
  # Lists of NetworkPolicy peers. An empty one allows nobody.
  clients:
    - podSelector: {}  # This namespace.
  scrapers: []
  postgres:
    port: 5432
    peers:
      - podSelector: {}
  extraEgress: []  # Whole rules. DNS, PostgreSQL and Triton are all that is allowed otherwise.

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}

triton:
  enabled: false
  # `export-triton` writes for this release. Later ones read the same files.
  image: nvcr.io/nvidia/tritonserver:26.07-py3
  tls:
    enabled: true
    # A Secret with `tls.crt`, `tls.key` and `ca.crt`, for the name of Triton's Service. Without it the chart makes one.
    existingSecret: ""
  replicas: 1
  gpus: 1  # For each pod. 0 runs the networks on its CPU.
  # During an upgrade, the facewire image that is being replaced, so that its engines keep their models.
  previousImage: ""
  extraArgs: []
  resources:
    requests: {cpu: 2, memory: 4Gi}
    limits: {memory: 8Gi}
  # This needs a spare GPU for each upgrade. Without one, swap the two numbers.
  rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  runtimeClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
