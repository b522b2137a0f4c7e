"""The record of which caveats a person has accepted, for which query."""

import json
from datetime import UTC, datetime
from pathlib import Path

from attrs import evolve, frozen

from invar_core import (
    Issue,
    Remediation,
    Report,
    Severity,
    UsageError,
    locked,
    read_text,
    structure,
    unstructure,
    write_atomically,
)
from invar_semantic.requests.model import QueryRequest

FILE = "invar-acknowledgements.json"
VERSION = 1


@frozen(kw_only=True)
class Acknowledgement:
    """`query` is the whole SQL or request, so that a reviewer sees what was accepted and any edit voids it."""

    query: str
    codes: tuple[str, ...]
    by: str
    at: str
    reason: str = ""


@frozen
class _Stored:
    version: int
    acknowledgements: tuple[Acknowledgement, ...]


def content_of(query: str | QueryRequest) -> str:
    if isinstance(query, str):
        return query.replace("\r\n", "\n").strip()
    return json.dumps(query.to_dict(), sort_keys=True, ensure_ascii=False)


def with_acknowledgements(report: Report, query: str | QueryRequest, root: Path) -> Report:
    """An acknowledged issue becomes a warning. One that still waits says what to do."""
    if not waiting_codes(report):
        return report
    content = content_of(query)
    records = {
        code: acknowledgement
        for acknowledgement in read_acknowledgements(root)
        if acknowledgement.query == content
        for code in acknowledgement.codes
    }

    def settled(issue: Issue) -> Issue:
        if record := records.get(issue.code):
            evidence = {**issue.evidence, "acknowledged": {"by": record.by, "at": record.at, "reason": record.reason}}
            return evolve(issue, severity=Severity.WARN, evidence=evidence)
        advice = f"A person can accept this, with `invar query ack --code {issue.code}` and the same query."
        step = Remediation("ACKNOWLEDGE", advice, {"code": issue.code}).needing_acceptance("the new entry too")
        return evolve(issue, remediations=(*issue.remediations, step))

    return evolve(
        report, issues=tuple(settled(issue) if issue.severity == Severity.ACK else issue for issue in report.issues)
    )


def waiting_codes(report: Report) -> set[str]:
    return {issue.code for issue in report.issues if issue.severity == Severity.ACK}


def acknowledge(query: str | QueryRequest, codes: set[str], by: str, reason: str, root: Path) -> Acknowledgement:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    record = Acknowledgement(query=content_of(query), codes=tuple(sorted(codes)), by=by, at=now, reason=reason)
    with locked(root / FILE):
        # In the order of the queries, so that two branches seldom add to the same place.
        stored = _Stored(
            VERSION,
            tuple(sorted((*read_acknowledgements(root), record), key=lambda acknowledgement: acknowledgement.query)),
        )
        write_atomically(root / FILE, json.dumps(unstructure(stored), indent=2, ensure_ascii=False) + "\n")
    return record


def read_acknowledgements(root: Path) -> tuple[Acknowledgement, ...]:
    if not (root / FILE).exists():
        return ()
    try:
        data = json.loads(read_text(root / FILE))
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{FILE} is not valid JSON: {error}.", "Repair it, or restore it.", code="unreadable"
        ) from None
    if isinstance(data, dict) and data.get("version", VERSION) != VERSION:
        raise UsageError(f"{FILE} has version {data['version']!r}, not {VERSION}.", "Upgrade Invar.", code="unreadable")
    return structure(data, _Stored, where=FILE).acknowledgements
