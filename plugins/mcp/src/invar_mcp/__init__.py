"""Every Invar operation as an MCP tool."""
