"""What `facewire train` runs."""
