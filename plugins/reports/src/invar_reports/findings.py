"""All that a reader must see, in one list, so that no format can leave out why a run did not pass."""

from enum import StrEnum
from typing import Any

from attrs import field, frozen

from invar_core import Check, Issue, Location, Outcome, Remediation, Report, Severity, Status


class Level(StrEnum):
    """Worst first."""

    ERROR = "error"
    UNCHECKED = "unchecked"
    WAITING = "needs a person"
    WARNING = "warning"
    INFO = "info"


_LEVELS = {
    Severity.BLOCK: Level.ERROR,
    Severity.ACK: Level.WAITING,
    Severity.WARN: Level.WARNING,
    Severity.INFO: Level.INFO,
}
_ORDER = {level: position for position, level in enumerate(Level)}


@frozen
class Finding:
    level: Level
    code: str
    subject: str
    message: str
    location: Location | None = None
    evidence: dict[str, Any] = field(factory=dict)
    remediations: tuple[Remediation, ...] = ()

    @property
    def place(self) -> str:
        if self.location is None:
            return self.subject
        return f"{self.location.file}:{self.location.line}" if self.location.line else self.location.file


NOTHING_CHECKED = Finding(Level.UNCHECKED, "nothing_checked", "project", "There was nothing to check.")


def findings_of(report: Report) -> list[Finding]:
    """The issues, the unchecked checks, and the violated checks that no issue speaks of.

    Declared changes come first, since nothing else makes a reviewer look at them. Then the worst.
    """
    blocking = {issue.subject for issue in report.issues if issue.severity == Severity.BLOCK}
    explained = blocking | set(map(container_of, blocking))
    findings = list(map(from_issue, report.issues))
    findings += [
        _from_check(check)
        for check in report.checks
        if check.outcome == Outcome.UNCHECKED or (check.outcome == Outcome.VIOLATED and check.subject not in explained)
    ]
    if checked_nothing(report):
        findings.append(NOTHING_CHECKED)
    return sorted(findings, key=lambda finding: (not finding.evidence.get("is_declared"), _ORDER[finding.level]))


def checked_nothing(report: Report) -> bool:
    return not (report.checks or report.files_checked)


def container_of(subject: str) -> str:
    """`src/app.py::run` is in `src/app.py`."""
    return subject.partition("::")[0]


def from_issue(issue: Issue) -> Finding:
    location = issue.location
    if location:
        # Every consumer counts from 1, and some refuse a whole report over a 0.
        line, column = (number if number and number > 0 else None for number in (location.line, location.column))
        location = Location(location.file, line, column if line else None)
    level = _LEVELS[issue.severity]
    return Finding(level, issue.code, issue.subject, issue.message, location, issue.evidence, issue.remediations)


def _from_check(check: Check) -> Finding:
    level = Level.UNCHECKED if check.outcome == Outcome.UNCHECKED else Level.ERROR
    message = check.detail or f"The {check.kind} check is {check.outcome}."
    return Finding(level, f"{check.kind}_{check.outcome}", check.subject, message)


def worst_of(report: Report, findings: list[Finding]) -> Finding | None:
    """The first reason why the run did not pass."""
    if report.status == Status.PASSED:
        return None
    return min(findings, key=lambda finding: _ORDER[finding.level], default=None)


def totals(report: Report) -> str:
    summary = report.summary
    checks = [f"{count:,} {outcome}" for outcome in Outcome if (count := getattr(summary, outcome))]
    counts = {"error": summary.errors, "warning": summary.warnings, "info": summary.infos}
    issues = [counted(count, noun) for noun, count in counts.items() if count]
    groups = {"Checks": checks, "Issues": issues, "Files": [f"{summary.files_checked:,}"] * bool(summary.files_checked)}
    return " ".join(f"{name}: {', '.join(parts)}." for name, parts in groups.items() if parts) or "Nothing was checked."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
