"""Set a project up for coding agents."""
