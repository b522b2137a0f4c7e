"""What the agents-langgraph plugin gives."""
