"""What the semantic plugin gives."""
