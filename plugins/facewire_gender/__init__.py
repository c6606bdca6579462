"""The `gender` plugin."""
