"""What the console needs beyond the API: its files, and routes that only it uses."""
