"""What the audit and its jobs both know. The guard's own process imports this, so it imports no engine."""

from collections import Counter
from enum import StrEnum

KIND = "mutation"
MUTANT_NOTE = "mutant "
NO_CHECKS = "no contract is checked on it, and no doctest in its file names it"
PASS_MARK = 80


class Fate(StrEnum):
    KILLED = "killed"
    TIMEOUT = "timeout"
    SURVIVED = "survived"
    ERROR = "error"
    INDISTINGUISHABLE = "indistinguishable"


def noticed_and_scored(fates: Counter[str]) -> tuple[int, int]:
    """A mutant that could not be judged counts against the score, which is thus never too high."""
    noticed = fates[Fate.KILLED] + fates[Fate.TIMEOUT]
    return noticed, noticed + fates[Fate.SURVIVED] + fates[Fate.ERROR]


def score_of(fates: Counter[str]) -> int | None:
    noticed, scored = noticed_and_scored(fates)
    return 100 * noticed // scored if scored else None
