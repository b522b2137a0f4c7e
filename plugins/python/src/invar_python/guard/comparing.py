"""The comparer of Python code. The audit named `weakening` does its work."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from attrs import evolve

from invar_core import Report, resolve
from invar_core.weakening import Base, Weakening
from invar_python.guard.audits import WEAKENING, missing_audit
from invar_python.guard.layers import _execute
from invar_python.guard.runner import TaskRunner
from invar_python.static import scan_project
from invar_python.tasks import AuditRun, GuardRun


def compare(base: Base) -> Iterator[Weakening | Report]:
    if not (isinstance(base.caller, AuditRun) or any(path.endswith(".py") for path in base.commit.blobs)):
        return
    if not (installed := base.context.collect("invar_audits").get(WEAKENING)):
        yield missing_audit(WEAKENING)
        return
    with _audit_run(base) as audit:
        found = resolve(installed.run)(evolve(audit, commit=base.commit))
        yield from [found] if isinstance(found, Report) else found


@contextmanager
def _audit_run(base: Base) -> Iterator[AuditRun]:
    """The guard's own, with its flags and warm workers. For any other command, one with the defaults."""
    if isinstance(base.caller, AuditRun):
        yield base.caller
        return
    run = GuardRun(project=scan_project(base.context, []).project)
    with ExitStack() as cleanup:
        execute = partial(_execute, TaskRunner(run, None, cleanup), WEAKENING)
        yield AuditRun(
            run=run, paths=(), base=base.commit.ref, runs_code=True, verdicts=Report(), inputs={}, execute=execute
        )
