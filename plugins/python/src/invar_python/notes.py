"""The notes that a job leaves, by which the guard knows what a lost worker was doing."""

IMPORTING = "importing"
CALL_NOTE = "call "
"""How a note starts while a contracted function is being called."""
