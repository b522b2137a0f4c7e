"""Makes a remediation, without importing the result model when rules are only listed."""

from typing import TYPE_CHECKING, Any

from attrs import evolve

if TYPE_CHECKING:
    from invar_core import Remediation, Report


def remedy(action: str, description: str, /, **params: Any) -> "Remediation":
    """A parameter that is None is left out."""
    from invar_core import Remediation

    return Remediation(action, description, {name: value for name, value in params.items() if value is not None})


def with_repairs_shown(report: "Report") -> "Report":
    """Most formats print no parameters, so each corrected query also ends the first description that offers it."""
    seen: set[str] = set()

    def shown(step: "Remediation") -> "Remediation":
        if not isinstance(sql := step.params.get("sql"), str) or sql in seen:
            return step
        seen.add(sql)
        return evolve(step, description=f"{step.description} The corrected query:\n{sql}")

    issues = (evolve(issue, remediations=tuple(map(shown, issue.remediations))) for issue in report.issues)
    return evolve(report, issues=tuple(issues))
