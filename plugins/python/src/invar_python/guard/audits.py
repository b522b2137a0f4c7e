"""Choosing the audits that the guard was asked for, and running them after its verifiers."""

from collections.abc import Iterable

from invar_core import Check, Context, InvarError, Outcome, Report, describe_exception, resolve
from invar_python import uninstalled
from invar_python.hookspecs import Audit
from invar_python.tasks import AuditRun


def wanted_audits(context: Context, flagged: Iterable[str]) -> list[str]:
    """Those that a flag or a setting asks for, by name. One that is not installed is listed too."""
    installed: dict[str, Audit] = context.collect("invar_audits")
    written = context.kernel.settings.tables.get("guard", {})
    absent = (
        name for key, (name, _) in uninstalled.AUDITS_BY_KEY.items() if written.get(key) and name not in installed
    )
    enabled = (name for name, audit in installed.items() if audit.is_enabled and resolve(audit.is_enabled)(context))
    wanted = dict.fromkeys([*flagged, *enabled, *absent])
    return [*(name for name in installed if name in wanted), *(name for name in wanted if name not in installed)]


def run_audit(name: str, audit: AuditRun) -> Report:
    installed = audit.run.project.context.collect("invar_audits")
    if name not in installed:
        return missing_audit(name, dict(uninstalled.AUDITS_BY_KEY.values()).get(name, "Install the one that does"))
    try:
        report = resolve(installed[name].run)(audit)
        if not isinstance(report, Report):
            raise TypeError(f"it gave {report!r}, not a Report")
    except InvarError:
        raise
    except (Exception, SystemExit) as error:
        return _unchecked(name, f"the audit crashed: {describe_exception(error)}")
    return report if report.checks else Report.combine([report, _unchecked(name, "the audit checked nothing")])


def missing_audit(name: str, advice: str) -> Report:
    return _unchecked(name, f"no installed plugin does this. {advice}")


def _unchecked(name: str, detail: str) -> Report:
    return Report(checks=(Check("project", name, Outcome.UNCHECKED, detail=detail),))
