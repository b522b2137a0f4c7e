"""SARIF 2.1.0. Every finding is a result, an unchecked check too, within what GitHub's code scanning accepts."""

import gzip
import hashlib
import json
from collections import Counter
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from invar_core import Kernel, Outcome, Report, Rule
from invar_reports.findings import Finding, Level, findings_of, totals
from invar_reports.plain import describe
from invar_reports.sources import Sources
from invar_reports.text import clip, visible

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {
    Level.ERROR: "error",
    Level.UNCHECKED: "error",
    Level.WAITING: "warning",
    Level.WARNING: "warning",
    Level.INFO: "note",
}
_MAX_RESULTS = 25_000
_MAX_GZIPPED_BYTES = 9_500_000  # GitHub takes 10 MB, and its upload action writes the file anew
_MAX_DESCRIPTION = 1024
_MAX_MESSAGE = 20_000


def render(report: Report, root: Path) -> str:
    """Past GitHub's limits the properties go first, which it does not read, and then the mildest results."""
    sources = Sources(root)
    findings = findings_of(report)
    documented: dict[str, Rule] = Kernel(root).registry.collect("invar_rules") if findings else {}
    log = _serialised(_run(report, _worst(findings, _MAX_RESULTS), documented, sources))
    room = min(len(findings), _MAX_RESULTS)
    while len(log) > _MAX_GZIPPED_BYTES and len(gzip.compress(log.encode(), 1)) > _MAX_GZIPPED_BYTES and room:
        run = _run(report, _worst(findings, room), documented, sources)
        for holder in (run, *run["results"]):
            del holder["properties"]
        log, room = _serialised(run), room // 2
    return log


def _worst(findings: list[Finding], room: int) -> list[Finding]:
    if len(findings) <= room:
        return findings
    ranked = sorted(findings, key=lambda finding: list(Level).index(finding.level))
    left_out = ranked[room - 1 :]
    message = f"{len(left_out):,} more findings do not fit GitHub's limits. The HTML and JSON reports have them all."
    return [Finding(left_out[0].level, "results_left_out", "project", message), *ranked[: room - 1]]


def _run(report: Report, findings: list[Finding], documented: dict[str, Rule], sources: Sources) -> dict[str, Any]:
    worst_by_code: dict[str, Finding] = {}
    for finding in findings:
        worst_by_code.setdefault(finding.code, finding)
    indexes = {code: index for index, code in enumerate(sorted(worst_by_code))}
    rules = [_rule(worst_by_code[code], documented.get(code)) for code in indexes]
    has_verdicts = any(check.outcome != Outcome.UNCHECKED for check in report.checks)
    document = report.to_dict()
    return {
        "tool": {"driver": {"name": "Invar", "version": version("invar-core"), "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "invocations": [
            {
                # GitHub takes no result from an unsuccessful run, and closes no alert: right if nothing was checked.
                "executionSuccessful": bool(report.files_checked or report.issues or has_verdicts),
                "exitCode": report.exit_code,
                "exitCodeDescription": f"{report.status.upper()}. {totals(report)}",
                "toolExecutionNotifications": [{"level": "note", "message": _message(note)} for note in report.notes],
            }
        ],
        "results": [
            _result(finding, indexes[finding.code], fingerprint, sources)
            for finding, fingerprint in zip(findings, _fingerprints(findings, sources), strict=True)
        ],
        "properties": {key: document[key] for key in ("status", "summary", "checks", "metrics", "tables", "series")},
    }


def _serialised(run: dict[str, Any]) -> str:
    log = json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, default=str)
    # JSON has no NaN or infinity, so they become text. CI runners obey ##[error] anywhere in a line.
    return json.dumps(json.loads(log, parse_constant=str)).replace("##", r"\u0023#")


def _rule(worst: Finding, rule: Rule | None) -> dict[str, Any]:
    summary = rule.summary if rule else visible(worst.code.replace("_", " ").capitalize())
    reason = rule.reason if rule and rule.reason else summary
    advice = [rule.next_step, rule.bad and f"Bad:\n{rule.bad}", rule.good and f"Good:\n{rule.good}"] if rule else []
    return {
        "id": worst.code,
        "shortDescription": _description(summary),
        "fullDescription": _description(reason),
        "help": _message("\n\n".join(filter(None, [reason, *advice]))),
        "defaultConfiguration": {"level": _LEVELS[worst.level]},
        "properties": {"tags": list(dict.fromkeys([rule.domain, rule.category])) if rule else []},
    }


def _result(finding: Finding, rule_index: int, fingerprint: str, sources: Sources) -> dict[str, Any]:
    remediations = [
        {"action": remediation.action, "description": remediation.description, "params": remediation.params}
        for remediation in finding.remediations
    ]
    text = describe(finding).strip() or finding.code
    return {
        "ruleId": finding.code,
        "ruleIndex": rule_index,
        "level": _LEVELS[finding.level],
        "message": _message(clip(text if finding.location else f"{finding.subject}: {text}", _MAX_MESSAGE)),
        "locations": [_location(finding, sources)],
        # GitHub reads only the second key. Its own hash would merge the results that share a rule and a line.
        "partialFingerprints": {"invar/v1": fingerprint, "primaryLocationLineHash": fingerprint},
        "properties": {"evidence": finding.evidence, "remediations": remediations},
    }


def _location(finding: Finding, sources: Sources) -> dict[str, Any]:
    file = sources.without_links(sources.file_of(finding) or "")
    where = finding.location
    if not sources.in_repository(file):
        # GitHub shows no result without a file.
        file, where = sources.stand_in(), None
    path = sources.in_repository(file) or "."
    line, column = (where.line or 1, where.column or 1) if where else (1, 1)
    end = max(column, sources.width(file, line)) + 1
    region = {"startLine": line, "startColumn": column, "endLine": line, "endColumn": end}
    artifact = {"uri": quote(path, errors="backslashreplace"), "uriBaseId": "%SRCROOT%"}
    return {
        "physicalLocation": {"artifactLocation": artifact, "region": region},
        "logicalLocations": [{"fullyQualifiedName": visible(finding.subject)}],
    }


def _fingerprints(findings: list[Finding], sources: Sources) -> list[str]:
    """Free of line numbers and messages, which change while the finding stays the same."""
    seen: Counter[str] = Counter()
    fingerprints = []
    for finding in findings:
        file, line = (finding.location.file, finding.location.line) if finding.location else ("", None)
        text = (sources.line(file, line) or "") if line else ""
        identity = json.dumps([finding.code, finding.subject, file, text.split()])
        seen[identity] += 1
        fingerprints.append(f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}:{seen[identity]}")
    return fingerprints


def _description(text: str) -> dict[str, str]:
    while len(_message(text)["text"]) > _MAX_DESCRIPTION:  # escapes lengthen it
        text = clip(text, min(_MAX_DESCRIPTION, len(text) - 16))
    return _message(text)


def _message(text: str) -> dict[str, str]:
    """In a SARIF message {0} is a placeholder and [text](target) a link."""
    text = visible(text).replace("{", "{{").replace("}", "}}")
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": text}
