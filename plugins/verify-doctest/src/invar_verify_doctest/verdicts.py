"""What the job is asked, and how a failed example is reported: by the worker or, if that died, by the host."""

from collections.abc import Sequence
from enum import StrEnum
from textwrap import indent

from attrs import evolve, frozen

from invar_core import Check, Issue, Location, Outcome, Remediation, Report, Severity
from invar_python import ModuleAddress

KIND = "doctest"
EXAMPLE_NOTE = "example"
_MAX_ISSUES = 10
_MAX_TEXT = 2000


class Upkeep(StrEnum):
    """Whether the project runs a docstring's examples. They are `LEFT_OUT` if it has tests that do not, and no
    settings for Invar.
    """

    PROMISED = "promised"
    UNKNOWN = "unknown"
    LEFT_OUT = "left_out"


@frozen(kw_only=True)
class DoctestRequest:
    """`line` is the docstring's. Its examples get `seconds`, and the host ends their worker after `kill_after`."""

    module: ModuleAddress
    subject: str
    line: int
    flags: list[str]
    upkeep: Upkeep
    seconds: float
    kill_after: float


@frozen
class Example:
    line: int
    source: str
    expected: str


@frozen
class Failure:
    example: Example
    actual: str
    what: str = "gave another result"
    advice: str = "Fix the code or, if the code is right, the example."

    @classmethod
    def out_of_time(cls, example: Example, seconds: float) -> "Failure":
        advice = "Look for a loop or a wait that never ends. If it is only slow, raise timeout_doctest."
        return cls(example, f"still running after {seconds:g} s", "did not finish", advice)


def reported(request: DoctestRequest, failures: Sequence[Failure]) -> Report:
    """Examples that nobody runs go stale while the code is right, so they only warn."""
    is_stale = request.upkeep == Upkeep.LEFT_OUT
    issues = [_issue(request.subject, request.module.path, failure) for failure in failures[:_MAX_ISSUES]]
    detail = f"{len(failures)} example(s) failed" + (", but the project never runs them" if is_stale else "")
    check = Check(request.subject, KIND, Outcome.WARNED if is_stale else Outcome.VIOLATED, detail=detail)
    return Report(checks=(check,), issues=(evolve(issues[0], severity=Severity.WARN),) if is_stale else tuple(issues))


def shortened(text: str) -> str:
    text = text.removesuffix("\n")
    return text if len(text) <= _MAX_TEXT else text[: _MAX_TEXT - 1] + "…"


def _issue(subject: str, path: str, failure: Failure) -> Issue:
    example, expected, actual = map(shortened, (failure.example.source, failure.example.expected, failure.actual))
    # A difference in spaces alone shows only between quotes.
    shown = (repr(expected), repr(actual)) if expected.split() == actual.split() else (expected, actual)
    return Issue(
        "doctest_failed",
        Severity.BLOCK,
        subject,
        "\n".join([f"{example} {failure.what}", *map(_labelled, ("expected", "actual"), shown)]),
        Location(path, failure.example.line),
        {"example": example, "expected": expected, "actual": actual},
        (Remediation("FIX_IMPLEMENTATION", failure.advice),),
    )


def _labelled(label: str, text: str) -> str:
    return f"{label}:\n{indent(text, '    ')}" if "\n" in text else f"{label}: {text or '(no output)'}"
