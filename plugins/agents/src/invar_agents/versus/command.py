"""Running both sides in turns."""

import os
from collections.abc import Iterator
from math import ceil
from random import Random

from attrs import define, evolve, field, frozen

from invar_agents.artifacts import page_target, write_page
from invar_agents.commands import RunRequest
from invar_agents.discovery import FoundTest
from invar_agents.records import Run
from invar_agents.running import prepare_watchers
from invar_agents.spending.budget import WithinBudget
from invar_agents.suite import KIND, Suite, run_from
from invar_agents.transcripts import with_transcripts
from invar_agents.versus.reporting import Contest
from invar_agents.versus.sides import Side, label_of, variables_in
from invar_core import Check, Context, InvarError, Job, Outcome, Report, Transcript, UsageError, parameter

_USUAL_PAIRS = 30


@frozen
class VersusRequest(RunRequest):
    a: tuple[str, ...] = parameter("NAME=VALUE: an environment variable for side A.", default=(), flags=("--a",))
    b: tuple[str, ...] = parameter("NAME=VALUE: an environment variable for side B.", default=(), flags=("--b",))
    assume_read: bool = parameter("Trust that the agent reads the variables.", default=False)


def versus(request: VersusRequest, context: Context) -> Report:
    html, options = page_target(context, request.html), request.options(context)
    a, b = variables_in(request.a, "--a"), variables_in(request.b, "--b")
    varied = {name for name in a | b if a.get(name, os.environ.get(name)) != b.get(name, os.environ.get(name))}
    if not varied:
        raise UsageError("The two sides are the same.", "Give what differs, as in --a MODEL=gpt-4o --b MODEL=o3.")
    # A pool for each side, since one that had to switch between them would import the agent anew for every run.
    with context.executor(options.settings.jobs) as first, context.executor(options.settings.jobs) as second:
        sides = Side("A", a, first), Side("B", b, second)
        race = _Race(sides, (Suite(context, options), Suite(context, options)), request, varied)
        try:
            race.run()
        except (KeyboardInterrupt, InvarError):
            if race.runs and (summary := race.contest().summary()):
                context.warn(f"Before the interruption: {summary}")
            raise
    report = race.report()
    if html:
        write_page(context, "html", html, evolve(report, transcripts=tuple(race.transcripts())))
    return report


@define
class _Race:
    """The first suite holds the budget for both. `runs` has each test's runs on both sides, in the order of pairs."""

    sides: tuple[Side, Side]
    suites: tuple[Suite, Suite]
    request: VersusRequest
    varied: set[str]
    runs: dict[str, tuple[list[Run], list[Run]]] = field(factory=dict)
    _tests_by_job: dict[Job, str] = field(factory=dict)

    def run(self) -> None:
        suite, context = self.suites[0], self.suites[0].context
        if not (tests := self._collect()):
            return
        try:
            watchers = prepare_watchers(context)
        except Exception as error:
            suite.cannot_watch(error)
            return
        plan, jobs = self._plan(tests), suite.options.settings.jobs
        context.warn(f"Running {len(tests)} agent test(s) on both sides: {2 * len(plan)} runs.")
        self.runs = {test.id: ([], []) for test in tests}
        for done, (batch, index) in enumerate(_turns(plan, jobs), 1):
            executor = WithinBudget(self.sides[index], suite.budget, jobs)
            for test in batch:
                self._tests_by_job[job := self.suites[index].job_for(test, watchers)] = test.id
                executor.submit(job)
            for result in executor.results():
                self.runs[self._tests_by_job[result.job]][index].append(run_from(result))
            context.progress(done, 2 * ceil(len(plan) / jobs), batch[-1].name)

    def contest(self) -> Contest:
        labels = self.suites[0].labels()
        return Contest(
            sides=(label_of(self.sides[0].variables), label_of(self.sides[1].variables)),
            pairs={test: list(zip(*runs, strict=False)) for test, runs in self.runs.items()},
            names=labels,
            unread=() if self.request.assume_read else self._unread(),
            unaffected=[labels[test] for test in self._unaffected()],
        )

    def report(self) -> Report:
        suite = self.suites[0]
        gaps = list(dict.fromkeys(check for suite in self.suites for check in suite.not_run))
        if not self.runs and not any(check.outcome == Outcome.UNCHECKED for check in gaps):
            place = suite.context.relative(suite.options.path)
            gaps.append(Check(place, KIND, Outcome.UNCHECKED, detail="no agent test was found to run"))
        rest = Report(checks=tuple(gaps), notes=suite.budget.notes())
        return Report.combine([self.contest().report(), rest]) if self.runs else rest

    def transcripts(self) -> Iterator[Transcript]:
        for index, side in enumerate(self.sides):
            runs = {test: both[index] for test, both in self.runs.items()}
            for shown in with_transcripts(Report(), runs).transcripts:
                yield evolve(shown, title=f"{side.name}: {shown.title}")

    def _collect(self) -> list[FoundTest]:
        """The tests that both sides have."""
        for side, suite in zip(self.sides, self.suites, strict=True):
            suite.collect(side)
            suite.not_run = [
                evolve(check, detail=f"on side {side.name}, {check.detail}") if "::" not in check.subject else check
                for check in suite.not_run
            ]
        ids = [{test.id for test in suite.tests} for suite in self.suites]
        for test in sorted(ids[0] ^ ids[1]):
            self.suites[0].not_run.append(Check(test, KIND, Outcome.UNCHECKED, detail="only one side can run it"))
        return [test for test in self.suites[0].tests if test.id in ids[1]]

    def _plan(self, tests: list[FoundTest]) -> list[FoundTest]:
        """A test for each pair of runs. The rounds are shuffled, so that a budget cuts the suite evenly."""
        usual, floor = self.suites[0].options.settings.runs or 1, ceil(_USUAL_PAIRS / len(tests))
        counts = {test.id: self.request.runs or max(test.runs or usual, floor) for test in tests}
        shuffled = Random(0).sample(tests, len(tests))
        return [test for turn in range(max(counts.values())) for test in shuffled if counts[test.id] > turn]

    def _unread(self) -> list[str]:
        read = {name for side in self.sides for names in side.read.values() for name in names}
        return sorted(self.varied - read)

    def _unaffected(self) -> list[str]:
        """The tests whose runs read none of the variables. Any test may use what was read on import."""
        readers = {
            self._tests_by_job.get(job)
            for side in self.sides
            for job, names in side.read.items()
            if names & self.varied
        }
        return [] if None in readers or not readers else [test for test in self.runs if test not in readers]


def _turns(plan: list[FoundTest], size: int) -> Iterator[tuple[list[FoundTest], int]]:
    """Batches, each for one side and then the other, so that a slow minute at the provider falls on both.

    A coin picks who starts: the second may find the provider's cache warm.
    """
    coin = Random()
    for start in range(0, len(plan), size):
        for index in coin.sample((0, 1), 2):
            yield plan[start : start + size], index
