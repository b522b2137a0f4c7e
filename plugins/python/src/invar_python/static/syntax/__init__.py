"""What one file's syntax tree says."""
