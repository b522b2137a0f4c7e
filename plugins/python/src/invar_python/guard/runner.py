"""Running verifiers' tasks: from the cache where that is safe, and in workers otherwise."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from attrs import evolve

from invar_core import (
    Check,
    Executor,
    Job,
    JobEnd,
    JobResult,
    Location,
    Outcome,
    Report,
    code_fingerprint,
    digest,
    environment_fingerprint,
)
from invar_python.guard.inputs import Inputs, State, is_outside
from invar_python.notes import IMPORTING, is_findings
from invar_python.static.project import SourceFile
from invar_python.tasks import GuardRun, Task

if TYPE_CHECKING:
    from invar_python.guard.reuse import Footprint, Footprints

_FOUNDATIONS = ("invar_core", "invar_python", "invar_runtime")
# A task's data can be bulky, and most runs do not want it, so it has a cache slot of its own.
_DATA = " data"
_IMPORTS, _IMPORT_JOB = "import checks", "invar_python.confinement.loading:check_import"
_LINE = re.compile(r'"line": \d+')


class _Entry(TypedDict):
    """A cached result. `data` is the key of its data. The last three are for a task that is `about` some code."""

    report: dict[str, Any]
    inputs: dict[str, Any]
    data: str
    closure: str
    imports: str
    footprint: "Footprint | None"


class _Hit(NamedTuple):
    """A result that still stands, if the `edited` files can be imported."""

    layer: str
    task: Task
    key: str
    entry: _Entry
    report: Report
    data: Any
    edited: list[str]


class TaskRunner:
    """Reports are kept by layer. No worker starts unless some task misses the cache.

    `outcomes` has each unit's report, with what it rested on if that is known.
    """

    def __init__(self, run: GuardRun, workers: int | None, cleanup: ExitStack) -> None:
        self._run, self._project, self._context = run, run.project, run.project.context
        self._cache = self._context.cache("guard", enabled=run.use_cache)
        self._workers = workers
        self._cleanup = cleanup
        self._executor: Executor | None = None
        self._running: dict[Job, tuple[str, Task, str]] = {}
        self._state = State(self._context.root, {path: file.digest for path, file in run.project.files.items()})
        # The C library reads the time zone unseen.
        self._surroundings = digest(environment_fingerprint(), repr(run.project.settings), os.environ.get("TZ", ""))
        self._provisional: list[_Hit] = []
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
            if not (hit := self._look_up(layer, task, key)):
                self._submit(task.job, layer, task, key)
            elif hit.edited:
                self._provisional.append(hit)
            else:
                self._accept(hit)

    def finish(self) -> None:
        """Any edit can make a module fail to import, so a result outlives one only once that has been tried."""
        hits, self._provisional = self._provisional, []
        self.add(_IMPORTS, map(self._import_check, sorted({path for hit in hits for path in hit.edited})))
        self._collect()
        importable = {check.subject for report in self.reports.pop(_IMPORTS) for check in report.checks}
        for hit in hits:
            if importable.issuperset(hit.edited):
                self._accept(hit)
                self._store(hit.layer, hit.task, hit.key, hit.entry)
            else:
                self._submit(hit.task.job, hit.layer, hit.task, hit.key)
        self._collect()

    def _collect(self) -> None:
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
                inputs = Inputs.of(result.value)
                if result.value.get("are_inputs_named", True):
                    self.outcomes[unit] = outcome, inputs
                if layer in self.data:
                    self.data[layer][task.name] = result.value.get("data")
                is_local = not (result.is_foreign or _read_remote_state(result, inputs))
                if self._cache.folder and result.value["repeatable"] and is_local:
                    self._store(layer, task, key, self._entry(layer, task, outcome, result.value))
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
        payload = _LINE.sub("", json.dumps(task.job.payload)) if task.about else json.dumps(task.job.payload)
        return digest(self._surroundings, self._code[task.job.run], task.key, payload)

    def _look_up(self, layer: str, task: Task, key: str) -> _Hit | None:
        slot = unit_of(layer, task)
        entry: _Entry | None = self._cache.get(slot, key)
        if not entry or (edited := self._state.edited_since(entry["inputs"])) is None:
            return None
        report = Report.from_dict(entry["report"])
        if task.about and (edited or entry["closure"] != self._project.closure_digest(self._file_of(task.about))):
            if not entry["footprint"] or entry["imports"] != self._project.imports_digest(self._file_of(task.about)):
                return None
            if not (carried := self._footprints.carried_over(task, report, entry["footprint"], edited)):
                return None
            report, entry["footprint"] = carried
            entry["report"] = report.to_dict()
        elif edited:
            return None
        data = None
        if layer in self.data and entry["data"] and (data := self._cache.get(slot + _DATA, entry["data"])) is None:
            return None
        return _Hit(layer, task, key, entry, report, data, edited)

    def _accept(self, hit: _Hit) -> None:
        checks = tuple(evolve(check, cached=True) for check in hit.report.checks)
        self.reports[hit.layer].append(evolve(hit.report, checks=checks))
        self.outcomes[unit_of(hit.layer, hit.task)] = hit.report, Inputs.of(hit.entry["inputs"])
        if hit.layer in self.data:
            self.data[hit.layer][hit.task.name] = hit.data

    def _import_check(self, path: str) -> Task:
        file = self._project.files[path]
        job = Job(run=_IMPORT_JOB, payload=self._run.module_address(file), group=path)
        return Task(name=path, key=self._project.closure_digest(file), kind="import", subjects=(), job=job)

    def _entry(self, layer: str, task: Task, report: Report, findings: dict[str, Any]) -> _Entry:
        """Its data is stored at once."""
        entry = _Entry(report=report.to_dict(), inputs=findings, data="", closure="", imports="", footprint=None)
        if (data := findings.get("data")) is not None:
            entry["data"] = os.urandom(8).hex()
            self._cache.put(unit_of(layer, task) + _DATA, entry["data"], data)
        if task.about and (used := findings.get("used")) and task.about.file in used:
            unwatched = findings["preloaded"] and self._project.with_importers(findings["preloaded"])
            entry["footprint"] = None if task.about.file in unwatched else self._footprints.of(task, report, used)
        return entry

    def _store(self, layer: str, task: Task, key: str, entry: _Entry) -> None:
        if self._state.is_settled(inputs := Inputs.of(entry["inputs"])):
            entry["inputs"] = self._state.snapshot(inputs)
            if task.about:
                entry["closure"] = self._project.closure_digest(file := self._file_of(task.about))
                entry["imports"] = self._project.imports_digest(file)
            self._cache.put(unit_of(layer, task), key, entry)

    def _file_of(self, place: Location) -> SourceFile:
        return self._project.files[place.file]

    @cached_property
    def _footprints(self) -> "Footprints":
        from invar_python.guard.reuse import Footprints

        return Footprints(self._project)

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
