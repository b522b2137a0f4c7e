"""Looks for bugs in Python code that has no contracts."""
