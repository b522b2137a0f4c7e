"""What the docs plugin gives."""
