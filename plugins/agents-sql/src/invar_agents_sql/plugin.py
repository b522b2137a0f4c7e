"""What the agents-sql plugin gives."""
