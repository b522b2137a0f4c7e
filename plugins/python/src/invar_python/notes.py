"""The notes that a job leaves, by which the guard knows what a worker was doing and what it read."""

IMPORTING = "importing"
CALL_NOTE = "call "
"""How a note starts while a contracted function is being called."""
EVERY_VARIABLE = "="
"""Stands for the whole environment among the variables that a job has read, since no name holds that sign."""


def is_findings(value: object) -> bool:
    """Whether `findings` made it."""
    return isinstance(value, dict) and {"report", "read", "repeatable"} <= value.keys()
