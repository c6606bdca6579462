"""The `wavelet` plugin."""
