"""Running the guard's layers: the rules, the verifiers and the audits; or one shard's share of them."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

from attrs import evolve

from invar_core import Check, Division, InvarError, Outcome, Report, Verifier, describe_exception, digest, resolve
from invar_python.guard.audits import run_audit, wanted_audits
from invar_python.guard.contracts import plan_contracts, skip_contracts
from invar_python.guard.recorded import check_with_recorded_calls
from invar_python.guard.request import GuardRequest
from invar_python.guard.runner import TaskRunner, unit_of
from invar_python.guard.summary import CONTRACTS, RULES
from invar_python.static import check_rules
from invar_python.static.scanning.scan import Scan
from invar_python.tasks import AuditRun, GuardRun, Task

PART = "code"


class Layers:
    """The shard that `has_rules` also does all else that is about the whole project."""

    def __init__(self, request: GuardRequest, scan: Scan, run: GuardRun) -> None:
        self._request, self._scan, self._run = request, scan, run
        self.audits = wanted_audits(run.project.context, request.audits)
        self._wants_inputs = bool(self.audits)
        self._plans = dict(self._planned())
        self.division = self._divided()
        self.has_rules = RULES in self.division.own
        self.seconds: dict[str, float] = {}

    def tasks(self) -> list[tuple[str, Task]]:
        """Those of every shard, each with its layer."""
        return [(layer, task) for layer, plan in self._plans.items() for task in plan if isinstance(task, Task)]

    def run(self, paths: tuple[str, ...]) -> dict[str, Report]:
        plans = {
            layer: [planned for planned in plan if self._is_own(layer, planned)] for layer, plan in self._plans.items()
        }
        contracts = plans.pop(CONTRACTS)
        with ExitStack() as cleanup:
            runner = TaskRunner(self._run, self._request.jobs, cleanup)
            # Lone jobs are the longest. Contracts come next, since their workers need the engines.
            for layer, plan in plans.items():
                runner.add(layer, (planned for planned in plan if _is_lone(planned)))
            runner.add(CONTRACTS, contracts, wants_data=self._wants_inputs)
            for layer, plan in plans.items():
                runner.add(layer, (planned for planned in plan if not _is_lone(planned)))
            started = time.monotonic()
            rules = check_rules(self._scan, category=self._request.category) if self.has_rules else Report()
            rule_seconds = {RULES: round(time.monotonic() - started, 3)} if self.has_rules else {}
            runner.finish()
            tasks = [planned for planned in contracts if isinstance(planned, Task)]
            self._run = check_with_recorded_calls(self._run, runner, tasks, wants_inputs=self._wants_inputs)
            self.seconds = runner.seconds | rule_seconds if runner.seconds and self._run.use_cache else {}
            layers = {RULES: rules, **{name: Report.combine(reports) for name, reports in runner.reports.items()}}
            if self.has_rules and (self.audits or self._request.base is not None):
                layers |= self._audited(runner, paths, Report.combine(layers.values()))
        return layers

    def _audited(self, runner: TaskRunner, paths: tuple[str, ...], verdicts: Report) -> Iterator[tuple[str, Report]]:
        context, ref = self._run.project.context, self._request.base
        audit_run = partial(
            AuditRun,
            run=self._run,
            paths=paths,
            base=ref,
            runs_code=not self._request.skipped_by,
            verdicts=verdicts,
            is_strict=self._request.strict,
            inputs={subject: inputs for subject, inputs in runner.data.get(CONTRACTS, {}).items() if inputs},
        )
        if ref is not None:  # the host compares every part, and comes back to `comparing` for the code
            from invar_core.git import Commit
            from invar_core.weakening import KIND, compare_with_base

            caller, subject = audit_run(execute=partial(execute_here, runner, KIND)), ", ".join(paths) or "project"
            compared = compare_with_base(context, Commit(context.root, ref), caller=caller, subject=subject)
            for kind in dict.fromkeys([KIND, *(check.kind for check in compared.checks)]):
                checks = tuple(check for check in compared.checks if check.kind == kind)
                yield kind, evolve(compared if kind == KIND else Report(), checks=checks)
        for name in self.audits:
            yield name, run_audit(name, audit_run(execute=partial(runner.execute, name)))

    def _planned(self) -> Iterator[tuple[str, list[Task | Report]]]:
        if flag := self._request.skipped_by:
            yield CONTRACTS, list(skip_contracts(self._run, f"{flag} runs no code"))
            return
        yield CONTRACTS, list(plan_contracts(self._run, wants_inputs=self._wants_inputs))
        context = self._run.project.context
        verifiers = {
            name: verifier
            for name, verifier in context.collect("invar_verifiers").items()
            if verifier.domain == "python"
        }
        for name in sorted(set(self._run.project.settings.skip_verifiers) - verifiers.keys()):
            context.warn(f"skip_verifiers names {name!r}, but the verifiers are: {', '.join(verifiers) or 'none'}.")
        for name, verifier in verifiers.items():
            yield name, list(_plan(verifier, self._run))

    def _divided(self) -> Division:
        project = self._run.project
        tasks = {unit_of(layer, task): task for layer, task in self.tasks()}
        if not project.context.shard:
            return Division(project.context, PART, tasks, [RULES])
        if self._wants_inputs:
            project.context.warn(f"--{self.audits[0]} needs every verdict, so the first shard does all the work.")
        pinned = [unit for unit, task in tasks.items() if self._wants_inputs or _is_lone(task)]
        options = evolve(self._request, path=(), shard=None, jobs=None, no_cache=False)
        files = (f"{path} {file.digest}" for path, file in sorted(project.files.items()))
        return Division(
            project.context, PART, tasks, [RULES, *pinned], digest(repr((options, project.settings)), *files)
        )

    def _is_own(self, layer: str, planned: Task | Report) -> bool:
        return unit_of(layer, planned) in self.division.own if isinstance(planned, Task) else self.has_rules


def execute_here(runner: TaskRunner, layer: str, planned: Iterable[Task | Report]) -> tuple[Report, dict[str, Any]]:
    """For jobs that read git's history, which a remote worker does not have."""
    local = (
        evolve(task, job=evolve(task.job, stays_here=True)) if isinstance(task, Task) else task for task in planned
    )
    return runner.execute(layer, local)


def _plan(verifier: Verifier, run: GuardRun) -> Iterator[Task | Report]:
    if verifier.name in run.project.settings.skip_verifiers:
        yield Report(checks=(Check(verifier.name, "verifier", Outcome.SKIPPED, detail="it is in skip_verifiers"),))
        return
    try:
        yield from resolve(verifier.plan)(run)
    except InvarError:
        raise
    except Exception as error:
        detail = f"the verifier crashed: {describe_exception(error)}"
        yield Report(checks=(Check(verifier.name, "verifier", Outcome.UNCHECKED, detail=detail),))


def _is_lone(planned: Task | Report) -> bool:
    return isinstance(planned, Task) and not planned.job.group
