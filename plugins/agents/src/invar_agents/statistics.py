"""Whether a test passes less often than it did. Pure arithmetic on counts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import lru_cache
from math import comb, exp, log, sqrt

from attrs import frozen

_Z_95 = 1.959964
_ODDS_AGAINST_A_FALL = 20.0
_GRID = 200
_USUAL_MAX_RUNS = 60
_MAX_CALIBRATION_STEPS = 800_000
_MAX_ADVISED_RUNS = 2000


class Verdict(StrEnum):
    REGRESSED = "regressed"
    NO_REGRESSION = "no_regression"
    INCONCLUSIVE = "inconclusive"


@frozen(cache_hash=True)
class Tally:
    passed: int
    failed: int

    @property
    def runs(self) -> int:
        return self.passed + self.failed

    def scaled_to(self, runs: int) -> "Tally":
        passed = round(self.passed * runs / self.runs)
        return Tally(passed, runs - passed)


@frozen(kw_only=True)
class Judge:
    """Decides for each of `tests` tests, and may be asked again after every run, up to `max_runs`.

    The chance that any test of an unchanged suite is ever called regressed is at most `alpha`. `margin` is the fall in
    the success rate, from 0 to 1, that the runs must speak against. Without one, the suite's verdict answers for the
    test, and its own is open only while it is failing so often that further runs at that rate would show a fall.
    """

    tests: int = 1
    max_runs: int = _USUAL_MAX_RUNS
    margin: float | None = 0.4
    alpha: float = 0.05

    def verdict(self, before: Tally, now: Tally) -> Verdict:
        if not now.runs:
            return Verdict.INCONCLUSIVE
        if not now.failed:
            return Verdict.NO_REGRESSION
        if self._has_fallen(before, now):
            return Verdict.REGRESSED
        return Verdict.NO_REGRESSION if self._is_cleared(before, now) else Verdict.INCONCLUSIVE

    def more_runs(self, before: Tally, now: Tally) -> int:
        """The fewest further runs that could settle it. 0 if it is settled, or cannot be within `max_runs`."""
        if self.verdict(before, now) == Verdict.INCONCLUSIVE:
            for more in range(1, self.max_runs - now.runs + 1):
                extremes = Tally(now.passed + more, now.failed), Tally(now.passed, now.failed + more)
                if any(self.verdict(before, extreme) != Verdict.INCONCLUSIVE for extreme in extremes):
                    return more
        return 0

    def unbiased_pass_hat(self, before: Tally, now: Tally, first: int, most: int) -> tuple[float, ...]:
        """pass^1 to pass^`most` for a test that made `first` runs, and then those that `more_runs` asked for.

        The share of passes is biased, because a lucky start ends a test and an unlucky one is diluted by more runs. The
        first runs alone are unbiased, as they are made whatever happens. Averaging their estimate over every order of
        outcomes that the rule would have led to the same counts keeps it so, and uses all the runs (Rao-Blackwell).
        All those orders are equally likely, so it is enough to count them, by the tally of their first runs.

        >>> Judge().unbiased_pass_hat(Tally(27, 3), Tally(8, 1), 5, 1)
        (0.8,)
        """
        reached = {start: Counter({start: ways}) for start, ways in _steps(Tally(0, 0), first, now)}
        while reached and (tally := min(reached, key=lambda tally: tally.runs)) != now:
            by_start = reached.pop(tally)
            if more := self.more_runs(before, tally):
                for after, ways in _steps(tally, more, now):
                    reached.setdefault(after, Counter()).update({start: n * ways for start, n in by_start.items()})
        starts = reached.get(now, Counter())
        if not (orders := sum(starts.values())):  # the rule did not make these runs
            return ()
        powers = range(1, min(first, most) + 1)
        return tuple(sum(ways / orders * pass_hat_k([start], k) for start, ways in starts.items()) for k in powers)

    def runs_needed(self, before: Tally, now: Tally) -> tuple[int, int]:
        """About how many runs, in the baseline and now, would settle it if both rates stayed as they are."""
        level = self._level(before.runs, now.runs)
        for may_grow_baseline in (False, True):
            runs = now.runs
            while (runs := runs + max(1, runs // 8)) <= (_MAX_ADVISED_RUNS if may_grow_baseline else 4 * self.max_runs):
                earlier = before.scaled_to(max(runs, before.runs)) if may_grow_baseline else before
                later = now.scaled_to(runs)
                if self._is_cleared(earlier, later) or fisher(earlier, later) <= level:
                    return earlier.runs, runs
        return max(before.runs, _MAX_ADVISED_RUNS), max(now.runs + 1, _MAX_ADVISED_RUNS)

    def _has_fallen(self, before: Tally, now: Tally) -> bool:
        chance = fisher(before, now)
        # The first comparison spares most suites the calibration.
        return chance <= self.alpha / self.tests and chance <= self._level(before.runs, now.runs)

    def _level(self, baseline_runs: int, runs: int) -> float:
        return level_for_each_look(baseline_runs, max(self.max_runs, runs), self.alpha / self.tests)

    def _is_cleared(self, before: Tally, now: Tally) -> bool:
        if self.margin is None:
            # With one more failure, so that a lucky pass among the first few runs does not end the matter.
            kept_up = Tally(now.passed, now.failed + 1).scaled_to(max(now.runs, self.max_runs, _USUAL_MAX_RUNS))
            return not self._has_fallen(before, kept_up)
        return log_odds_against_a_fall(before, now, self.margin) >= log(_ODDS_AGAINST_A_FALL)


def _steps(start: Tally, runs: int, end: Tally) -> Iterator[tuple[Tally, int]]:
    """Each tally that `runs` more can give on the way to `end`, with the number of orders that give it."""
    for passed in range(runs + 1):
        after = Tally(start.passed + passed, start.failed + runs - passed)
        if after.passed <= end.passed and after.failed <= end.failed:
            yield after, comb(runs, passed)


@lru_cache(maxsize=2**17)
def fisher(before: Tally, now: Tally) -> float:
    """Fisher's exact test, one-sided: the chance that at least this many of all the failures fall on the new runs.

    >>> round(fisher(Tally(5, 0), Tally(0, 5)) * 252, 9)
    1.0
    """
    failures = before.failed + now.failed
    ways = (comb(now.runs, failures - old) * comb(before.runs, old) for old in range(before.failed + 1))
    return sum(ways) / comb(before.runs + now.runs, failures)


@lru_cache(maxsize=2**16)
def log_odds_against_a_fall(before: Tally, now: Tally, margin: float) -> float:
    """How much likelier all the runs are at one rate than after a fall of `margin`, averaged over the unknown rate."""
    points = [(index + 0.5) / _GRID for index in range(_GRID)]
    same = [_log_chance(before, rate) + _log_chance(now, rate) for rate in points]
    lower = [point * (1 - margin) for point in points]
    fallen = [_log_chance(before, rate + margin) + _log_chance(now, rate) for rate in lower]
    return _log_sum(same) - _log_sum(fallen) - log(1 - margin)


def _log_chance(tally: Tally, rate: float) -> float:
    return tally.passed * log(rate) + tally.failed * log(1 - rate)


def _log_sum(logs: Sequence[float]) -> float:
    largest = max(logs)
    return largest + log(sum(exp(logarithm - largest) for logarithm in logs))


@lru_cache(maxsize=256)
def level_for_each_look(baseline_runs: int, looks: int, alpha: float) -> float:
    """A level for Fisher's test at which looking after each run raises a false alarm with chance at most `alpha`."""
    safe, unsafe = alpha / looks, alpha  # Bonferroni's bound, and no correction
    if baseline_runs * looks**2 <= _MAX_CALIBRATION_STEPS:
        if false_alarm_chance(baseline_runs, looks, alpha) <= alpha:
            return alpha
        for _ in range(5):
            middle = sqrt(safe * unsafe)
            is_safe = false_alarm_chance(baseline_runs, looks, middle) <= alpha
            safe, unsafe = (middle, unsafe) if is_safe else (safe, middle)
    return safe


