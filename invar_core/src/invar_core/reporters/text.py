"""The text report: declared changes, what failed, what was not checked, lesser findings, and the verdict."""

import linecache
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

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
_EXAMPLES = 3
_MAX_REASONS = 5
_MAX_JOINED_NOTES = 6  # more are a list, as of the edits that --fix made
_MAX_NAMES_WIDTH = 30
_MAX_SOURCE_WIDTH = 200
_BAR_WIDTH = 20
_Item = TypeVar("_Item")


def render(report: Report, root: Path, *, verbose: bool = False) -> str:
    """The report as the command prints it."""
    return plain(lines_of(report, root, verbose=verbose))


def lines_of(report: Report, root: Path, *, verbose: bool = False) -> list[Line]:
    tables = [
        [[(table.title, "bold")], *grid(table.columns, table.rows, "  ")]
        for table in report.tables
        if verbose or not table.is_detail
    ]
    has_little_to_say = not (report.issues or report.summary.warned) and len(report.notes) <= _MAX_JOINED_NOTES
    if report.status == Status.PASSED and has_little_to_say and not verbose:
        return _spaced([*tables, [*_in_two_lines(report), _verdict(report)]])
    linecache.clearcache()
    masker = Masker.for_project(root) if report.issues else Masker()
    show = partial(_issue, source_of=cache(partial(_source_file, root)), masker=masker)
    declared = [issue for issue in report.issues if _is_declared(issue)]
    found = sorted((issue for issue in report.issues if not _is_declared(issue)), key=lambda one: -one.severity.rank)
    blocking = [issue for issue in found if issue.severity in (Severity.BLOCK, Severity.ACK)]
    return _spaced(
        [
            *(list(show(issue)) for issue in declared),
            *_findings(blocking, show, verbose),
            list(_checks(_unexplained(report), "bold red", verbose)),
            list(_checks(_with_outcome(report, Outcome.UNCHECKED), "yellow", verbose)),
            *_findings(found[len(blocking) :], show, verbose),
            list(_held(report)) if verbose else [],
            list(_checks(_with_outcome(report, Outcome.SKIPPED), "dim", verbose)),
            *tables,
            [[(note, "")] for note in report.notes],
            [*_totals(report), _verdict(report)],
        ]
    )


def _spaced(blocks: list[list[Line]]) -> list[Line]:
    return [line for block in blocks if block for line in ([], *block)][1:]


def _grouped(items: Iterable[_Item], key: Callable[[_Item], object]) -> list[list[_Item]]:
    groups: dict[object, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _with_outcome(report: Report, outcome: Outcome) -> list[Check]:
    return [check for check in report.checks if check.outcome == outcome]


def _is_declared(issue: Issue) -> bool:
    return issue.severity == Severity.INFO and bool(issue.evidence.get("is_declared"))


def _in_two_lines(report: Report) -> list[Line]:
    """What a clean run says before its verdict. The last note is often the next step, so it has a line to itself."""
    skipped = _with_outcome(report, Outcome.SKIPPED)
    said = [plain([line]) for line in _checks(skipped, "", verbose=False)]
    if len(said) > 1:
        kinds = _grouped(skipped, lambda check: check.kind)
        listed = "; ".join(f"{_some([check.subject for check in checks])} ({checks[0].kind})" for checks in kinds)
        said = [f"skipped {listed}. --verbose gives the reasons"]
    figures = (metric for metric in report.metrics if metric.value or metric.unit)
    said += [
        plain([_metric(evolve(metric, maximum=None, detail="") if metric.maximum else metric)]) for metric in figures
    ]
    *rest, last = report.notes or ("",)
    first = " ".join([*(f"{text.removesuffix('.')}." for text in said), *rest])
    return [[(text, "")] for text in (first, last) if text]


def _findings(issues: list[Issue], show: Callable[[Issue], Iterator[Line]], verbose: bool) -> Iterator[list[Line]]:
    """A block for each finding, by code. Past a few of one code, the rest are a count with some of their places."""
    for group in _grouped(issues, lambda issue: (issue.severity, issue.code)):
        # An edit that was made or is proposed is no finding, and hiding one would misstate the change.
        is_whole = verbose or len(group) <= _EXAMPLES + 1 or group[0].evidence.get("is_edit")
        yield from (list(show(issue)) for issue in (group if is_whole else group[:_EXAMPLES]))
        if not is_whole:
            label, style = _SEVERITIES[group[0].severity]
            places = _some([_place(issue) for issue in group[_EXAMPLES:]])
            more = f"{len(group) - _EXAMPLES} more of {label} {group[0].code}"
            yield [[(more, style), (f": {places}. --verbose lists them.", "dim")]]


def _some(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:_EXAMPLES]) + (f" and {len(names) - _EXAMPLES} more" if names[_EXAMPLES:] else "")


def _held(report: Report) -> Iterator[Line]:
    for checks in _grouped(_with_outcome(report, Outcome.HELD), lambda check: check.subject):
        kinds = ", ".join(f"{check.kind} ({check.basis})" for check in checks)
        yield [("held ", "green"), (f"{checks[0].subject}: ", ""), (kinds, "dim")]


def _checks(checks: list[Check], style: str, verbose: bool) -> Iterator[Line]:
    """Checks of one outcome: a line for each reason, and for each kind a count of those past the first few reasons."""
    if verbose:
        yield from (_check(check, style) for check in checks)
        return
    for of_kind in _grouped(checks, lambda check: check.kind):
        reasons = _grouped(of_kind, lambda check: check.detail)
        for alike in reasons[:_MAX_REASONS]:
            names = _some([check.subject for check in alike])
            is_named = len(alike) == 1 or len(names) <= _MAX_NAMES_WIDTH or alike[0].outcome != Outcome.SKIPPED
            yield _check(evolve(alike[0], subject=names if is_named else f"{len(alike)} checks"), style)
        if more := sum(map(len, reasons[_MAX_REASONS:])):
            yield _check(evolve(of_kind[0], subject=f"{more} more", detail="--verbose gives each reason"), style)


def _unexplained(report: Report) -> list[Check]:
    """Violated checks that no issue speaks of."""
    subjects = {issue.subject for issue in report.issues if issue.severity == Severity.BLOCK}
    explained = subjects | {subject.partition("::")[0] for subject in subjects}
    return [check for check in _with_outcome(report, Outcome.VIOLATED) if check.subject not in explained]


def _place(issue: Issue) -> str:
    where = issue.location
    return ":".join(str(part) for part in (where.file, where.line, where.column) if part) if where else issue.subject


def _check(check: Check, style: str) -> Line:
    return [(f"{check.outcome} ", style), (f"{check.subject} ({check.kind}): {check.detail}".removesuffix(": "), "")]


def _issue(issue: Issue, source_of: Callable[[str], str], masker: Masker) -> Iterator[Line]:
    label, style = _SEVERITIES[issue.severity]
    where = issue.location
    yield [(f"{_place(issue)}: ", "bold"), (f"{label} ", style), (issue.code, "dim")]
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
