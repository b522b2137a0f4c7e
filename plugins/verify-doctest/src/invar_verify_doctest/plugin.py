"""What this plugin registers with the host."""
