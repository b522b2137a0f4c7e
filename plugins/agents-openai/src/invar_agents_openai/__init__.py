"""The OpenAI Agents adapter for agent tests."""
