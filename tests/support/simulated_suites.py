"""Suites of tests with known success rates, planned and judged by the product's own code."""

import random
from functools import cache
from statistics import fmean

from attrs import asdict, evolve, frozen

from invar_agents.paired import Estimate, mean_rate
from invar_agents.planning import Schedule, baseline_runs, plan_for
from invar_agents.settings import AgentSettings
from invar_agents.statistics import Judge, Tally, Verdict

DEFAULTS = AgentSettings()


class _CachedJudge(Judge):
    verdict, more_runs, unbiased_pass_hat = map(cache, (Judge.verdict, Judge.more_runs, Judge.unbiased_pass_hat))


@frozen
class Trial:
    blessed: int
    runs: int
    suite: Verdict | None
    tests: list[Verdict]
    rate: Estimate
    true_rate: float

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
def _cached(judge):
    return _CachedJudge(**asdict(judge))


def trial(dice, old_rates, new_rates, settings=DEFAULTS, in_rounds=True):
    """Bless at the old rates, and then test at the new ones."""
    tests = len(old_rates)
    blessed, plan = baseline_runs(settings, tests), plan_for(settings, tests, in_rounds=in_rounds)
    plan = evolve(plan, judge=(judge := _cached(plan.judge)))
    before = {test: draw(dice, blessed, rate) for test, rate in enumerate(old_rates)}
    schedule, now = Schedule(plan, before), dict.fromkeys(before, Tally(0, 0))
    ordered = dict.fromkeys(before, settings.runs or plan.first_runs)
    while ordered:
        test, runs = ordered.popitem()
        added = draw(dice, runs, new_rates[test])
        now[test] = Tally(now[test].passed + added.passed, now[test].failed + added.failed)
        ordered |= schedule.more_runs(test, now[test])
    rounds = schedule.in_rounds
    rate = fmean(judge.unbiased_pass_hat(before[test], now[test], rounds[test].runs, 1)[0] for test in before)
    return Trial(
        blessed=blessed * tests,
        runs=sum(tally.runs for tally in now.values()),
        suite=plan.suite_verdict([(before[test], rounds[test]) for test in before]),
        tests=[judge.verdict(before[test], now[test]) for test in before],
        rate=mean_rate(list(rounds.values()), rate),
        true_rate=fmean(new_rates),
    )


def simulate(suites, mix, fall=lambda _, rates: rates, **options):
    """Each suite has rates, and a baseline, of its own."""
    dice = random.Random(1)
    return [trial(dice, rates := mix(dice), fall(dice, rates), **options) for _ in range(suites)]


def _all_fall(_, rates):
    return [rate * (1 - 0.1 / fmean(rates)) for rate in rates]


def _some_fall(kept):
    def fall(dice, rates):
        fallen, owed = list(rates), 0.1 * len(rates)
        for test in dice.sample(range(len(rates)), len(rates)):
            lost = min(owed, rates[test] * (1 - kept))
            fallen[test], owed = rates[test] - lost, owed - lost
        return fallen

    return fall


# The success rates of 50 tests. The first three have a mean of 90%.
MIXES = {
    "All at 90%": lambda _: [0.9] * 50,
    "Spread": lambda dice: [dice.betavariate(4.5, 0.5) for _ in range(50)],
    "Sure and hard": lambda _: [1.0] * 40 + [0.5] * 10,
    "All at 50%": lambda _: [0.5] * 50,
}
# Each takes 10 points from the mean.
FALLS = {"all fall": _all_fall, "some halve": _some_fall(0.5), "a few collapse": _some_fall(0.0)}
