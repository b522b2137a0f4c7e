"""How trying one input can end."""

from enum import Enum

from attrs import frozen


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
    """Trials with equal `kind` show the same fault, so an input may shrink from one to the other."""

    verdict: Verdict
    kind: tuple[object, ...] = ()
    error: BaseException | None = None


REFUSED = Trial(Verdict.REFUSED)
PASSED = Trial(Verdict.PASSED)
