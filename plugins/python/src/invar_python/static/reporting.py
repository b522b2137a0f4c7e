"""The rules' findings for the selected files, as a report."""

from collections import defaultdict
from collections.abc import Iterator

from invar_core import Check, Issue, Location, Outcome, Remediation, Report, Rule
from invar_python.static.paths import matches
from invar_python.static.scan import Scan
from invar_python.static.selection import rule_name

_KIND = "rules"


def check_rules(scan: Scan, *, category: str | None = None) -> Report:
    problems = {folder or ".": cause for folder, cause in scan.gaps.items()}
    issues: list[Issue] = []
    crashed_on: dict[str, list[str]] = defaultdict(list)
    for file in scan.project.selected:
        analysis = scan.analyses[file.path]
        if file.problem:
            problems[file.path] = file.problem
        if not (analysis["findings"] or analysis["crashes"]):
            continue
        rules = {each.name: each for each in _rules_for(scan, file.path, category)}
        for name in rules.keys() & analysis["crashes"].keys():
            crashed_on[name].append(file.path)
        findings = sorted(analysis["findings"], key=lambda f: f[2] or 0)
        for name, symbol, line, column, message, next_step, evidence in findings:
            if rule := rules.get(name):
                advice = next_step or rule.next_step
                remediations = (Remediation("FIX_RULE_FINDING", advice),) if advice else ()
                subject = f"{file.path}::{symbol}" if symbol else file.path
                where = Location(file.path, line, column)
                issues.append(Issue(name, rule.severity, subject, message, where, evidence, remediations))
    for name, (first, *others) in sorted(crashed_on.items()):
        files = f"{first} and {len(others)} more" if others else first
        advice = "Report it to the rule's author, or turn it off in severity_overrides"
        problems[name] = f"the rule {name} crashed on {files}: {scan.analyses[first]['crashes'][name]}. {advice}"
    checks = tuple(Check(subject, _KIND, Outcome.UNCHECKED, detail=cause) for subject, cause in problems.items())
    return Report(checks=checks, issues=tuple(issues), files_checked=len(scan.project.selected), notes=scan.notes)


def _rules_for(scan: Scan, path: str, category: str | None) -> Iterator[Rule]:
    exclusions = scan.project.settings.rule_exclusions
    excluded = {rule_name(name) for each in exclusions if matches(path, each.pattern) for name in each.rules}
    for rule in scan.rules.values():
        if category in (None, rule.category) and excluded.isdisjoint(("*", rule_name(rule.name))):
            yield rule
