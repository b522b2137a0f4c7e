"""Advice that would lead into a failure under `--base` says that a person must accept the step."""

import re
from collections.abc import Iterable

from attrs import evolve

from invar_core.descriptors import Comparer
from invar_core.report import Issue, Report
from invar_core.vocabulary import Outcome

_OPENING = "Under --base, a person must accept"


def with_caveats(report: Report, comparers: Iterable[Comparer]) -> Report:
    """The comparers know which steps they report, so advice from any plugin is covered."""
    steps = [pair for comparer in comparers for pair in comparer.caveats.items()]

    def completed(advice: str) -> str:
        named = dict.fromkeys(step for pattern, step in steps if re.search(pattern, advice))
        if not named or _OPENING in advice:
            return advice
        return f"{advice.rstrip('.')}. {_OPENING} {', or '.join(named)}{'.' * advice.endswith('.')}"

    def advised(issue: Issue) -> Issue:
        remediations = (evolve(step, description=completed(step.description)) for step in issue.remediations)
        return evolve(issue, remediations=tuple(remediations))

    if not (report.issues or report.summary.unchecked):
        return report
    checks = (
        evolve(check, detail=completed(check.detail)) if check.outcome == Outcome.UNCHECKED else check
        for check in report.checks
    )
    return evolve(report, checks=tuple(checks), issues=tuple(map(advised, report.issues)))
