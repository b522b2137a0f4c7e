"""Markdown that fits a pull-request comment. Its first line gives the verdict and the worst failure."""

import math
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from invar_core import Check, Metric, Outcome, Report, Series, Status, Table
from invar_reports.findings import Finding, Level, counted, findings_of, totals, worst_of
from invar_reports.inert import code, fenced, inline, row
from invar_reports.values import cell_text, figure, headings, metric_text, split_evidence

_MARKS = {Status.PASSED: "✅", Status.FAILED: "❌", Status.INCOMPLETE: "⚠️"}
_MAX_DETAILED = 10
_MAX_LISTED = 100
_MAX_ROWS = 15
_MAX_COLUMNS = 12
_MAX_PARTS = 8
_MAX_NAME = 150
_MAX_CELL = 160
_MAX_TEXT = 800
_MAX_POINTS = 30
_BARS = "▁▂▃▄▅▆▇█"


def render(report: Report, _root: Path) -> str:
    findings = findings_of(report)
    blocking = [finding for finding in findings if finding.level in (Level.ERROR, Level.WAITING)]
    unchecked = [finding for finding in findings if finding.level == Level.UNCHECKED]
    advice = [finding for finding in findings if finding.level in (Level.WARNING, Level.INFO)]
    checks = sorted(report.checks, key=lambda check: check.outcome == Outcome.HELD)
    # Each part has its own room in bytes, so none crowds out another. A comment holds 65,536 characters in all.
    blocks = [
        _first_line(report, worst_of(report, findings)),
        totals(report),
        _section(
            "Needs attention", _blocks(map(_detailed, blocking[:_MAX_DETAILED]), len(blocking[:_MAX_DETAILED]), 18_000)
        ),
        _folded(f"{len(blocking) - _MAX_DETAILED:,} more that need attention", _listed(blocking[_MAX_DETAILED:], 6000)),
        _section(f"Not checked ({len(unchecked):,})", _listed(unchecked, 6000)),
        _folded(f"Warnings and infos ({len(advice):,})", _listed(advice, 6000)),
        _section("Notes", _blocks(map(_prose, report.notes), len(report.notes), 2500)),
        _grid(["Metric", "Value", "Detail"], map(_metric, report.metrics), len(report.metrics), 2500),
        _grid(["Series", "Trend", "First", "Last"], map(_series, report.series), len(report.series), 3000),
        _blocks(map(_titled_table, report.tables), len(report.tables), 11_000),
        _folded(
            f"Checks ({len(checks):,})",
            _grid(["Outcome", "Kind", "Subject", "Detail"], map(_check, checks), len(checks), 4000),
        ),
    ]
    return "\n\n".join(filter(None, blocks))


def _first_line(report: Report, worst: Finding | None) -> str:
    verdict = f"{_MARKS[report.status]} **Invar {report.status.upper()}**"
    if worst is None:
        return verdict
    message = " — ".join(filter(None, worst.message.split("\n")))
    return f"{verdict}: {code(worst.code, 60)} at {code(worst.place, _MAX_NAME)}: {inline(message, 200)}"


def _detailed(finding: Finding) -> str:
    facts, tables = split_evidence(finding.evidence)
    title = f"**{finding.level.capitalize()}** {code(finding.code, 60)} at {code(finding.place, _MAX_NAME)}"
    if finding.subject not in finding.place:
        title += f" in {code(finding.subject, _MAX_NAME)}"
    blocks = [title, _prose(finding.message)]
    if facts:
        blocks.append(fenced("\n".join(f"{name}: {text}" for name, text in facts.items()), _MAX_TEXT))
    evidence = (f"{inline(table.title, _MAX_NAME)}\n\n{_table(table, 2000)}".strip() for table in tables)
    blocks.append(_blocks(evidence, len(tables), 4500))
    steps = (f"**Next:**{_after_label(remediation.description)}" for remediation in finding.remediations)
    blocks.append(_blocks(steps, len(finding.remediations), 3500))
    return "\n\n".join(filter(None, blocks))


