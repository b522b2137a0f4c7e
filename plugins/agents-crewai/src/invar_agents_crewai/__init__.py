"""The CrewAI adapter for agent tests."""
