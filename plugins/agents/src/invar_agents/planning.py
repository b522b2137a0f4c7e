"""How many runs a suite gets, and its verdict as a whole. Pure arithmetic on counts.

The runs come in two stages. First the suite runs in rounds, each of which doubles every test's runs, until its own
verdict is settled. Then each test whose verdict is still open gets more runs. The suite is judged on the rounds alone,
since the later runs go to the tests that happened to fail.

An unchanged suite fails with a chance of at most 5%, by Bonferroni's bound. Half of that is shared by the rounds and
half by the tests. Each part is an exact test that takes the baseline as a sample like any other.
"""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

from attrs import define, evolve, field, frozen

from invar_agents.paired import Pair, chance_of_fall, change
from invar_agents.settings import RUNS_TO_COMPARE, AgentSettings
from invar_agents.statistics import Judge, Tally, Verdict

_ALPHA = 0.05
_ROUNDS = 3
_EARLY_SHARE = 0.85
_FEW_TESTS = 5  # up to here, the tests' own verdicts say all that their runs can
MANY_TESTS = 20  # past here, it costs too much for each test to rule out a fall on its own
_TEST_MARGIN, _SUITE_MARGIN = 40.0, 10.0
_SUITES_POINTS = 250.0  # a smaller suite has too few runs to rule out less than this, summed over its tests
_COLLAPSE, _ANY_FALL = 0.7, 0.999  # about what a test, and a suite, are held to without a margin
_MOST_BASELINE_RUNS, _FEWEST_BASELINE_RUNS, _SUITES_BASELINE_RUNS = 30, 10, 500
_FEWEST_FIRST_RUNS, _SUITES_FIRST_RUNS = 2, 150


def baseline_runs(settings: AgentSettings, tests: int) -> int:
    """
    >>> [baseline_runs(AgentSettings(), tests) for tests in (1, 20, 25, 50, 500)]
    [30, 30, 20, 10, 10]
    """
    shared = max(_FEWEST_BASELINE_RUNS, _SUITES_BASELINE_RUNS // max(tests, 1))
    return settings.baseline_runs or (shared if _is_pooled(settings, tests) else _MOST_BASELINE_RUNS)


def with_defaults(settings: AgentSettings, tests: int) -> AgentSettings:
    """With what the suite's size decides filled in, so that two settings can be compared."""
    plan = plan_for(settings, tests)
    margins = {"margin": plan.judge.margin or _COLLAPSE, "suite_margin": plan.suite_margin or _ANY_FALL}
    points: dict[str, Any] = {name: round(100 * margin, 6) for name, margin in margins.items()}
    runs = settings.runs or (plan.first_runs if settings.fail_on_regression else 1)
    return evolve(settings, runs=runs, baseline_runs=baseline_runs(settings, tests), **points)


def _is_pooled(settings: AgentSettings, tests: int) -> bool:
    return tests > MANY_TESTS and settings.margin is None


@frozen(kw_only=True)
class Plan:
    """`suite_margin` is the fall of the mean rate, from 0 to 1, to rule out. Without one, the suite has no verdict."""

    judge: Judge = field(factory=Judge)
    first_runs: int = RUNS_TO_COMPARE
    suite_margin: float | None = None
    rounds: int = 1

    def suite_verdict(self, pairs: Sequence[Pair]) -> Verdict | None:
        if self.suite_margin is None or not pairs:
            return None
        if not any(now.failed for _, now in pairs):
            return Verdict.NO_REGRESSION
        if chance_of_fall(pairs) <= _ALPHA / 2 / self.rounds:
            return Verdict.REGRESSED
        return Verdict.NO_REGRESSION if change(pairs).low > -self.suite_margin else Verdict.INCONCLUSIVE


def plan_for(settings: AgentSettings, tests: int, *, in_rounds: bool = True) -> Plan:
    """For that many tests with a baseline. A runner that cannot go back to a test makes two rounds' runs as one.

    >>> [(plan.first_runs, plan.suite_margin) for plan in (plan_for(AgentSettings(), n) for n in (5, 10, 50, 500))]
    [(5, None), (5, 0.25), (3, 0.1), (2, 0.1)]
    """
    tests, first = max(tests, 1), RUNS_TO_COMPARE
    margin: float | None = (settings.margin or _TEST_MARGIN) / 100
    if _is_pooled(settings, tests):
        margin = None
        if not settings.drift:  # whose limits are on averages of each test's own runs
            first = min(first, max(_FEWEST_FIRST_RUNS, ceil(_SUITES_FIRST_RUNS / tests)))
    if tests <= (1 if settings.suite_margin else _FEW_TESTS):
        judge = Judge(tests=tests, max_runs=settings.max_runs, margin=margin, alpha=_ALPHA)
        return Plan(judge=judge, first_runs=min(first, settings.max_runs))
    return Plan(
        judge=Judge(tests=tests, max_runs=settings.max_runs, margin=margin, alpha=_ALPHA / 2),
        first_runs=min(first if in_rounds else 2 * first, settings.max_runs),
        suite_margin=(settings.suite_margin or max(_SUITE_MARGIN, _SUITES_POINTS / tests)) / 100,
        rounds=_ROUNDS if in_rounds else 1,
    )


@define
class Schedule:
    """Says which runs to add. `before` has each test's baseline, and `in_rounds` gets its tally after each round."""

    plan: Plan
    before: Mapping[str, Tally]
    in_rounds: dict[str, Tally] = field(init=False, factory=dict)
    _waiting: set[str] = field(init=False)
    _stopped: set[str] = field(init=False, factory=set)
    _round: int = field(init=False, default=1)

    def __attrs_post_init__(self) -> None:
        self._waiting = set(self.before)

    def more_runs(self, test: str, now: Tally, *, may_go_on: bool = True) -> dict[str, int]:
        """By test. Ask whenever all the runs that a test was given are in."""
        if not may_go_on:
            self._stopped.add(test)
        if test not in self._waiting:
            return self._own_runs({test: now})
        self._waiting.remove(test)
        self.in_rounds[test] = now
        if self.plan.suite_margin is None:
            return self._own_runs({test: now})
        return {} if self._waiting else self._next_round() or self._own_runs(self.in_rounds)

    def is_in_round(self, test: str) -> bool:
        return test in self._waiting

    def _next_round(self) -> dict[str, int]:
        pairs = [(self.before[test], now) for test, now in self.in_rounds.items()]
        # Each round is another chance to clear a real fall by luck, so an early end needs room to spare.
        early = evolve(self.plan, suite_margin=_EARLY_SHARE * (self.plan.suite_margin or 0))
        if self._round == self.plan.rounds or early.suite_verdict(pairs) != Verdict.INCONCLUSIVE:
            return {}
        most = self.plan.judge.max_runs
        runs = self._wanted({test: min(now.runs, most - now.runs) for test, now in self.in_rounds.items()})
        self._round, self._waiting = self._round + 1, set(runs)
        return runs

    def _own_runs(self, tallies: Mapping[str, Tally]) -> dict[str, int]:
        return self._wanted({test: self.plan.judge.more_runs(self.before[test], now) for test, now in tallies.items()})

    def _wanted(self, runs: Mapping[str, int]) -> dict[str, int]:
        return {test: count for test, count in runs.items() if count > 0 and test not in self._stopped}
