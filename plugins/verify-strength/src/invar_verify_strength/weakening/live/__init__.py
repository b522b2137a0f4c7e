"""Comparing two versions of a contract by running both, in a worker."""
