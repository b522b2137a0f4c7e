"""Running the audits that the guard was asked for, after its verifiers."""

from invar_core import Check, InvarError, Outcome, Report, describe_exception, resolve
from invar_python.tasks import AuditRun

WEAKENING, MUTATION, COVERAGE = "weakening", "mutation", "coverage"


def run_audit(name: str, audit: AuditRun) -> Report:
    context = audit.run.project.context
    if name == WEAKENING:  # the host compares every part, and comes back to `comparing` for the code
        from invar_core.git import Commit
        from invar_core.weakening import compare_with_base

        commit = Commit(context.root, "HEAD" if audit.base is None else audit.base)
        return compare_with_base(context, commit, caller=audit, subject=", ".join(audit.paths) or "project")
    installed = context.collect("invar_audits")
    if name not in installed:
        return missing_audit(name)
    try:
        report: Report = resolve(installed[name].run)(audit)
    except InvarError:
        raise
    except Exception as error:
        return _unchecked(name, f"the audit crashed: {describe_exception(error)}")
    return report if report.checks else Report.combine([report, _unchecked(name, "the audit checked nothing")])


def missing_audit(name: str) -> Report:
    return _unchecked(name, "no installed plugin does this. Install invar-verify-strength")


def _unchecked(name: str, detail: str) -> Report:
    return Report(checks=(Check("project", name, Outcome.UNCHECKED, detail=detail),))
