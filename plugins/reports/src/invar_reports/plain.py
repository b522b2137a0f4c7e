"""Findings and figures as plain text, for the formats that have no structure for them."""

from collections.abc import Iterator
from itertools import zip_longest

from invar_core import Report, Table
from invar_reports.findings import Finding, counted
from invar_reports.text import clip, one_line, visible
from invar_reports.values import cell_text, headings, metric_text, series_table, split_evidence

_MAX_ROWS = 20
_MAX_CELL = 100
_MAX_FACT = 1000


def describe(finding: Finding) -> str:
    facts, tables = split_evidence(finding.evidence)
    lines = [
        finding.message or finding.code,
        *(f"Next: {remediation.description}" for remediation in finding.remediations),
        *(f"{name}: {clip(text, _MAX_FACT)}" for name, text in facts.items()),
        *map(grid, tables),
    ]
    return visible("\n".join(lines))


def grid(table: Table) -> str:
    rows = [headings(table), *(map(cell_text, row) for row in table.rows[:_MAX_ROWS])]
    cells = [[clip(one_line(text), _MAX_CELL) for text in row] for row in rows]
    widths = [max(map(len, column)) for column in zip_longest(*cells, fillvalue="")]
    lines = [" | ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    if len(table.rows) > _MAX_ROWS:
        lines.append(f"… and {counted(len(table.rows) - _MAX_ROWS, 'more row')}")
    return "\n".join([one_line(table.title), *lines] if table.title else lines)


def extras(report: Report) -> Iterator[str]:
    """The notes, metrics, tables and series, a paragraph each."""
    yield from map(visible, report.notes)
    for metric in report.metrics:
        yield visible(f"{metric.label}: {metric_text(metric)}" + (f" ({metric.detail})" if metric.detail else ""))
    yield from map(grid, (*report.tables, *map(series_table, report.series)))
