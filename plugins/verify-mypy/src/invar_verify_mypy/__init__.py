"""Checks types for invar guard, with mypy."""
