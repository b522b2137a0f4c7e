"""Invar in a coding agent's loop."""