def _prose(text: str) -> str:
    return fenced(text, _MAX_TEXT) if "\n" in text else inline(text, _MAX_TEXT)


def _after_label(text: str) -> str:
    return ("\n\n" if "\n" in text else " ") + _prose(text)


def _listed(findings: list[Finding], room: int) -> str:
    rows = (
        [
            finding.level.value,
            code(finding.code, 60),
            code(finding.place, _MAX_NAME),
            inline(finding.message, 2 * _MAX_CELL),
        ]
        for finding in findings[:_MAX_LISTED]
    )
    listed = _grid(["Level", "Code", "Where", "Message"], rows, len(findings), room)
    if len(findings) <= _MAX_ROWS:
        return listed
    common = Counter(finding.code for finding in findings).most_common(_MAX_PARTS)
    return "Most often: " + ", ".join(f"{code(name, 40)} ({count:,})" for name, count in common) + "\n\n" + listed


def _check(check: Check) -> list[str]:
    outcome = f"{check.outcome} ({check.basis})" if check.basis else str(check.outcome)
    return [outcome, inline(check.kind, 60), code(check.subject, _MAX_NAME), inline(check.detail, _MAX_CELL)]


def _metric(metric: Metric) -> list[str]:
    return [inline(text, _MAX_CELL) for text in (metric.label, metric_text(metric), metric.detail)]


def _series(series: Series) -> list[str]:
    points = series.points[-_MAX_POINTS:]
    finite = [value for _, value in points if math.isfinite(value)]
    low, high = min([0, *finite]), max([0, *finite])
    shares = ((value / 2 - low / 2) / (high / 2 - low / 2 or 1) for _, value in points)
    trend = "".join(_BARS[round(share * (len(_BARS) - 1))] if math.isfinite(share) else "·" for share in shares)
    ends = [code(f"{label[:40]}: {figure(value, series.unit)}", 80) for label, value in points[:1] + points[-1:]]
    return [inline(series.title, _MAX_NAME), trend, *(ends or ["", ""])]


def _titled_table(table: Table) -> str:
    # Markdown is not read inside <summary>, so the title stands before it.
    grid = _table(table, 3500)
    body = grid if len(table.rows) <= _MAX_ROWS else _folded(counted(len(table.rows), "row"), grid)
    return f"#### {inline(table.title, _MAX_NAME)}\n\n{body}"


def _table(table: Table, room: int) -> str:
    names = headings(table)
    rows = ([_cell(value) for value in row[:_MAX_COLUMNS]] for row in table.rows[:_MAX_ROWS])
    grid = _grid([inline(name, 40) for name in names[:_MAX_COLUMNS]], rows, len(table.rows), room) or "_No rows._"
    hidden = len(names) - _MAX_COLUMNS
    return f"{grid}\n\n_… and {counted(hidden, 'more column')}._" if hidden > 0 else grid


def _cell(value: object) -> str:
    return "_NULL_" if value is None else inline(cell_text(value), _MAX_CELL)


def _grid(names: list[str], rows: Iterable[list[str]], count: int, room: int) -> str:
    if not (count and names):
        return ""
    head = [row(names), row(["---"] * len(names))]
    lines = _fitting(map(row, rows), room - _size("\n".join(head)))
    return "\n".join([*head, *lines]) + _left_out(count - len(lines))


def _blocks(blocks: Iterable[str], count: int, room: int) -> str:
    kept = _fitting(blocks, room)
    return ("\n\n".join(kept) + _left_out(count - len(kept))).lstrip("\n")


def _fitting(parts: Iterable[str], room: int) -> list[str]:
    """Whole parts only: a cut could leave a fence open."""
    kept = []
    for part in parts:
        room -= _size(part) + 2
        if room < 0:
            break
        kept.append(part)
    return kept


def _size(text: str) -> int:
    return len(text.encode())


def _left_out(count: int) -> str:
    return f"\n\n_… and {count:,} more in the HTML and JSON reports._" if count else ""


def _section(title: str, body: str) -> str:
    return body and f"### {title}\n\n{body}"


def _folded(summary: str, body: str) -> str:
    return body and f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"
