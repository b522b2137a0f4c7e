"""The text report: what was checked, each finding with its source line and next step, the totals, the verdict."""

import linecache
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from attrs import evolve

from invar_core.masking import Masker
from invar_core.report import Check, Issue, Metric, Report
from invar_core.reporters.lines import Line, grid, plain
from invar_core.vocabulary import Outcome, Severity, Status

_SEVERITIES = {
    Severity.BLOCK: ("error", "bold red"),
    Severity.ACK: ("needs a person", "bold magenta"),
    Severity.WARN: ("warning", "yellow"),
    Severity.INFO: ("info", "cyan"),
}
_VERDICT_STYLES = {Status.PASSED: "bold green", Status.FAILED: "bold red", Status.INCOMPLETE: "bold yellow"}
_MAX_LISTED = 40
_MAX_NAMES_WIDTH = 30
_MAX_SOURCE_WIDTH = 200
_BAR_WIDTH = 20


def render(report: Report, root: Path) -> str:
    return plain(lines_of(report, root))


def lines_of(report: Report, root: Path) -> list[Line]:
    linecache.clearcache()
    source_of = cache(partial(_source_file, root))
    masker = Masker.for_project(root) if report.issues else Masker()
    # The worst come last, nearest to the prompt.
    issues = sorted(report.issues, key=lambda issue: issue.severity.rank)
    blocks = [
        [*_held(report), *_skipped(report)],
        *(list(_issue(issue, source_of, masker)) for issue in issues),
        [*_unexplained(report), *_unchecked(report)],
        [[(note, "")] for note in report.notes],
        list(_totals(report)),
        *([[(table.title, "bold")], *grid(table.columns, table.rows, "  ")] for table in report.tables),
        [_verdict(report)],
    ]
    return [line for block in blocks if block for line in ([], *block)][1:]


def _held(report: Report) -> Iterator[Line]:
    by_subject: dict[str, list[str]] = {}
    for check in report.checks:
        if check.outcome == Outcome.HELD:
            by_subject.setdefault(check.subject, []).append(f"{check.kind} ({check.basis})")
    if len(by_subject) <= _MAX_LISTED:
        for subject, kinds in by_subject.items():
            yield [("held ", "green"), (f"{subject}: ", ""), (", ".join(kinds), "dim")]
    else:
        yield [("held ", "green"), (f"{report.summary.held} checks; --json lists each with its basis", "dim")]


def _skipped(report: Report) -> Iterator[Line]:
    by_reason: dict[tuple[str, str], list[Check]] = {}
    for check in report.checks:
        if check.outcome == Outcome.SKIPPED:
            by_reason.setdefault((check.kind, check.detail), []).append(check)
    if len(by_reason) > _MAX_LISTED:
        yield [("skipped ", "dim"), (f"{report.summary.skipped} checks; --json lists each with its reason", "dim")]
        return
    for checks in by_reason.values():
        names = ", ".join(check.subject for check in checks)
        is_named = len(checks) == 1 or len(names) <= _MAX_NAMES_WIDTH
        yield _check(evolve(checks[0], subject=names if is_named else f"{len(checks)} checks"), "dim")


def _unchecked(report: Report) -> Iterator[Line]:
    return (_check(check, "yellow") for check in report.checks if check.outcome == Outcome.UNCHECKED)


def _unexplained(report: Report) -> Iterator[Line]:
    """Violated checks that no issue speaks of."""
    subjects = {issue.subject for issue in report.issues if issue.severity == Severity.BLOCK}
    explained = subjects | {subject.partition("::")[0] for subject in subjects}
    for check in report.checks:
        if check.outcome == Outcome.VIOLATED and check.subject not in explained:
            yield _check(check, "bold red")


def _check(check: Check, style: str) -> Line:
    return [(f"{check.outcome} ", style), (f"{check.subject} ({check.kind}): {check.detail}".removesuffix(": "), "")]


def _issue(issue: Issue, source_of: Callable[[str], str], masker: Masker) -> Iterator[Line]:
    label, style = _SEVERITIES[issue.severity]
    where = issue.location
    place = ":".join(str(part) for part in (where.file, where.line, where.column) if part) if where else issue.subject
    yield [(f"{place}: ", "bold"), (f"{label} ", style), (issue.code, "dim")]
    yield from ([(f"  {line}", "")] for line in issue.message.split("\n"))
    if where and where.line and (source := linecache.getline(source_of(where.file), where.line).rstrip()):
        yield [(f"  {where.line:>4} | ", "dim"), (masker.text(source, by_label=True)[:_MAX_SOURCE_WIDTH], "")]
    columns, rows = issue.evidence.get("columns"), issue.evidence.get("rows")
    if isinstance(columns, list | tuple) and isinstance(rows, list | tuple) and rows:
        yield from grid(columns, rows, "    ")
    for remediation in issue.remediations:
        first, *rest = remediation.description.split("\n")
        yield [("  next: ", "green"), (first, "")]
        yield from ([(f"        {line}", "")] for line in rest)


def _source_file(root: Path, file: str) -> str:
    """Its full path, or "" unless it is a file of the project."""
    try:
        path = (root / file).resolve()
        return str(path) if path.is_relative_to(root) and path.is_file() else ""
    except (OSError, ValueError, RuntimeError):  # a merged report may name a file that this system cannot
        return ""


def _totals(report: Report) -> Iterator[Line]:
    summary = report.summary
    files = [f"Files: {summary.files_checked}"] if summary.files_checked else []
    infos = [f"Infos: {summary.infos}"] if summary.infos else []
    yield [("  ".join([*files, f"Errors: {summary.errors}", f"Warnings: {summary.warnings}", *infos]), "")]
    yield from map(_metric, report.metrics)


def _metric(metric: Metric) -> Line:
    line = [(f"{metric.label}: ", "")]
    if metric.maximum:
        filled = round(_BAR_WIDTH * min(max(metric.value / metric.maximum, 0), 1))
        line += [("█" * filled, "green"), ("░" * (_BAR_WIDTH - filled) + " ", "dim")]
    line.append((f"{metric.value:g}{metric.unit}", "bold"))
    return [*line, (f" ({metric.detail})", "dim")] if metric.detail else line


def outcome_counts(report: Report) -> str:
    return ", ".join(f"{count} {outcome}" for outcome in Outcome if (count := getattr(report.summary, outcome)))


def _verdict(report: Report) -> Line:
    counts = outcome_counts(report)
    if report.summary.errors and not report.summary.violated:
        counts = f"{report.summary.errors} error(s); {counts}".removesuffix("; ")
    why = {Status.INCOMPLETE: " Nothing failed, but not everything was checked."}.get(report.status, "")
    if why and not report.summary.unchecked and any(issue.severity == Severity.ACK for issue in report.issues):
        why = " Nothing failed, but a person has to accept the findings above."
    return [(report.status.upper(), _VERDICT_STYLES[report.status]), (f": {counts}." if counts else ".", ""), (why, "")]
