"""What the agents-pydantic-ai plugin gives."""
