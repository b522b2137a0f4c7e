"""The notes that a job leaves, by which the guard knows what a worker was doing when it hung or died."""

from typing import Self

from attrs import frozen

IMPORTING = "importing"
EXAMPLES_NOTE = "examples"
"""A function's doctests are being run, to learn its inputs."""
QUICK_CALL, PATIENT_CALL = "quick call", "patient call"
"""A search is trying an input under the short limit, or under `timeout_call`. The detail is the encoded input."""
EVERY_VARIABLE = "="
"""Stands for the whole environment among the variables that a job has read, since no name holds that sign."""


@frozen
class Note:
    """Give its text to `leave_note`. That cuts a long text off, so the `detail` comes last, and may be incomplete.

    >>> Note.read(str(Note("mutant", "12: x")))
    Note(activity='mutant', detail='12: x')
    """

    activity: str
    detail: str = ""

    @classmethod
    def read(cls, text: str) -> Self:
        activity, _, detail = text.partition(":")
        return cls(activity, detail)

    @property
    def is_from_search(self) -> bool:
        return self.activity in (EXAMPLES_NOTE, QUICK_CALL, PATIENT_CALL)

    def __str__(self) -> str:
        return f"{self.activity}:{self.detail}"


def is_findings(value: object) -> bool:
    """Whether `findings` made it."""
    return isinstance(value, dict) and {"report", "read", "repeatable"} <= value.keys()
