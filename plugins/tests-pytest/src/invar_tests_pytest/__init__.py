"""Runs the tests of a project with pytest."""
