"""What the dev plugin gives."""
