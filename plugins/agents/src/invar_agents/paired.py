"""The success rate of many tests together, and its change between two sets of runs, paired by test.

The tests are taken as given: an interval says how well the runs pin down these tests' mean, not that of others like
them. No test's number of runs may depend on its own outcomes.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import comb, hypot

from attrs import frozen

from invar_agents.statistics import Tally, wilson

Pair = tuple[Tally, Tally]

_NEGLIGIBLE = 1e-18
_PRIOR_VARIANCE = 1.0  # as much as four tests that pass half the time


@frozen
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


def mean_rate(tallies: Sequence[Tally], rate: float | None = None) -> Estimate:
    """The mean of the tests' success rates, or a better `rate` for it. Each test needs a run.

    Tests that always pass or always fail add no noise, whatever their mean. So Wilson's interval is taken for the
    number of runs of one test that would be as noisy as these (Kish's effective sample size). The prior keeps a few
    runs that happen to agree from counting as certainty.

    >>> even, split = mean_rate([Tally(2, 2)] * 50), mean_rate([Tally(4, 0), Tally(0, 4)] * 25)
    >>> round(even.low, 2), round(split.low, 2)
    (0.43, 0.48)
    """
    tests = len(tallies)
    mean = sum(tally.passed / tally.runs for tally in tallies) / tests
    pooled = mean * (1 - mean)
    within = sum(
        tally.passed * tally.failed / (tally.runs * (tally.runs - 1)) if tally.runs > 1 else pooled for tally in tallies
    )
    noise = min(1.0, (within + _PRIOR_VARIANCE) / (tests * pooled + _PRIOR_VARIANCE))
    runs = tests**2 / sum(1 / tally.runs for tally in tallies) / noise
    value = mean if rate is None else rate
    return Estimate(value, *wilson(value, runs))


def change(pairs: Sequence[Pair]) -> Estimate:
    """The second mean rate less the first, with Newcombe's interval.

    >>> found = change([(Tally(9, 1), Tally(8, 2))] * 50)
    >>> [round(number, 2) for number in (found.value, found.low, found.high)]
    [-0.1, -0.14, -0.06]
    """
    first, second = (mean_rate(side) for side in zip(*pairs, strict=True))
    value = second.value - first.value
    down = hypot(second.value - second.low, first.high - first.value)
    up = hypot(second.high - second.value, first.value - first.low)
    return Estimate(value, value - down, value + up)


def chance_of_fall(pairs: Sequence[Pair]) -> float:
    """The one-sided p-value: the chance that so many failures fall on the second runs, if no test's rate differs.

    It is exact, and is Fisher's test for one pair. Each test's failures are dealt at random to its own runs, so a hard
    test is never compared with an easy one. The distribution of the total is the convolution of the tests' own.

    >>> round(chance_of_fall([(Tally(1, 0), Tally(0, 1))] * 3), 9)
    0.125
    """
    chances, fewest = [1.0], 0  # of each total of failures on the second runs, from `fewest` up
    for first, second in pairs:
        least, shares = _dealt(first.runs, second.runs, first.failed + second.failed)
        fewest += least
        if len(shares) > 1:
            spread = [0.0] * (len(chances) + len(shares) - 1)
            for more, share in enumerate(shares):
                for total, chance in enumerate(chances, more):
                    spread[total] += share * chance
            # Without its far tails, the list grows only as the root of the number of tests.
            kept = [total for total, chance in enumerate(spread) if chance > _NEGLIGIBLE]
            chances, fewest = spread[kept[0] : kept[-1] + 1], fewest + kept[0]
    observed = sum(second.failed for _, second in pairs)
    return min(1.0, max(_NEGLIGIBLE, sum(chances[max(0, observed - fewest) :])))


def chance_of_difference(pairs: Sequence[Pair]) -> float:
    """The two-sided p-value, for one look at the runs.

    >>> round(chance_of_difference([(Tally(0, 1), Tally(1, 0))] * 3), 9)
    0.25
    """
    return min(1.0, 2 * chance_of_fall(pairs), 2 * chance_of_fall([(second, first) for first, second in pairs]))


@lru_cache(maxsize=4096)
def _dealt(first_runs: int, second_runs: int, failures: int) -> tuple[int, tuple[float, ...]]:
    """The fewest of the failures that the second runs can get, and the chance of each number from there up."""
    counts = range(max(0, failures - first_runs), min(failures, second_runs) + 1)
    ways = comb(first_runs + second_runs, failures)
    return counts[0], tuple(comb(second_runs, count) * comb(first_runs, failures - count) / ways for count in counts)
