"""Suites of tests with known success rates, planned and judged by the product's own code."""

from functools import cache
from statistics import fmean

from attrs import frozen

from invar_agents.paired import Estimate, mean_rate
from invar_agents.planning import Schedule, baseline_runs, plan_for
from invar_agents.settings import AgentSettings
from invar_agents.statistics import Judge, Tally, Verdict

DEFAULTS = AgentSettings()
_verdict = cache(Judge.verdict)


@frozen
class Trial:
    blessed: int
    runs: int
    suite: Verdict | None
    tests: list[Verdict]
    rate: Estimate

    @property
    def fails(self):
        return Verdict.REGRESSED in (self.suite, *self.tests)

    @property
    def is_inconclusive(self):
        return not self.fails and Verdict.INCONCLUSIVE in (self.suite, *self.tests)


def draw(dice, runs, rate):
    passed = sum(dice.random() < rate for _ in range(runs))
    return Tally(passed, runs - passed)


@cache
def _corrected(judge, before, now, first):
    return judge.unbiased_pass_hat(before, now, first, 1)[0]


def trial(dice, old_rates, new_rates, settings=DEFAULTS, in_rounds=True):
    """Bless at the old rates, and then test at the new ones."""
    tests = len(old_rates)
    blessed, plan = baseline_runs(settings, tests), plan_for(settings, tests, in_rounds=in_rounds)
    before = {test: draw(dice, blessed, rate) for test, rate in enumerate(old_rates)}
    schedule, now = Schedule(plan, before), dict.fromkeys(before, Tally(0, 0))
    ordered = dict.fromkeys(before, settings.runs or plan.first_runs)
    while ordered:
        test, runs = ordered.popitem()
        added = draw(dice, runs, new_rates[test])
        now[test] = Tally(now[test].passed + added.passed, now[test].failed + added.failed)
        ordered |= schedule.more_runs(test, now[test])
    rounds = schedule.in_rounds
    rate = fmean(_corrected(plan.judge, before[test], now[test], rounds[test].runs) for test in before)
    return Trial(
        blessed=blessed * tests,
        runs=sum(tally.runs for tally in now.values()),
        suite=plan.suite_verdict([(before[test], rounds[test]) for test in before]),
        tests=[_verdict(plan.judge, before[test], now[test]) for test in before],
        rate=mean_rate(list(rounds.values()), rate),
    )
