"""The notes that a job leaves, by which the guard knows what a worker was doing and what it read."""

IMPORTING = "importing"
CALL_NOTE = "call "
"""How a note starts while a contracted function is being called."""
VARIABLE = "\0"
"""How an environment variable starts among the paths that a job has read, since no path does."""
