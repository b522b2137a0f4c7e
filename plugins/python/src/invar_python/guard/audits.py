"""Running the audits that the guard was asked for, after its verifiers."""

from invar_core import Check, InvarError, Outcome, Report, describe_exception, resolve
from invar_python.tasks import AuditRun

WEAKENING, MUTATION, COVERAGE = "weakening", "mutation", "coverage"


def run_audit(name: str, audit: AuditRun) -> Report:
    installed = audit.run.project.context.collect("invar_audits")
    if name not in installed:
        return _unchecked(name, "no installed plugin does this. Install invar-verify-strength")
    try:
        report: Report = resolve(installed[name].run)(audit)
    except InvarError:
        raise
    except Exception as error:
        return _unchecked(name, f"the audit crashed: {describe_exception(error)}")
    return report if report.checks else Report.combine([report, _unchecked(name, "the audit checked nothing")])


def _unchecked(name: str, detail: str) -> Report:
    return Report(checks=(Check("project", name, Outcome.UNCHECKED, detail=detail),))
