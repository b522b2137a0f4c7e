"""The Invar plugin host and the invar command."""
