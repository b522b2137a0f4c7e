"""Inputs for code that takes numpy's and pandas's values."""
