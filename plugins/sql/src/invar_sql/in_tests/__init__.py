"""Checking invariants in pytest, on the connections of the tests themselves."""
