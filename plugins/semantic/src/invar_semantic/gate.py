"""Judges one query: lowers it to a plan, and runs the catalog's pack of rules on that."""

from collections.abc import Iterable
from time import perf_counter
from typing import Any

from invar_core import Basis, Check, Issue, Outcome, Remediation, Report, Rule, Severity, describe_exception, resolve
from invar_semantic.catalog.model import Catalog
from invar_semantic.plan.lowering import Planner
from invar_semantic.plan.model import Plan
from invar_semantic.rules.declaring import DOMAIN, PACKS, Finding


class Gate:
    """Build it once for a catalog. Rules of other domains are left out."""

    def __init__(self, catalog: Catalog, rules: Iterable[Rule]) -> None:
        self._policy = catalog.rules
        self._severities = {code.upper(): level for code, level in catalog.rules.severities.items()}
        self._planner = Planner(catalog)
        self._rules = [rule for rule in rules if rule.domain == DOMAIN and self._is_on(rule)]

    def plan(self, sql: str, dialect: str | None = None, *, request: Any = None) -> Plan:
        """What the rules read. A query that cannot be followed gives a plan with `doubts`."""
        return self._planner.plan(sql, dialect, request)

    def check(self, sql: str, dialect: str | None = None, *, subject: str = "query", request: Any = None) -> Report:
        return self.judge(self.plan(sql, dialect, request=request), subject=subject)

    def judge(self, plan: Plan, *, subject: str = "query") -> Report:
        start = perf_counter()
        issues: dict[tuple[str, str], Issue] = {}
        doubts = list(plan.doubts) if self._rules else [*plan.doubts, "no query rule is turned on"]
        for rule in self._rules:
            try:
                for finding in resolve(rule.check)(plan):
                    issues.setdefault((rule.name, finding.message), self._issue(rule, finding, subject))
            except Exception as error:
                doubts.append(f"the rule {rule.name} failed: {describe_exception(error)}")
        found = sorted(issues.values(), key=lambda issue: -issue.severity.rank)
        blocks = dict.fromkeys(issue.code for issue in found if issue.severity == Severity.BLOCK)
        outcome = Outcome.VIOLATED if blocks else Outcome.UNCHECKED if doubts else Outcome.HELD
        basis = Basis.OBSERVED if outcome == Outcome.HELD else None
        detail = "; ".join([*blocks, *doubts])
        check = Check(subject, "query", outcome, basis, detail, seconds=round(perf_counter() - start, 4))
        return Report(checks=(check,), issues=tuple(found))

    def _is_on(self, rule: Rule) -> bool:
        if chosen := self._severities.get(rule.name.upper()):
            return chosen != "off"
        return rule.traits.get("pack") not in PACKS[PACKS.index(self._policy.pack) + 1 :]

    def _issue(self, rule: Rule, finding: Finding, subject: str) -> Issue:
        severity = Severity(finding.severity or rule.severity)
        if self._policy.pack == "regulated" and (raised := rule.traits.get("regulated_severity")):
            severity = max(severity, Severity(raised), key=lambda severity: severity.rank)
        severity = Severity(self._severities.get(rule.name.upper(), severity))
        if self._policy.strict and severity == Severity.WARN:
            severity = Severity.BLOCK
        remediations = tuple(finding.remediations)
        if not remediations and rule.next_step:
            remediations = (Remediation("REWRITE_QUERY", rule.next_step).needing_acceptance(rule.needs_acceptance),)
        return Issue(rule.name, severity, subject, finding.message, None, finding.evidence, remediations)
