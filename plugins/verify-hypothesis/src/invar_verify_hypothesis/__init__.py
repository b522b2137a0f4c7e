"""Searches for inputs that break a contract, with Hypothesis."""
