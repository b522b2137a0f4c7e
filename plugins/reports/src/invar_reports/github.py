"""GitHub Actions workflow commands. Every line is a command, so users' text can never start one."""

from pathlib import Path

from invar_core import Report, Status
from invar_reports.findings import Finding, Level, findings_of, totals
from invar_reports.plain import describe, extras
from invar_reports.sources import Sources
from invar_reports.text import clip, one_line
from invar_reports.workflow import command

_COMMANDS = {
    Level.ERROR: "error",
    Level.UNCHECKED: "error",
    Level.WAITING: "error",
    Level.WARNING: "warning",
    Level.INFO: "notice",
}
_MAX_MESSAGE = 4000
_MAX_TITLE = 200


def render(report: Report, root: Path) -> str:
    sources = Sources(root)
    verdict = "notice" if report.status == Status.PASSED else "error"
    # GitHub shows only the first ten of each kind, so the verdict leads and the worst follow.
    lines = [_command(verdict, totals(report), title=f"Invar {report.status.upper()}")]
    lines += [_annotation(finding, sources) for finding in findings_of(report)]
    lines += [_command("notice", text, title="Invar") for text in extras(report)]
    return "\n".join(lines)


def _annotation(finding: Finding, sources: Sources) -> str:
    file = sources.in_repository(sources.file_of(finding) or "")
    where = finding.location if file else None
    label = f"{finding.level}, {finding.code}" if finding.level == Level.WAITING else finding.code
    return _command(
        _COMMANDS[finding.level],
        f"{one_line(finding.subject)}: {describe(finding)}",
        file=file,
        line=where.line if where else None,
        col=where.column if where else None,
        title=clip(one_line(f"Invar: {label}"), _MAX_TITLE),
    )


def _command(name: str, message: str, **properties: str | int | None) -> str:
    return command(name, clip(message, _MAX_MESSAGE), properties)
