"""The console with sample people, visits and a camera, in a gallery that is then thrown away."""
