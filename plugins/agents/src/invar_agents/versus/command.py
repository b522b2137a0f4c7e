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
from invar_agents.versus.sides import NAMES, Sides, label_of, variables_in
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
    with context.executor(2 * options.settings.jobs) as pool:
        sides = Sides((a, b), pool, options.settings.jobs)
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
    """The first suite holds the budget for both. `plan` has a test's id for each pair of runs, with its two jobs."""

    sides: Sides
    suites: tuple[Suite, Suite]
    request: VersusRequest
    varied: set[str]
    plan: list[tuple[str, Job, Job]] = field(factory=list)
    runs: dict[Job, Run] = field(factory=dict)

    def run(self) -> None:
        suite, context = self.suites[0], self.suites[0].context
        if not (tests := self._collect()):
            return
        try:
            watchers = prepare_watchers(context)
        except Exception as error:
            suite.cannot_watch(error)
            return
        executor, coin = WithinBudget(self.sides, suite.budget, suite.options.settings.jobs), Random()
        for test in self._order(tests):
            a, b = (either.job_for(test, watchers) for either in self.suites)
            self.plan.append((test.id, a, b))
            self.sides.side_of |= {a: 0, b: 1}
            # Next to each other, so that a slow minute falls on both. The second may find the provider's cache warm.
            for job in coin.sample((a, b), 2):
                executor.submit(job)
        context.warn(f"Running {len(tests)} agent test(s) on both sides: {2 * len(self.plan)} runs.")
        for result in executor.results():
            self.runs[result.job] = run_from(result)
            context.progress(len(self.runs), 2 * len(self.plan))

    def pairs(self) -> dict[str, list[tuple[Run, Run]]]:
        """As they were planned. Pairing runs as they finish would match the quick with the quick."""
        pairs: dict[str, list[tuple[Run, Run]]] = {}
        for test, a, b in self.plan:
            if a in self.runs and b in self.runs:
                pairs.setdefault(test, []).append((self.runs[a], self.runs[b]))
        return dict(sorted(pairs.items()))

    def contest(self) -> Contest:
        labels, (a, b) = self.suites[0].labels(), self.sides.variables
        unread = self.varied.difference(*self.sides.read.values())
        return Contest(
            sides=(label_of(a), label_of(b)),
            pairs=self.pairs(),
            names=labels,
            unread=() if self.request.assume_read else sorted(unread),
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
        for side, name in enumerate(NAMES):
            runs = {test: [pair[side] for pair in pairs] for test, pairs in self.pairs().items()}
            for shown in with_transcripts(Report(), runs).transcripts:
                yield evolve(shown, title=f"{name}: {shown.title}")

    def _collect(self) -> list[FoundTest]:
        """The tests that both sides have."""
        for side, suite in enumerate(self.suites):
            self.sides.usual = side
            suite.collect(self.sides)
            suite.not_run = [
                evolve(check, detail=f"on side {NAMES[side]}, {check.detail}") if "::" not in check.subject else check
                for check in suite.not_run
            ]
        ids = [{test.id for test in suite.tests} for suite in self.suites]
        for test in sorted(ids[0] ^ ids[1]):
            self.suites[0].not_run.append(Check(test, KIND, Outcome.UNCHECKED, detail="only one side can run it"))
        return [test for test in self.suites[0].tests if test.id in ids[1]]

    def _order(self, tests: list[FoundTest]) -> list[FoundTest]:
        """A test for each pair of runs. The rounds are shuffled, so that a budget cuts the suite evenly."""
        usual, floor = self.suites[0].options.settings.runs or 1, ceil(_USUAL_PAIRS / len(tests))
        counts = {test.id: self.request.runs or max(test.runs or usual, floor) for test in tests}
        shuffled = Random(0).sample(tests, len(tests))
        return [test for turn in range(max(counts.values())) for test in shuffled if counts[test.id] > turn]

    def _unaffected(self) -> list[str]:
        """The tests whose runs read none of the variables. Any test may use what was read on import."""
        readers = {job for job, names in self.sides.read.items() if self.varied.intersection(names)}
        if not readers or not readers <= self.runs.keys():
            return []
        return sorted(self.pairs().keys() - {test for test, a, b in self.plan if a in readers or b in readers})
