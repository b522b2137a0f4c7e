"""What the reports plugin gives."""
