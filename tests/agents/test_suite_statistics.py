"""The arithmetic of a suite's verdict, and its error rates in a small seeded simulation."""

import random
from itertools import combinations, product
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from invar_agents.paired import chance_of_difference, chance_of_fall, change
from invar_agents.planning import Schedule, plan_for
from invar_agents.settings import AgentSettings
from invar_agents.statistics import Tally, Verdict, fisher
from simulated_suites import FALLS, MIXES, draw, simulate

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
tallies = st.builds(Tally, st.integers(0, 2), st.integers(0, 1)).filter(lambda tally: tally.runs)
pairs = st.lists(st.tuples(tallies, tallies), min_size=1, max_size=3)


@seeded
@given(pairs)
def test_the_p_value_is_the_share_of_ways_to_deal_each_tests_failures(pairs):
    deals = [
        [sum(run < now.runs for run in failed) for failed in combinations(range(old.runs + now.runs), failures)]
        for old, now in pairs
        for failures in [old.failed + now.failed]
    ]
    observed = sum(now.failed for _, now in pairs)
    assert chance_of_fall(pairs) == pytest.approx(fmean(sum(deal) >= observed for deal in product(*deals)))
    assert chance_of_fall(pairs[:1]) == pytest.approx(fisher(*pairs[0]))


@seeded
@given(pairs)
def test_swapping_the_sides_mirrors_the_comparison(pairs):
    swapped = [pair[::-1] for pair in pairs]
    assert chance_of_difference(swapped) == pytest.approx(chance_of_difference(pairs))
    assert change(swapped).high == pytest.approx(-change(pairs).low)


def test_more_runs_of_hard_tests_are_no_fall():
    easy, hard = (Tally(27, 3), Tally(9, 1)), (Tally(1, 9), Tally(3, 27))
    assert chance_of_fall([easy, hard] * 25) > 0.5


@pytest.mark.parametrize("rates", [[0.9] * 30, [0.98, 0.02, 0.5] * 10, [0.5] * 4])
def test_the_interval_of_the_change_holds_the_truth(rates):
    dice = random.Random(1)
    found = [change([(draw(dice, 10, rate), draw(dice, 3, 0.9 * rate)) for rate in rates]) for _ in range(300)]
    assert fmean(estimate.low <= -0.1 * fmean(rates) <= estimate.high for estimate in found) > 0.92


def test_fifty_cases_keep_the_budget_and_the_error_rates():
    unchanged, fallen = simulate(100, MIXES["Spread"]), simulate(100, MIXES["Spread"], FALLS["all fall"])
    assert unchanged[0].blessed == 500
    assert fmean(trial.runs for trial in unchanged) < 220
    assert fmean(trial.fails or trial.is_inconclusive for trial in unchanged) <= 0.05
    assert fmean(trial.suite == Verdict.REGRESSED for trial in fallen) >= 0.9
    assert fmean(trial.rate.value for trial in fallen) == pytest.approx(0.8, abs=0.015)


def test_one_case_that_collapses_is_found():
    trials = simulate(40, MIXES["All at 90%"], lambda _, rates: [0.0, *rates[1:]])
    assert all(trial.tests[0] == Verdict.REGRESSED for trial in trials)


def test_a_collapse_is_not_cleared_for_want_of_runs():
    judge = plan_for(AgentSettings(max_runs=3), 50).judge
    assert judge.verdict(Tally(9, 1), Tally(0, 3)) == Verdict.INCONCLUSIVE


def test_a_round_doubles_every_test_that_can_go_on_once_all_are_in():
    schedule = Schedule(plan_for(AgentSettings(), 50), dict.fromkeys(range(50), Tally(9, 1)))
    orders = [
        schedule.more_runs(test, Tally(2, 1) if test < 23 else Tally(3, 0), may_go_on=test > 0) for test in range(50)
    ]
    assert orders == [{}] * 49 + [dict.fromkeys(range(1, 50), 3)]
