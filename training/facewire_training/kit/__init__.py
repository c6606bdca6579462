"""What recipes share. docs/training.md lists the modules."""
