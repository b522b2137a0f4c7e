"""The comparer of Python code. The audits that compare do its work."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from attrs import evolve

from invar_core import Report, resolve
from invar_core.weakening import KIND, Base, Weakening
from invar_python import uninstalled
from invar_python.guard.audits import missing_audit
from invar_python.guard.layers import execute_here
from invar_python.guard.runner import TaskRunner
from invar_python.static import scan_project
from invar_python.tasks import AuditRun, GuardRun


def compare(base: Base) -> Iterator[Weakening | Report]:
    if not (isinstance(base.caller, AuditRun) or any(path.endswith(".py") for path in base.commit.blobs)):
        return
    audits = [audit for audit in base.context.collect("invar_audits").values() if audit.compares]
    # Another audit that compares need not cover the contracts.
    if KIND not in (audit.name for audit in audits):
        yield missing_audit(KIND, uninstalled.NO_COMPARING_AUDIT)
    if not audits:
        return
    with _audit_run(base) as run:
        for audit in audits:
            found = resolve(audit.run)(evolve(run, commit=base.commit))
            yield from [found] if isinstance(found, Report) else found


@contextmanager
def _audit_run(base: Base) -> Iterator[AuditRun]:
    """The guard's own, with its flags and warm workers. For any other command, one with the defaults."""
    if isinstance(base.caller, AuditRun):
        yield base.caller
        return
    run = GuardRun(project=scan_project(base.context, []).project)
    with ExitStack() as cleanup:
        execute = partial(execute_here, TaskRunner(run, None, cleanup), KIND)
        yield AuditRun(
            run=run, paths=(), base=base.commit.ref, runs_code=True, verdicts=Report(), inputs={}, execute=execute
        )
