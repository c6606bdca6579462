"""The `lowres` plugin."""
