"""What the audit and its jobs both know. The guard's own process imports this, so it imports no engine."""

from collections import Counter
from enum import StrEnum

from attrs import field, frozen

from invar_python import SearchRequest
from invar_python.suite import TestSelection
from invar_verify_strength.requests import HeldContract

KIND = "mutation"
MUTANT = "mutant"
NO_CHECKS = "no contract is checked on it, no doctest in its file names it, and no test reaches it"
PASS_MARK = 80


class Fate(StrEnum):
    KILLED = "killed"
    TIMEOUT = "timeout"
    SURVIVED = "survived"
    ERROR = "error"
    INDISTINGUISHABLE = "indistinguishable"


@frozen
class Docstring:
    """One whose examples held, and may call the function."""

    text: str
    is_own: bool


@frozen(kw_only=True)
class MutationRequest:
    """`inputs` are the valid ones of the function's own contract, or None without one. `invariants` are its class's.
    `tests` are the project's that reach it, and `uncounted` says why another does not count.

    The rest is for a job that follows a lost worker. `lost` has the fates, by number, of mutants that ended or hung
    one. It `may_search` unless a generated input did so.
    """

    search: SearchRequest
    inputs: list[str] | None
    invariants: list[HeldContract]
    docstrings: list[Docstring]
    is_random: bool
    doctest_flags: list[str]
    seconds: float
    tests: TestSelection | None = None
    uncounted: str = ""
    lost: dict[str, Fate] = field(factory=dict)
    may_search: bool = True


def noticed_and_scored(fates: Counter[str]) -> tuple[int, int]:
    """A mutant that could not be judged counts against the score, which is thus never too high."""
    noticed = fates[Fate.KILLED] + fates[Fate.TIMEOUT]
    return noticed, noticed + fates[Fate.SURVIVED] + fates[Fate.ERROR]


def score_of(fates: Counter[str]) -> int | None:
    noticed, scored = noticed_and_scored(fates)
    return 100 * noticed // scored if scored else None
