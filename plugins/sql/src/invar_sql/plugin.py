"""What the sql plugin gives."""
