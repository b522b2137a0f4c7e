"""Measures the lines and branches that doctests and valid inputs reach."""
