"""What the python-nav plugin gives."""
