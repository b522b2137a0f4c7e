"""Queries that are given as names from the catalog, not as SQL."""
