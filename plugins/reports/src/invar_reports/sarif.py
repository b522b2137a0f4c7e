"""SARIF 2.1.0. Issues are results; what could not be checked is a notification, and the run is then unsuccessful."""

import hashlib
import json
from collections import Counter
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from invar_core import Kernel, Report, Rule, Status
from invar_reports.findings import Finding, Level, findings_of, totals
from invar_reports.plain import describe
from invar_reports.sources import Sources
from invar_reports.text import visible

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {
    Level.ERROR: "error",
    Level.UNCHECKED: "error",
    Level.WAITING: "warning",
    Level.WARNING: "warning",
    Level.INFO: "note",
}
_SETTINGS_FILES = ("invar.toml", "pyproject.toml")


def render(report: Report, root: Path) -> str:
    sources = Sources(root)
    findings = findings_of(report)
    results = [finding for finding in findings if finding.level != Level.UNCHECKED]
    gaps = [finding for finding in findings if finding.level in (Level.UNCHECKED, Level.WAITING)]
    worst_by_code: dict[str, Finding] = {}
    for finding in results:
        worst_by_code.setdefault(finding.code, finding)
    indexes = {code: index for index, code in enumerate(sorted(worst_by_code))}
    documented: dict[str, Rule] = Kernel(root).registry.collect("invar_rules") if results else {}
    rules = [_rule(worst_by_code[code], documented.get(code)) for code in indexes]
    document = report.to_dict()
    run = {
        "tool": {"driver": {"name": "Invar", "version": version("invar-core"), "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "invocations": [
            {
                "executionSuccessful": not gaps and report.status != Status.INCOMPLETE,
                "exitCode": report.exit_code,
                "exitCodeDescription": f"{report.status.upper()}. {totals(report)}",
                "toolExecutionNotifications": [
                    *(_notification(finding, sources) for finding in gaps),
                    *({"level": "note", "message": _message(note)} for note in report.notes),
                ],
            }
        ],
        "results": [
            _result(finding, indexes[finding.code], fingerprint, sources)
            for finding, fingerprint in zip(results, _fingerprints(results, sources), strict=True)
        ],
        "properties": {key: document[key] for key in ("status", "summary", "checks", "metrics", "tables", "series")},
    }
    log = json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, default=str)
    # JSON has no NaN or infinity, so they become text. CI runners obey ##[error] anywhere in a line.
    return json.dumps(json.loads(log, parse_constant=str)).replace("##", r"\u0023#")


def _rule(worst: Finding, rule: Rule | None) -> dict[str, Any]:
    summary = rule.summary if rule else visible(worst.code.replace("_", " ").capitalize())
    reason = rule.reason if rule and rule.reason else summary
    advice = [rule.next_step, rule.bad and f"Bad:\n{rule.bad}", rule.good and f"Good:\n{rule.good}"] if rule else []
    return {
        "id": worst.code,
        "shortDescription": _message(summary),
        "fullDescription": _message(reason),
        "help": _message("\n\n".join(filter(None, [reason, *advice]))),
        "defaultConfiguration": {"level": _LEVELS[worst.level]},
        "properties": {"tags": list(dict.fromkeys([rule.domain, rule.category])) if rule else []},
    }


def _result(finding: Finding, rule_index: int, fingerprint: str, sources: Sources) -> dict[str, Any]:
    remediations = [
        {"action": remediation.action, "description": remediation.description, "params": remediation.params}
        for remediation in finding.remediations
    ]
    return {
        "ruleId": finding.code,
        "ruleIndex": rule_index,
        "level": _LEVELS[finding.level],
        "message": _message(describe(finding) if finding.location else f"{finding.subject}: {describe(finding)}"),
        "locations": [_location(finding, sources)],
        "partialFingerprints": {"invar/v1": fingerprint},
        "properties": {"evidence": finding.evidence, "remediations": remediations},
    }


def _notification(finding: Finding, sources: Sources) -> dict[str, Any]:
    return {
        "level": "error",
        "descriptor": {"id": finding.code},
        "message": _message(f"{finding.subject} ({finding.level}): {finding.message}"),
        "locations": [_location(finding, sources)],
    }


def _location(finding: Finding, sources: Sources) -> dict[str, Any]:
    path = sources.in_repository(sources.file_of(finding) or "")
    where = finding.location if path else None
    # GitHub refuses a result with no file, so one that has none is put on the settings.
    path = path or sources.in_repository(next(filter(sources.has, _SETTINGS_FILES), ".")) or "."
    region = {"startLine": where.line if where and where.line else 1}
    if where and where.column:
        region["startColumn"] = where.column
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


def _message(text: str) -> dict[str, str]:
    """In a SARIF message {0} is a placeholder and [text](target) a link."""
    text = visible(text).replace("{", "{{").replace("}", "}}")
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": text}
