"""Calling any function to its end, and describing what it did."""
