"""What the mcp plugin gives."""
