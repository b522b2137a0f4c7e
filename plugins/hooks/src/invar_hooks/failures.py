"""Telling the agent's failures from older ones, and putting them briefly."""

import re
from collections import Counter
from collections.abc import Iterable

from invar_core import Issue, Outcome, Report, Severity, digest, printable

MAX_CHARACTERS = 1400
_MAX_MESSAGE, _MAX_STEP = 520, 420


def failures_of(report: Report) -> list[Issue]:
    """Counterexamples first."""
    blocking = [issue for issue in report.issues if issue.severity == Severity.BLOCK]
    violated = (check for check in report.checks if check.outcome == Outcome.VIOLATED)
    unexplained = [Issue(check.kind, Severity.BLOCK, check.subject, check.detail) for check in violated]
    return sorted(blocking or unexplained, key=lambda issue: not is_counterexample(issue))


def is_counterexample(issue: Issue) -> bool:
    return "call" in issue.evidence or "actual" in issue.evidence or issue.code == "example_failed"


def identity(issue: Issue) -> str:
    """The same while lines move, and while a search finds another input that breaks the same clause."""
    evidence = issue.evidence
    if "after" in evidence or "rows" in evidence:
        what = issue.message
    elif is_counterexample(issue):
        what = repr([str(evidence.get(key)).partition(":")[0] for key in ("predicate", "example", "exception")])
    else:
        what = re.sub(r"\d+", "", issue.message)
    return digest(issue.code, re.sub(r":\d+$", "", issue.subject), issue.location.file if issue.location else "", what)


def without(failures: list[Issue], identities: Iterable[str]) -> list[Issue]:
    """Each identity excuses one failure, so a second of the same kind is new."""
    excused, left = Counter(identities), []
    for issue in failures:
        excused[key := identity(issue)] -= 1
        if excused[key] < 0:
            left.append(issue)
    return left


def unchecked_of(report: Report) -> list[str]:
    """With the changed functions that were not compared, which fail no run but would look like a pass."""
    lines = [
        f"{check.subject}: {check.detail}"
        for check in report.checks
        if check.outcome == Outcome.UNCHECKED or (check.outcome, check.kind) == (Outcome.SKIPPED, "behaviour")
    ]
    return lines + [f"{issue.subject}: {issue.message}" for issue in report.issues if issue.severity == Severity.ACK]


def described(issue: Issue) -> str:
    where = issue.location
    place = ":".join(str(part) for part in (where.file, where.line) if part) if where else issue.subject
    call = str(issue.evidence.get("call", ""))
    message = issue.message if call in issue.message else f"{call}\n{issue.message}"
    step = [f"next: {_cut(remedy.description, _MAX_STEP)}" for remedy in issue.remediations[:1]]
    return "\n".join([f"{_cut(place, 120)}: {issue.code}", _cut(message, _MAX_MESSAGE), *step])


def listed(opening: str, items: list[str], command: str, limit: int = MAX_CHARACTERS) -> str:
    """As many whole items as fit, and a count of the rest."""
    items = [printable(item) for item in items]
    room, shown = limit - len(opening) - len(command) - 40, list[str]()
    for item in items:
        if len(item) < room or not shown:
            shown.append(_cut(item, room))
            room -= len(shown[-1]) + 1
    rest = [f"{len(items) - len(shown)} more: run `{command}`."] if len(shown) < len(items) else []
    return "\n".join([opening, *shown, *rest])


def _cut(text: str, limit: int) -> str:
    """Without its middle, since a message ends in what the call gave."""
    return text if len(text) <= limit else f"{text[: limit * 2 // 3]}…{text[-(limit // 3 - 1) :]}"
