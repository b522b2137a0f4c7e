"""What the agents-openai plugin gives."""
