"""Analysing every file of a project, from the cache where possible."""
