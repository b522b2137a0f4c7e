from collections import Counter
from itertools import combinations
from math import comb
from statistics import mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from invar_agents.statistics import Judge, Tally, Verdict, false_alarm_chance, fisher, level_for_each_look, pass_hat_k

seeded = settings(derandomize=True, database=None, deadline=None)
tallies = st.builds(Tally, st.integers(1, 6), st.integers(1, 4))


def test_repeated_looks_are_corrected_for():
    assert false_alarm_chance(30, 60, level_for_each_look(30, 60, 0.0025)) <= 0.0025
    assert false_alarm_chance(30, 60, 0.0025) > 0.0025


def test_the_three_verdicts():
    judge = Judge(tests=20)
    assert judge.verdict(Tally(27, 3), Tally(2, 10)) == Verdict.REGRESSED
    assert judge.verdict(Tally(27, 3), Tally(18, 2)) == Verdict.NO_REGRESSION
    assert judge.verdict(Tally(27, 3), Tally(3, 2)) == Verdict.INCONCLUSIVE
    assert judge.more_runs(Tally(27, 3), Tally(3, 2)) > 0


@seeded
@given(tallies, tallies)
def test_fisher_is_the_hypergeometric_tail(before, now):
    passes, runs = before.passed + now.passed, before.runs + now.runs
    ways = sum(comb(passes, k) * comb(runs - passes, now.runs - k) for k in range(now.passed + 1))
    assert fisher(before, now) == pytest.approx(ways / comb(runs, now.runs))


@seeded
@given(st.lists(tallies, min_size=1, max_size=4), st.integers(1, 2))
def test_pass_hat_k_is_the_share_of_draws_that_all_pass(tests, k):
    shares = [mean(map(all, combinations([True] * each.passed + [False] * each.failed, k))) for each in tests]
    assert pass_hat_k(tests, k) == pytest.approx(mean(shares))


@pytest.mark.parametrize("rate", [0.9, 0.6])
def test_the_corrected_rates_are_unbiased_over_every_way_that_a_test_can_go(rate):
    judge, before = Judge(tests=20, max_runs=16), Tally(27, 3)
    waiting, ends = [(Tally(0, 0), 5, 1.0)], Counter()
    while waiting:
        now, more, chance = waiting.pop()
        for passed in range(more + 1):
            after = Tally(now.passed + passed, now.failed + more - passed)
            weight = chance * comb(more, passed) * rate**passed * (1 - rate) ** (more - passed)
            if further := judge.more_runs(before, after):
                waiting.append((after, further, weight))
            else:
                ends[after] += weight
    for k in (1, 3):
        corrected = sum(chance * judge.unbiased_pass_hat(before, end, 5, 3)[k - 1] for end, chance in ends.items())
        assert corrected == pytest.approx(rate**k)
    assert sum(chance * end.passed / end.runs for end, chance in ends.items()) > rate + 0.005
