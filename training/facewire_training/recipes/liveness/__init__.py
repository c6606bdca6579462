"""The network behind the `liveness` plugin."""
