"""Speed, as a ratio to OpenCV in one run."""
