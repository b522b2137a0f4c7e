"""Judges one query: lowers it to a plan, and runs the catalog's pack of rules on that."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cache
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self

from attrs import evolve

from invar_core import (
    Basis,
    Check,
    Issue,
    Outcome,
    Remediation,
    Report,
    Rule,
    Severity,
    describe_exception,
    resolve,
)
from invar_semantic.catalog.guesses import has_guesses, without_guesses
from invar_semantic.catalog.model import Catalog
from invar_semantic.plan.lowering import MAX_CHARACTERS, Planner
from invar_semantic.plan.model import Plan
from invar_semantic.precedence import one_for_each_fault
from invar_semantic.rules.declaring import DOMAIN, PACKS, Finding

if TYPE_CHECKING:
    from invar_semantic.probes.inquiry import Inquiry
    from invar_semantic.probes.session import Session

PROBE = "probe"
"""The kind of the check that says what the database did not answer."""
_MAX_NAMED = 5
_Key = tuple[str, str]


class Gate:
    """Build it once for a catalog. Rules of other domains are left out."""

    def __init__(self, catalog: Catalog, rules: Iterable[Rule]) -> None:
        self._policy = catalog.rules
        self._severities = {code.upper(): level for code, level in catalog.rules.severities.items()}
        self._planner = Planner(catalog)
        self._rules = [rule for rule in rules if rule.domain == DOMAIN and self._is_on(rule)]
        self._firm_planner = cache(lambda: Planner(without_guesses(catalog)))
        self._session: Session | None = None

    def asking(self, session: "Session") -> Self:
        """A gate whose rules also get evidence from the database."""
        gate = copy(self)
        gate._session = session
        return gate

    def plan(self, sql: str, dialect: str | None = None, *, request: Any = None, grain: Sequence[str] = ()) -> Plan:
        """What the rules read. A query that cannot be followed gives a plan with `doubts`."""
        return self._planner.plan(sql, dialect, request, grain)

    def check(
        self,
        sql: str,
        dialect: str | None = None,
        *,
        subject: str = "query",
        request: Any = None,
        grain: Sequence[str] = (),
    ) -> Report:
        return self.judge(self.plan(sql, dialect, request=request, grain=grain), subject=subject)

    def judge(self, plan: Plan, *, subject: str = "query") -> Report:
        start = perf_counter()
        if self._session:
            plan = evolve(plan, inquiry=_inquiry(plan, self._session))
        issues: dict[tuple[str, str], Issue] = {}
        doubts = list(plan.doubts) if self._rules else [*plan.doubts, "no query rule is turned on"]
        for rule in self._rules:
            if self._session:
                self._session.context.stop_if_cancelled()
            try:
                for finding in resolve(rule.check)(plan):
                    issues.setdefault((rule.name, finding.message), self._issue(rule, finding, subject))
            except Exception as error:
                doubts.append(f"the rule {rule.name} failed: {describe_exception(error)}")
        doubts += [doubt for doubt in self._lower_guesses(plan, issues, subject) if doubt not in doubts]
        if plan.inquiry:
            doubts += [doubt for doubt in self._look_into_views(plan, issues, subject) if doubt not in doubts]
        found = sorted(one_for_each_fault(list(issues.values())), key=lambda issue: -issue.severity.rank)
        blocks = dict.fromkeys(issue.code for issue in found if issue.severity == Severity.BLOCK)
        outcome = Outcome.VIOLATED if blocks else Outcome.UNCHECKED if doubts else Outcome.HELD
        basis = Basis.OBSERVED if outcome == Outcome.HELD else None
        detail = "; ".join([*blocks, *doubts])
        check = Check(subject, "query", outcome, basis, detail, seconds=round(perf_counter() - start, 4))
        if not plan.inquiry:
            return Report(checks=(check,), issues=tuple(found))
        unsettled = _some(plan.inquiry.unsettled)
        probes = [Check(subject, PROBE, Outcome.UNCHECKED, detail=unsettled)] if unsettled else []
        return Report(checks=(check, *probes), issues=(*found, *_not_asked(plan.inquiry, subject)))

    def _lower_guesses(self, plan: Plan, issues: dict[_Key, Issue], subject: str) -> tuple[str, ...]:
        """Make a warning of each block that is gone without the draft's guesses, unless the database showed it.

        Gives what cannot be told without those guesses, which a query must not pass on either.
        """
        blocked = {code for (code, _), issue in issues.items() if issue.severity == Severity.BLOCK}
        if not (blocked and any(map(has_guesses, plan.products.values()))):
            return ()
        firm = self._firm_planner().plan(plan.sql, plan.dialect, plan.request, plan.grain.columns if plan.grain else ())
        try:
            static, standing = self._blocks(evolve(plan, inquiry=None)), {code for code, _ in self._blocks(firm)}
        except Exception:  # the rule's failure is reported already, and the blocks stand
            return ()
        # Where another rule blocks in its place, the fault has only changed its name.
        lowered = [key for key in static if key in issues and key[0] not in standing and standing <= blocked]
        for key in lowered:
            rule, finding = static[key]
            message = f"{finding.message} That rests on a guess in the catalog: confirm it, and this blocks."
            issues[key] = self._issue(rule, evolve(finding, message=message, severity=Severity.WARN), subject)
        return firm.doubts if lowered else ()

    def _look_into_views(self, plan: Plan, issues: dict[_Key, Issue], subject: str) -> tuple[str, ...]:
        """Add the blocks that show once the database has defined the views that the catalog takes for tables."""
        from invar_semantic.probes.hidden_views import with_views_defined

        try:
            if not (catalog := with_views_defined(plan)):
                return ()
            grain = plan.grain.columns if plan.grain else ()
            defined = Planner(without_guesses(catalog)).plan(plan.sql, plan.dialect, None, grain)
            known = {code for code, _ in issues}
            blocks = {key: found for key, found in self._blocks(defined).items() if key[0] not in known}
        except Exception as error:
            return (f"its views could not be followed: {describe_exception(error)}",)
        issues.update({key: self._issue(rule, finding, subject) for key, (rule, finding) in blocks.items()})
        return ()

    def _blocks(self, plan: Plan) -> dict[_Key, tuple[Rule, Finding]]:
        return {
            (rule.name, finding.message): (rule, finding)
            for rule in self._rules
            for finding in resolve(rule.check)(plan)
            if (finding.severity or rule.severity) == Severity.BLOCK
        }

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


def _inquiry(plan: Plan, session: "Session") -> "Inquiry":
    from invar_semantic.probes.inquiry import Inquiry
    from invar_semantic.probes.rejections import without_parameters

    inquiry = Inquiry(session, plan.tree)
    # A request's SQL is written for the rules, and not for this engine.
    if plan.request is None and len(plan.sql) <= MAX_CHARACTERS:
        inquiry.prepare(without_parameters(_to_prepare(plan, inquiry.dialect), inquiry.dialect))
    return inquiry


def _to_prepare(plan: Plan, dialect: str) -> str:
    """SQLite would take a made-up column in double quotes for text. In backticks it can only be a name."""
    sql = plan.quoted_text.sql if plan.quoted_text else plan.sql
    for unknown in plan.unknowns if dialect == "sqlite" else ():
        if unknown.is_absent and "`" not in unknown.name:
            sql = sql.replace(f'"{unknown.name}"', f"`{unknown.name}`")
    return sql


def _not_asked(inquiry: "Inquiry", subject: str) -> Iterator[Issue]:
    if inquiry.withheld:
        yield Issue("PROBE_WITHHELD", Severity.INFO, subject, f"Not probed: {_some(inquiry.withheld)}.")


def _some(reasons: list[str]) -> str:
    distinct = list(dict.fromkeys(reasons))
    more = [f"{len(distinct) - _MAX_NAMED} more"] if distinct[_MAX_NAMED:] else []
    return "; ".join([*distinct[:_MAX_NAMED], *more])
