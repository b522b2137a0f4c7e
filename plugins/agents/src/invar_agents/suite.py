"""Finding and running a project's agent tests in workers."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from operator import itemgetter
from typing import Any

from attrs import define, field

from invar_agents.discovery import FoundTest, candidate_files, other_files, selector
from invar_agents.jobs import IMPORT_SECONDS, RUNNING, ImportJob, RunJob
from invar_agents.masking import TraceMasker
from invar_agents.options import Options
from invar_agents.protection import prepare_protections
from invar_agents.records import Problem, Run
from invar_agents.running import MAX_PAUSE, RETRY_PAUSES
from invar_agents.settings import AgentSettings
from invar_agents.spending.budget import Budget, WithinBudget
from invar_agents.uncollected import MISNAMED_FILE, origin, written_tests
from invar_core import (
    Check,
    Context,
    Executor,
    InvarError,
    Job,
    JobEnd,
    JobResult,
    Outcome,
    describe_exception,
    from_plain,
    to_plain,
)

KIND = "agent"
_GRACE_SECONDS = 3.0
_WATCHER_SECONDS = 120.0
_PRELOAD = ("invar_agents.jobs",)


@define
class Suite:
    """`found` is every test under the path, and `tests` those to run. `not_run` explains files and tests left out."""

    context: Context
    options: Options
    found: list[FoundTest] = field(factory=list)
    tests: list[FoundTest] = field(factory=list)
    not_run: list[Check] = field(factory=list)
    runs: dict[str, list[Run]] = field(factory=dict)
    protections: list[dict[str, Any]] = field(factory=list)
    budget: Budget = field(init=False)

    def __attrs_post_init__(self) -> None:
        # A replay has the recorded costs, and spends nothing.
        self.budget = Budget.of(AgentSettings() if self.options.mode == "replay" else self.options.settings)

    def collect(self, executor: Executor) -> None:
        selects = selector(self.options.filter)
        files = candidate_files(self.options.path)
        try:
            self.protections = prepare_protections(self.context, self.options.mode) if files else []
        except Exception as failure:
            self.cannot_watch(failure)
            return
        for path in files:
            executor.submit(_job("collect", IMPORT_SECONDS, self._import_job(self.context.relative(path))))
        results = [(from_plain(result.job.payload, ImportJob).file, result) for result in executor.results()]
        for file, result in sorted(results, key=itemgetter(0)):
            value = result.value or {"error": TraceMasker().text(result.error)}
            self.found += [from_plain(test, FoundTest) for test in value.get("tests", ())]
            if "skip" in value:
                self.not_run.append(Check(file, KIND, Outcome.SKIPPED, detail=value["skip"]))
            elif error := value.get("error"):
                hint = ". Change `invarium` to `invar_agents` in its imports" if "named 'invarium'" in error else ""
                self.not_run.append(Check(file, KIND, Outcome.UNCHECKED, detail=f"it cannot be loaded: {error}{hint}"))
        only = self.options.only
        for test in filter(selects, [*self.found, *self._in_other_files()]):
            is_named = f"{test.name}::".startswith((f"{only}::", f"{only}[")) or only.startswith(f"{test.name}[")
            if only and not is_named:
                continue
            if test.skip or test.obstacle:
                outcome = Outcome.SKIPPED if test.skip else Outcome.UNCHECKED
                self.not_run.append(Check(test.id, KIND, outcome, detail=test.skip or test.obstacle))
            else:
                self.tests.append(test)

    def perform(
        self,
        executor: Executor,
        first_runs: Callable[[FoundTest], int],
        more_runs: Callable[[FoundTest, list[Run]], Mapping[str, int]],
        watchers: Iterable[dict[str, Any]],
        meanwhile: Callable[[], None],
    ) -> None:
        """Fill `runs`, which keeps what has finished if this is interrupted.

        `more_runs` is asked when all of a test's runs are in, and gives the runs to add, by the id of any test.
        `meanwhile` is called while the last runs are under way, when it can keep no worker waiting.
        """
        tests = {test.id: test for test in self.tests}
        watchers = list(watchers)
        executor = WithinBudget(executor, self.budget, self.options.settings.jobs)
        ordered: Counter[str] = Counter()

        def order(test: FoundTest, count: int) -> None:
            ordered[test.id] += count
            job = self.job_for(test, watchers)
            for _ in range(count):
                executor.submit(job)

        for test in self.tests:
            self.runs[test.id] = []
            order(test, first_runs(test))
        for done, result in enumerate(executor.results(), 1):
            request = from_plain(result.job.payload, RunJob)
            test = tests[f"{request.module.file}::{request.name}"]
            runs = self.runs[test.id]
            runs.append(run_from(result))
            # Only once all are in: failures may finish sooner than passes, and would be counted first.
            if len(runs) == ordered[test.id]:
                for test_id, count in more_runs(test, runs).items():
                    order(tests[test_id], count)
            self.context.progress(done, ordered.total(), test.name)
            if 0 < ordered.total() - done < self.options.settings.jobs:
                meanwhile()

    def job_for(self, test: FoundTest, watchers: list[dict[str, Any]]) -> Job:
        """One run of the test. `run_from` reads its result."""
        is_quick = all(watcher["name"] in ("unverified", "prices") for watcher in watchers)
        grace = _GRACE_SECONDS if is_quick else _WATCHER_SECONDS
        limit = float(test.timeout or self.options.settings.timeout)
        request = RunJob(self._import_job(test.file), test.name, limit, grace, watchers, self.options.mode)
        return _job("perform", IMPORT_SECONDS + (len(RETRY_PAUSES) + 1) * (limit + grace + MAX_PAUSE), request)

    def cannot_watch(self, error: Exception) -> None:
        if isinstance(error, InvarError) and error.code in ("bad_settings", "interrupted"):
            raise error
        cause = TraceMasker().text(str(error) if isinstance(error, InvarError) else describe_exception(error))
        detail = f"no test ran, because a check of its runs could not start: {cause}"
        self.not_run.append(Check(self.context.relative(self.options.path), KIND, Outcome.UNCHECKED, detail=detail))

    def labels(self) -> dict[str, str]:
        """Each test's name, with its file where another test has the same one."""
        names = Counter(test.name for test in self.found)
        return {test.id: test.name if names[test.name] == 1 else test.id for test in self.found}

    def _in_other_files(self) -> list[FoundTest]:
        """The tests in files that are not collected, except those that a test file imports or inherits."""
        collected = {test.origin for test in self.found}
        return [
            FoundTest(file=self.context.relative(file), name=name, obstacle=MISNAMED_FILE)
            for file in other_files(self.options.path)
            for name in written_tests(file)
            if origin(file, name) not in collected
        ]

    def _import_job(self, file: str) -> ImportJob:
        root = self.context.root
        import_paths = tuple(map(str, (self.context.base, root, root / "src")))
        return ImportJob(file, str(root), import_paths, self.protections)


def _job(function: str, seconds: float, request: ImportJob | RunJob) -> Job:
    run = f"invar_agents.jobs:{function}"
    return Job(run=run, payload=to_plain(request), timeout=seconds, group=KIND, preload=_PRELOAD, leaves_data=True)


def run_from(result: JobResult) -> Run:
    if result.end == JobEnd.DONE:
        return Run.from_dict(result.value)
    cause = TraceMasker().text(result.error)
    if result.note != RUNNING or result.end == JobEnd.RAISED:
        return Run(outcome="unchecked", gaps=(f"The test could not be run: {cause}",))
    if result.end == JobEnd.TIMED_OUT:
        timeout = from_plain(result.job.payload, RunJob).timeout
        problem = Problem(f"The run did not finish in {timeout:g} s.", "timeout")
    else:
        problem = Problem(f"The run did not finish: {cause}.", "runtime_error")
    return Run(outcome="failed", problems=(problem,), seconds=result.seconds)
