"""`invar guard --proofs`: the contracts in the listed folders must be proved. Sampling is not enough there."""

from collections.abc import Iterator

from attrs import frozen

from invar_core import Basis, Check, Context, Outcome, Report, SettingsTable, hookimpl
from invar_python import Audit, AuditRun

NAME = "proofs"


@frozen(kw_only=True)
class ProofSettings:
    folders: tuple[str, ...] = ("money",)
    always: bool = False


def audit_proofs(audit: AuditRun) -> Report:
    if not audit.runs_code:
        return Report(checks=(Check("project", NAME, Outcome.SKIPPED, detail="no contract was verified"),))
    settings = audit.run.project.context.settings(NAME, ProofSettings)
    folders = tuple(f"{folder.strip('/')}/" for folder in settings.folders)
    held = (check for check in audit.verdicts.checks if check.kind == "contract" and check.outcome == Outcome.HELD)
    return Report(checks=tuple(_judged(check) for check in held if check.subject.startswith(folders)))


def _judged(contract: Check) -> Check:
    if contract.basis == Basis.PROVED:
        return Check(contract.subject, NAME, Outcome.HELD, Basis.PROVED)
    advice = "its contract is not proved. Use whole numbers and no library in it"
    return Check(contract.subject, NAME, Outcome.VIOLATED, detail=advice)


def is_enabled(context: Context) -> bool:
    return context.settings(NAME, ProofSettings).always


@hookimpl
def invar_audits() -> Iterator[Audit]:
    summary = "Also require a proof of each contract that handles money."
    yield Audit(name=NAME, summary=summary, run=audit_proofs, is_enabled=is_enabled)


@hookimpl
def invar_settings() -> Iterator[SettingsTable]:
    yield SettingsTable(name=NAME, model=ProofSettings, stricter={"folders": "superset", "always": "higher"})
