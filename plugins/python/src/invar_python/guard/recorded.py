"""Checking a contract again, from the calls that the project's tests make.

Starting the tests costs more than most checks do. So it is done only for a check that lacked inputs: one that is
unchecked, rests on examples alone, or left lines unreached. `--deep` does it for every contract that was not proved.
"""

from functools import partial

from attrs import evolve

from invar_core import Basis, Check, Outcome, Report
from invar_python.contracts.requests import LINES_UNREACHED
from invar_python.guard.contracts import contract_task
from invar_python.guard.runner import TaskRunner
from invar_python.guard.summary import CONTRACTS
from invar_python.tasks import GuardRun, Task

_TESTS, _AGAIN = "tests", "contracts with the tests' calls"


def check_with_recorded_calls(run: GuardRun, runner: TaskRunner, tasks: list[Task], *, wants_inputs: bool) -> GuardRun:
    """Replaces the runner's verdicts where the calls gave one. The new run's searches of those start from them too."""
    checks = {check.subject: check for report in runner.reports[CONTRACTS] for check in report.checks}
    lacking = {task.name for task in tasks if task.name in checks and _lacked_inputs(checks[task.name], run)}
    if not lacking:
        return run
    from invar_python.suite import Suite

    functions = {
        subject: (file, function)
        for file in run.project.selected
        for function in file.functions
        if (subject := f"{file.path}::{function.name}") in lacking and not function.is_class
    }
    recordings = Suite(run, partial(runner.execute, _TESTS)).recordings(functions, is_thorough=run.deep)
    # A test may pass junk on purpose, so a call that raised is no valid input.
    again = evolve(run, recorded={subject: found.calls for subject, found in recordings.items() if found.calls})
    planned = [contract_task(again, *functions[subject], wants_inputs=wants_inputs) for subject in again.recorded]
    runner.add(_AGAIN, planned, wants_data=CONTRACTS in runner.data)
    runner.finish()
    reports = [report for report in runner.reports.pop(_AGAIN) if _is_decided(report)]
    decided = {check.subject for report in reports for check in report.checks}
    kept = (report for report in runner.reports[CONTRACTS] if decided.isdisjoint(c.subject for c in report.checks))
    runner.reports[CONTRACTS] = [*kept, *reports]
    for subject, inputs in runner.data.pop(_AGAIN, {}).items():
        if subject in decided:
            runner.data[CONTRACTS][subject] = inputs
    return evolve(run, recorded={subject: again.recorded[subject] for subject in decided})


def _lacked_inputs(check: Check, run: GuardRun) -> bool:
    if check.outcome != Outcome.HELD:
        return check.outcome == Outcome.UNCHECKED
    return check.basis != Basis.PROVED and (
        run.deep or check.basis == Basis.EXAMPLES or LINES_UNREACHED in check.detail
    )


def _is_decided(report: Report) -> bool:
    return any(check.outcome in (Outcome.HELD, Outcome.VIOLATED) for check in report.checks)
