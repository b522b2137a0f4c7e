"""The HTTP adapter for agent tests."""
