"""Verifying a class's invariant with sequences of calls, inside a worker."""