def false_alarm_chance(baseline_runs: int, looks: int, level: float) -> float:
    """The chance that an unchanged test reaches `level` at some look, at the worst of the success rates 1% to 99%.

    It is exact. For each outcome of the baseline, the orders of new outcomes are counted one run at a time, as in
    Pascal's triangle, and those that reach `level` are taken out. An order's chance depends only on its passes and
    failures, so the same counts serve every rate.
    """
    alarms: dict[Tally, int] = defaultdict(int)  # sequences that end in their first alarm, by all their runs
    for old in range(baseline_runs + 1):
        before = Tally(baseline_runs - old, old)
        quiet = [comb(baseline_runs, old)]  # sequences with no alarm yet, by their new failures
        for runs in range(1, looks + 1):
            quiet = [passing + failing for passing, failing in zip([*quiet, 0], [0, *quiet], strict=True)]
            while fisher(before, now := Tally(runs - len(quiet) + 1, len(quiet) - 1)) <= level:
                alarms[Tally(before.passed + now.passed, old + now.failed)] += quiet.pop()
    terms = [(tally.passed, tally.failed, log(ways)) for tally, ways in alarms.items()]
    rates = ((log(percent / 100), log(1 - percent / 100)) for percent in range(1, 100))
    return max(sum(exp(ways + passed * up + failed * down) for passed, failed, ways in terms) for up, down in rates)


def interval(tally: Tally) -> tuple[float, float]:
    """Wilson's 95% interval for the success rate.

    >>> [round(bound, 3) for bound in interval(Tally(27, 3))]
    [0.744, 0.965]
    """
    return wilson(tally.passed / tally.runs, tally.runs) if tally.runs else (0.0, 1.0)


def wilson(rate: float, runs: float) -> tuple[float, float]:
    centre = rate * runs + _Z_95**2 / 2
    reach = _Z_95 * sqrt(rate * (1 - rate) * runs + _Z_95**2 / 4)
    return max(0.0, (centre - reach) / (runs + _Z_95**2)), min(1.0, (centre + reach) / (runs + _Z_95**2))


def pass_hat_k(tallies: Sequence[Tally], k: int) -> float:
    """The chance that k runs of a test all pass, averaged over the tests. Each needs at least k runs.

    >>> pass_hat_k([Tally(3, 1), Tally(4, 0)], 2)
    0.75
    """
    return sum(comb(tally.passed, k) / comb(tally.runs, k) for tally in tallies) / len(tallies)


def flakiness(tally: Tally) -> float:
    """4p(1-p): 0 for a test that always ends the same way, and 1 for a coin."""
    return round(4 * tally.passed * tally.failed / tally.runs**2, 3) if tally.runs else 0.0
