"""The Pydantic AI adapter for agent tests."""
