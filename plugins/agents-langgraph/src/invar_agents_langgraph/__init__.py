"""The LangGraph adapter for agent tests."""
