"""Preconditions and postconditions for Python functions, with no dependencies."""
