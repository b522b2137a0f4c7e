"""What the statistics of agent tests promise."""

from math import isclose

from invar_agents import paired, statistics
from invar_agents.statistics import Judge, Tally, Verdict
from invar_runtime import Contract, post, pre

_MAX_RUNS = 60
_SOME_RUNS = Contract(
    lambda tally: tally.passed >= 0 and tally.failed >= 0 and 1 <= tally.runs <= _MAX_RUNS, "some runs"
)


def _are_runs(before: Tally, now: Tally) -> bool:
    return _SOME_RUNS(before) and _SOME_RUNS(now)


@pre(_SOME_RUNS)
@post(
    lambda result, tally: (
        0 <= result[0] < result[1] <= 1 and result[0] - 1e-9 <= tally.passed / tally.runs <= result[1] + 1e-9
    )
)
@post(lambda result, tally: isclose(1 - result[0], statistics.interval(Tally(tally.failed, tally.passed))[1]))
def interval(tally: Tally) -> tuple[float, float]:
    """
    >>> [round(bound, 3) for bound in interval(Tally(0, 10))]
    [0.0, 0.278]
    """
    return statistics.interval(tally)


@pre(_are_runs)
@post(lambda result, now: 0 < result <= 1 and (now.failed > 0 or result == 1))
@post(lambda result, before, now: statistics.fisher(before, Tally(now.passed, now.failed + 1)) <= result + 1e-12)
def fisher(before: Tally, now: Tally) -> float:
    """
    >>> fisher(Tally(1, 0), Tally(0, 1))
    0.5
    """
    return statistics.fisher(before, now)


@pre(_are_runs, lambda before: before.runs <= 10)
@post(lambda result, now: now.failed > 0 or result == Verdict.NO_REGRESSION)
@post(lambda result, before, now: result != Verdict.REGRESSED or now.passed * before.runs < before.passed * now.runs)
def verdict(before: Tally, now: Tally) -> Verdict:
    """
    >>> verdict(Tally(10, 0), Tally(0, 10)).value, verdict(Tally(10, 0), Tally(1, 1)).value
    ('regressed', 'inconclusive')
    """
    return Judge(max_runs=10).verdict(before, now)


@pre(_are_runs)
@post(lambda result, before, now: isclose(result, statistics.fisher(before, now), abs_tol=1e-12))
def chance_of_fall(before: Tally, now: Tally) -> float:
    """A test that never failed says nothing about a fall.

    >>> chance_of_fall(Tally(1, 0), Tally(0, 1))
    0.5
    """
    return paired.chance_of_fall([(before, now), (Tally(before.runs, 0), Tally(now.runs, 0))])


@pre(_SOME_RUNS, lambda tally, k: 1 <= k <= tally.runs)
@post(lambda result, tally, k: (result > 0) == (tally.passed >= k) and result <= tally.passed / tally.runs)
def pass_hat_k(tally: Tally, k: int) -> float:
    """
    >>> pass_hat_k(Tally(3, 1), 2)
    0.5
    """
    return statistics.pass_hat_k([tally, tally], k)


@pre(_SOME_RUNS)
@post(lambda result, tally: 0 <= result <= 1 and (result == 0) == (0 in (tally.passed, tally.failed)))
def flakiness(tally: Tally) -> float:
    """
    >>> flakiness(Tally(5, 5))
    1.0
    """
    return statistics.flakiness(tally)
