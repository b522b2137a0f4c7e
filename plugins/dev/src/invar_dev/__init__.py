"""Scaffolding and a test kit for plugin authors."""
