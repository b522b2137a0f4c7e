"""What the init plugin gives."""
