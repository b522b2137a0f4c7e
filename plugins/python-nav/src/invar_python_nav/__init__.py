"""Code navigation for agents: sig, map and refs."""
