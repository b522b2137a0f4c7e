"""Runs doctests for invar guard."""
