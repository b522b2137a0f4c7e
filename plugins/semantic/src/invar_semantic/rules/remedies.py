"""Makes a remediation, without importing the result model when rules are only listed."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from attrs import evolve

if TYPE_CHECKING:
    from invar_core import Remediation, Report
    from invar_semantic.plan.corrections import Corrector
    from invar_semantic.plan.model import Plan

# A query with a thousand faults would otherwise be in its report a thousand times.
MAX_COPIES = 10


def remedy(action: str, description: str, /, **params: Any) -> "Remediation":
    """A parameter that is None is left out."""
    from invar_core import Remediation

    return Remediation(action, description, {name: value for name, value in params.items() if value is not None})


def with_repairs_shown(report: "Report") -> "Report":
    """Most formats print no parameters, so each corrected query also ends the first description that offers it."""
    seen = Counter[str]()

    def shown(step: "Remediation") -> "Remediation":
        if not isinstance(sql := step.params.get("sql"), str):
            return step
        seen[sql] += 1
        if seen[sql] > MAX_COPIES:
            return evolve(step, params={name: value for name, value in step.params.items() if name != "sql"})
        return step if seen[sql] > 1 else evolve(step, description=f"{step.description} The corrected query:\n{sql}")

    issues = (evolve(issue, remediations=tuple(map(shown, issue.remediations))) for issue in report.issues)
    return evolve(report, issues=tuple(issues))


def corrector(plan: "Plan") -> "Corrector":
    from invar_semantic.plan.corrections import Corrector

    return Corrector(plan)
