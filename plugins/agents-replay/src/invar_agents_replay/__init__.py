"""Records the model traffic of agent tests, and replays it."""
