"""Running verifiers' tasks: from the cache where that is safe, and in workers otherwise."""

import json
import os
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from attrs import evolve

from invar_core import (
    Check,
    Executor,
    Job,
    JobEnd,
    JobResult,
    Outcome,
    Report,
    code_fingerprint,
    digest,
    environment_fingerprint,
)
from invar_python.guard.inputs import Inputs, State, is_outside
from invar_python.notes import IMPORTING, is_findings
from invar_python.tasks import GuardRun, Task

_FOUNDATIONS = ("invar_core", "invar_python", "invar_runtime")
# A task's data can be bulky, and most runs do not want it, so it has a cache slot of its own.
_DATA = " data"


class TaskRunner:
    """Reports are kept by layer. No worker starts unless some task misses the cache.

    `outcomes` has each unit's report, with what it rested on if that is known.
    """

    def __init__(self, run: GuardRun, workers: int | None, cleanup: ExitStack) -> None:
        self._context = run.project.context
        self._cache = self._context.cache("guard", enabled=run.use_cache)
        self._workers = workers
        self._cleanup = cleanup
        self._executor: Executor | None = None
        self._running: dict[Job, tuple[str, Task, str]] = {}
        self._state = State(self._context.root, {path: file.digest for path, file in run.project.files.items()})
        # The C library reads the time zone unseen.
        self._surroundings = digest(environment_fingerprint(), repr(run.project.settings), os.environ.get("TZ", ""))
        self._code: dict[str, str] = {}
        self.reports: dict[str, list[Report]] = {}
        self.data: dict[str, dict[str, Any]] = {}
        self.outcomes: dict[str, tuple[Report, Inputs | None]] = {}
        self.seconds: dict[str, float] = {}

    def add(self, layer: str, planned: Iterable[Task | Report], *, wants_data: bool = False) -> None:
        reports = self.reports.setdefault(layer, [])
        if wants_data:
            self.data.setdefault(layer, {})
        for task in planned:
            if isinstance(task, Report):
                reports.append(task)
                continue
            key = self._key(task)
            slot = unit_of(layer, task)
            entry = self._current(slot, key)
            bulk = self._current(slot + _DATA, key) if entry and wants_data and entry["has_data"] else {}
            if entry and bulk is not None:
                report = Report.from_dict(entry["report"])
                reports.append(evolve(report, checks=tuple(evolve(check, cached=True) for check in report.checks)))
                self.outcomes[slot] = report, Inputs.of(entry["inputs"])
                if wants_data:
                    self.data[layer][task.name] = bulk.get("data")
            else:
                self._submit(task.job, layer, task, key)

    def finish(self) -> None:
        done = 0
        for result in self._executor.results() if self._executor else ():
            layer, task, key = self._running.pop(result.job)
            unit = unit_of(layer, task)
            self.seconds[unit] = round(self.seconds.get(unit, 0) + result.seconds, 3)
            result = self._unless_misled(result)
            outcome = self._conclude(task, result)
            if isinstance(outcome, Job):
                self._submit(outcome, layer, task, key)
                continue
            self.reports[layer].append(outcome)
            self.outcomes[unit] = outcome, None
            if result.end == JobEnd.DONE and is_findings(result.value):
                data, inputs = result.value.get("data"), Inputs.of(result.value)
                if result.value.get("are_inputs_named", True):
                    self.outcomes[unit] = outcome, inputs
                if layer in self.data:
                    self.data[layer][task.name] = data
                if result.value["repeatable"] and not (result.is_foreign or _read_remote_state(result, inputs)):
                    self._store(unit, key, outcome, inputs, data)
            done += 1
            self._context.progress(done, done + len(self._running), task.name)

    def execute(self, layer: str, planned: Iterable[Task | Report]) -> tuple[Report, dict[str, Any]]:
        """Run tasks to their end, apart from the layers' reports."""
        self.add(layer, planned, wants_data=True)
        self.finish()
        return Report.combine(self.reports.pop(layer)), self.data.pop(layer)

    def has_run_before(self, layer: str, task: Task) -> bool:
        """Whether the cache has a result for this very task, even one whose inputs have changed."""
        return self._cache.get(unit_of(layer, task), self._key(task)) is not None

    def _submit(self, job: Job, layer: str, task: Task, key: str) -> None:
        if self._executor is None:
            self._executor = self._cleanup.enter_context(self._context.executor(self._workers))
        self._running[job] = (layer, task, key)
        self._executor.submit(job)

    def _key(self, task: Task) -> str:
        if task.job.run not in self._code:
            self._code[task.job.run] = code_fingerprint(task.job.run, *_FOUNDATIONS)
        return digest(self._surroundings, self._code[task.job.run], task.key, json.dumps(task.job.payload))

    def _current(self, slot: str, key: str) -> Any:
        entry = self._cache.get(slot, key)
        return entry if entry and self._state.matches(entry["inputs"]) else None

    def _store(self, slot: str, key: str, report: Report, inputs: Inputs, data: Any) -> None:
        if self._state.is_settled(inputs):
            snapshot = self._state.snapshot(inputs)
            self._cache.put(slot, key, {"report": report.to_dict(), "inputs": snapshot, "has_data": data is not None})
            if data is not None:
                self._cache.put(slot + _DATA, key, {"inputs": snapshot, "data": data})

    def _unless_misled(self, result: JobResult) -> JobResult:
        """Findings from a copy of the project do not count if they rest on a file that is otherwise here."""
        if result.files_given is None or not is_findings(result.value):
            return result
        for path in self._state.files_among(Inputs.of(result.value)):
            given = result.files_given.get(path, "")
            if path not in result.job.carries and given != self._state.content(path, is_exact=True):
                cause = "was not sent to the worker" if path not in result.files_given else "changed during the run"
                return evolve(result, end=JobEnd.DIED, value=None, note="", error=f"it reads {path}, which {cause}")
        return result

    def _conclude(self, task: Task, result: JobResult) -> Report | Job:
        if result.end == JobEnd.DONE and not is_findings(result.value):
            result = evolve(result, end=JobEnd.RAISED, error="its job did not return findings(...)")
        outcome: Report | Job | None
        if result.end == JobEnd.DONE:
            outcome = Report.from_dict(result.value["report"])
        else:
            outcome = task.recover(result) if task.recover else None
        if isinstance(outcome, Job):
            return outcome
        report = outcome or Report()
        answered = {check.subject for check in report.checks}
        missing = [
            Check(subject, task.kind, Outcome.UNCHECKED, detail=_why_unchecked(result))
            for subject in task.subjects
            if subject not in answered
        ]
        checks = [*report.checks, *missing]
        share = round(result.seconds / max(len(checks), 1), 3)
        return evolve(report, checks=tuple(evolve(check, seconds=check.seconds or share) for check in checks))


def unit_of(layer: str, task: Task) -> str:
    """The task's name in the cache, and among shards."""
    return f"{layer} {task.name}"


def _read_remote_state(result: JobResult, inputs: Inputs) -> bool:
    return result.files_given is not None and bool(inputs.variables or any(map(is_outside, inputs.read)))


def _why_unchecked(result: JobResult) -> str:
    if result.end == JobEnd.DONE:
        return "the verifier gave no verdict on it"
    if result.note == IMPORTING:
        return f"importing its module failed: {result.error}. Move that work out of the module's top level"
    if result.end == JobEnd.RAISED:
        return f"the verifier crashed: {result.error}. Run with INVAR_DEBUG=1 to see where"
    return f"the check was cut short: {result.error}"
