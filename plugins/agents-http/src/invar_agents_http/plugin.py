"""What the agents-http plugin gives."""
