"""How trying one input can end."""

from enum import Enum
from typing import Any

from attrs import frozen

from invar_python.confinement.policy import Effect


class Verdict(Enum):
    REFUSED = "the input is not valid"
    PASSED = "the condition was evaluated and not met"
    EXCUSED = "the input is valid, but the call raised an exception that it declares"
    STOPPED = "the call was stopped at a side effect"
    EXHAUSTED = "the call ran out of time or memory"
    FOUND = "the condition was met"


class BrokenHistory(Exception):
    """A call that led up to an input hung or had a side effect. That is for its own check to report."""


@frozen
class Trial:
    """`evidence` is the condition's own record of what it found. Shrinking keeps it equal, and so keeps to one fault.

    A call that was `STOPPED` has the `effect` that it attempted. `culprits` are the ids of the code on the stack then.
    """

    verdict: Verdict
    evidence: Any = None
    error: BaseException | None = None
    effect: Effect | None = None
    culprits: frozenset[int] = frozenset()


REFUSED = Trial(Verdict.REFUSED)
PASSED = Trial(Verdict.PASSED)
