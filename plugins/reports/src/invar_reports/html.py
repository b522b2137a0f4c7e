"""One HTML file that makes no request. Long lists travel as data, and the page draws them a part at a time."""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from invar_core import Outcome, Remediation, Report, Table, Transcript
from invar_reports import plots
from invar_reports.findings import Finding, Level, findings_of, totals, worst_of
from invar_reports.sources import Sources
from invar_reports.text import clip, visible
from invar_reports.values import cell_text, headings, metric_text, series_table
from invar_reports.wording import label, worded, worded_evidence

_OUTCOME_ORDER = (Outcome.VIOLATED, Outcome.UNCHECKED, Outcome.WARNED, Outcome.SKIPPED, Outcome.HELD)
# The table with which `invar check` sums up its parts.
_PARTS = ("Parts", ("part", "result", "checks"))


def render(report: Report, root: Path) -> str:
    findings = findings_of(report)
    checks = sorted(report.checks, key=lambda check: _OUTCOME_ORDER.index(check.outcome))
    data = {
        "findings": list(map(_finding, findings)),
        "sources": _excerpts(findings, Sources(root)),
        "checks": [
            [
                check.outcome,
                visible(check.subject),
                visible(label(check.kind)),
                check.basis or "",
                visible(check.detail),
            ]
            for check in checks
        ],
        **_transcripts(report.transcripts),
        "tables": list(map(_table, report.tables)),
        "series": [_table(series_table(series)) for series in report.series],
    }
    # The functions of runs.js are declared before report.js, which draws the page, needs them.
    style, script = _asset("report.css"), _asset("runs.js") + _asset("report.js")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(visible=visible, clip=clip, metric_text=metric_text, count="{:,}".format)
    levels = Counter(finding.level for finding in findings)
    page = environment.from_string(_asset("report.html")).render(
        report=report,
        project=root.resolve().name,
        totals=totals(report),
        worst=worst_of(report, findings),
        parts=[row for table in report.tables if (table.title, tuple(table.columns)) == _PARTS for row in table.rows],
        finding_count=len(findings),
        levels={level: levels[level] for level in Level if levels[level]},
        outcomes={outcome: getattr(report.summary, outcome) for outcome in _OUTCOME_ORDER},
        plots=list(map(plots.plot, report.series)),
        frame=plots,
        # With no "<" left, the data can neither close its element nor open a comment.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        style=style,
        script=script,
        policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}",
    )
    # Character references keep the file right whatever the encoding of stdout.
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _finding(finding: Finding) -> dict[str, Any]:
    facts, tables = worded_evidence(finding.evidence)
    return {
        "level": finding.level,
        "code": visible(finding.code),
        "subject": visible(finding.subject),
        "place": visible(finding.place),
        "message": visible(finding.message),
        "at": [finding.location.file, finding.location.line] if finding.location else None,
        "facts": [[visible(str(name)), visible(text)] for name, text in facts.items()],
        "tables": list(map(_table, tables)),
        "steps": list(map(_step, finding.remediations)),
    }


def _step(step: Remediation) -> list[str]:
    """What the description says is not repeated. A parameter that it ends with, on lines of its own, is code."""
    text, _, rest = step.description.partition("\n")
    given = {name: value.strip() if isinstance(value, str) else value for name, value in step.params.items()}
    said = {name for name, value in given.items() if isinstance(value, str) and value in step.description}
    others = worded({name: value for name, value in given.items() if name not in said})
    if rest and rest.strip() in given.values():
        return [visible(text), visible(f"{rest}\n\n{others}".rstrip())]
    return [visible(step.description), visible(others)]


def _transcripts(transcripts: Iterable[Transcript]) -> dict[str, Any]:
    """By subject, the worst first. Attempts at one check say much the same, so a step gives its texts by number."""
    texts: dict[str, int] = {}
    subjects: dict[str, list[dict[str, Any]]] = {}
    for transcript in sorted(transcripts, key=lambda transcript: _OUTCOME_ORDER.index(transcript.outcome)):
        steps = [
            [
                step.kind,
                int(step.has_failed),
                *(texts.setdefault(text, len(texts)) for text in (step.label, step.text, step.result, *step.faults)),
            ]
            for step in transcript.steps
        ]
        head = {"title": visible(transcript.title), "outcome": transcript.outcome, "detail": visible(transcript.detail)}
        subjects.setdefault(visible(transcript.subject), []).append(head | {"steps": steps})
    return {"runs": list(subjects.items()), "texts": list(map(visible, texts))}


def _excerpts(findings: list[Finding], sources: Sources) -> list[tuple[str, dict[int, str]]]:
    by_file: dict[str, dict[int, str]] = {}
    for finding in findings:
        if (where := finding.location) and where.line:
            by_file.setdefault(where.file, {}).update(sources.around(where.file, where.line))
    return list(by_file.items())


def _table(table: Table) -> dict[str, Any]:
    return {
        "title": visible(table.title),
        "columns": list(map(visible, headings(table))),
        "rows": [list(map(_cell, row)) for row in table.rows],
    }


def _cell(value: object) -> str | list[str] | None:
    """NULL stays null, and other values that are not text go as text in a list: JavaScript would round long numbers."""
    if value is None:
        return None
    text = visible(cell_text(value))
    return text if isinstance(value, str) else [text]


def _asset(name: str) -> str:
    return files("invar_reports").joinpath("page", name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
