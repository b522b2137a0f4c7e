"""The rules' findings for the selected files, less those that are escaped, as a report."""

from collections import defaultdict
from functools import cache

from invar_core import (
    Check,
    Issue,
    Location,
    Metric,
    Outcome,
    Remediation,
    Report,
    Rule,
    Severity,
    Table,
    describe_exception,
    digest,
    resolve,
)
from invar_python.static.facts import Placed
from invar_python.static.files.discovery import read_source
from invar_python.static.files.parsing import text_of
from invar_python.static.files.paths import matches
from invar_python.static.findings.escapes import ESCAPES, Escape, Ledger, escapes_of, is_escaped
from invar_python.static.rules.authoring import AUDITS, FIX, fixable_line
from invar_python.static.rules.edits import APPLY_FIX, EDITS, fix_as_evidence
from invar_python.static.rules.selection import known_rules, rule_name, style_rules_off
from invar_python.static.scanning.scan import Scan

RULES = "rules"
_CRASH_ADVICE = "Report it to the rule's author, or turn it off in severity_overrides"


def check_rules(scan: Scan, *, category: str | None = None) -> Report:
    if not scan.project.selected:
        return Report(checks=_unchecked(scan, {}), notes=scan.notes)
    tally = _Tally(scan)
    for path in scan.project.files:
        for finding in scan.analyses[path]["findings"]:
            tally.add(path, Placed._make(finding))
        for name, cause in scan.analyses[path]["crashes"].items():
            tally.add_crash(path, name, cause)
    wanted = {name: rule for name, rule in scan.rules.items() if category in (None, rule.category)}
    # Only once every other rule has spoken is it known which escapes are used.
    for rule in sorted(wanted.values(), key=lambda rule: rule.category == ESCAPES):
        if AUDITS in rule.traits:
            tally.audit(rule)

    selected = [file.path for file in scan.project.selected]
    issues = (
        _issue(path, wanted[finding.rule], finding)
        for path in [*selected, ""]
        for finding in sorted(tally.findings.get(path, ()), key=lambda placed: placed.line or 0)
        if finding.rule in wanted
    )
    crashes = {}
    shown = {*selected, ""}
    for name in sorted(tally.crashes.keys() & wanted.keys()):
        if paths := [path for path in tally.crashes[name] if path in shown]:
            files = f"{paths[0]} and {len(paths) - 1} more" if paths[1:] else paths[0] or "the project"
            crashes[name] = f"the rule {name} crashed on {files}: {tally.crashes[name][paths[0]]}. {_CRASH_ADVICE}"
    report = Report(
        checks=_unchecked(scan, crashes), issues=tuple(issues), files_checked=len(selected), notes=scan.notes
    )
    return Report.combine([report, _escapes_in_force(scan, tally.escapes, shown)])


class _Tally:
    """The whole project's findings that no exclusion or escape covers, by file. "" stands for the project."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self._style_rules_off = style_rules_off(scan.rules.values(), scan.project.settings)
        self._excluded = cache(self._exclusions)
        self._lines = cache(self._read_lines)
        self.findings: dict[str, list[Placed]] = defaultdict(list)
        self.crashes: dict[str, dict[str, str]] = defaultdict(dict)
        self.escapes = list(escapes_of(scan, self._runs_on))
        self._escapes: dict[tuple[str, str], list[Escape]] = defaultdict(list)
        for escape in self.escapes:
            self._escapes[escape.path, escape.rule].append(escape)
        self._paths: dict[str, list[str]] = defaultdict(list)

    def add(self, path: str, finding: Placed) -> None:
        name = finding.rule
        if self._runs_on(name, path) and not is_escaped(finding, self._escapes.get((path, name), ())):
            self.findings[path].append(finding)
            self._paths[name].append(path)

    def add_crash(self, path: str, name: str, cause: str) -> None:
        if self._runs_on(name, path):
            self.crashes[name][path] = cause

    def audit(self, rule: Rule) -> None:
        project = self._scan.project
        files = {path: file for path, file in project.files.items() if self._runs_on(rule.name, path)}
        paths = self._paths
        if len(files) < len(project.files):
            paths = {name: [path for path in found if path in files] for name, found in paths.items()}
        escapes = [escape for escape in self.escapes if escape.path in files]
        ledger = Ledger(project.settings, list(files.values()), escapes, paths, known_rules(project.context))
        try:
            for path, found in list(resolve(rule.check)(ledger)):
                evidence = dict(found.evidence)
                if found.fix and (lines := self._lines(path)):
                    evidence |= fix_as_evidence(found, lines)
                self.add(path, Placed(rule.name, "", found.at, None, found.message, found.next_step, evidence))
        except (Exception, SystemExit) as error:
            self.add_crash("", rule.name, describe_exception(error))

    def _read_lines(self, path: str) -> list[str]:
        """Empty unless the file is still as it was scanned."""
        project = self._scan.project
        try:
            data = read_source(f"{project.context.root}/{path}")
        except OSError:
            return []
        return text_of(data).removesuffix("\n").split("\n") if digest(data) == project.files[path].digest else []

    def _runs_on(self, name: str, path: str) -> bool:
        if not path:
            return True
        excluded = self._excluded(path)
        return not excluded or excluded.isdisjoint(("*", rule_name(name)))

    def _exclusions(self, path: str) -> set[str]:
        exclusions = self._scan.project.settings.rule_exclusions
        names = (name for exclusion in exclusions if matches(path, exclusion.pattern) for name in exclusion.rules)
        return {*map(rule_name, names), *self._style_rules_off(path)}


def _issue(path: str, rule: Rule, finding: Placed) -> Issue:
    name, symbol, line, column, message, next_step, evidence = finding
    offer = rule.traits.get(FIX, "")
    advice = next_step or rule.next_step.removesuffix(fixable_line(offer))
    remediations = [Remediation("FIX_RULE_FINDING", advice).needing_acceptance(rule.needs_acceptance)] if advice else []
    if EDITS in evidence:
        evidence = dict(evidence)
        edits = {"edits": evidence.pop(EDITS)}
        remediations.append(Remediation(APPLY_FIX, offer or "`invar guard --fix` fixes it.", edits))
    subject = f"{path}::{symbol}" if symbol else path or "project"
    is_only_near = AUDITS in rule.traits and "limit" in evidence and evidence["size"] <= evidence["limit"]
    severity = Severity.WARN if is_only_near and rule.severity == Severity.BLOCK else rule.severity
    where = Location(path, line, column) if path else None
    return Issue(name, severity, subject, message, where, evidence, tuple(remediations))


def _unchecked(scan: Scan, crashes: dict[str, str]) -> tuple[Check, ...]:
    problems = {folder or ".": cause for folder, cause in scan.gaps.items()}
    problems |= {file.path: file.problem for file in scan.project.selected if file.problem} | crashes
    return tuple(Check(subject, RULES, Outcome.UNCHECKED, detail=cause) for subject, cause in problems.items())


def _escapes_in_force(scan: Scan, escapes: list[Escape], shown: set[str]) -> Report:
    if not any(escape.holds for escape in escapes):
        return Report()
    limit = scan.project.settings.escape_budget_limit
    cost = Metric(
        "escape_cost", "Cost of escapes", sum(escape.cost for escape in escapes), detail=f"the budget is {limit}"
    )
    rows = tuple(
        (escape.path, escape.line, escape.rule, escape.cost, escape.reason)
        for escape in escapes
        if escape.is_used and escape.path in shown
    )
    tables = (Table("Escapes", ("file", "line", "rule", "cost", "reason"), rows, is_detail=True),) if rows else ()
    return Report(metrics=(cost,), tables=tables)
