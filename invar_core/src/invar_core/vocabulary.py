"""The fixed words of the result model."""

from enum import StrEnum


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    INCOMPLETE = "incomplete"

    @property
    def exit_code(self) -> int:
        return {Status.PASSED: 0, Status.FAILED: 1, Status.INCOMPLETE: 3}[self]


class Severity(StrEnum):
    INFO = "info"
    WARN = "warn"
    ACK = "ack"
    BLOCK = "block"

    @classmethod
    def _missing_(cls, value: object) -> "Severity | None":
        """Accept the words that other linters' settings use."""
        return {"warning": cls.WARN, "error": cls.BLOCK}.get(str(value))

    @property
    def rank(self) -> int:
        """Higher is worse."""
        return list(Severity).index(self)


class Outcome(StrEnum):
    HELD = "held"
    VIOLATED = "violated"
    UNCHECKED = "unchecked"
    SKIPPED = "skipped"
    WARNED = "warned"
    """Refuted, but with a severity that does not fail the run."""


class Basis(StrEnum):
    """Why a check is said to hold, strongest first."""

    PROVED = "proved"
    SEARCHED = "searched"
    SAMPLED = "sampled"
    EXAMPLES = "examples"
    OBSERVED = "observed"
