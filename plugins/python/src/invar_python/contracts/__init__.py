"""Verifying one function's contract, inside a worker."""
