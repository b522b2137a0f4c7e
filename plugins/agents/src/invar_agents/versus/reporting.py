"""From the pairs of runs to the report."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from statistics import fmean

from attrs import frozen

from invar_agents.comparison import shown_figure
from invar_agents.paired import Estimate, Pair, chance_of_difference, change, mean_rate
from invar_agents.records import Run
from invar_agents.spending.budget import dollars
from invar_agents.spending.spent import UNKNOWN, Spent
from invar_agents.suite import KIND
from invar_agents.summaries import forbidden_calls, tally_of
from invar_agents.versus.differences import FEWEST_PAIRS, LEVEL, mean_difference
from invar_core import Basis, Check, Issue, Outcome, Remediation, Report, Severity, Table

_SUBJECT = "A versus B"
_SHOWN = 5


@frozen
class _Figure:
    name: str
    of: Callable[[Run], float | None]
    shown: Callable[[float], str]


_FIGURES = (
    _Figure("cost", lambda run: run.spent.cost if run.spent and run.spent.is_priced else None, dollars),
    _Figure("tokens", lambda run: run.spent.tokens if run.spent and run.spent.is_counted else None, "{:,.0f}".format),
    _Figure("latency", lambda run: run.figure("latency"), lambda seconds: shown_figure("latency", seconds)),
)


@frozen
class _Row:
    """One figure on both sides. There is no `difference` where it is unknown, or where the pairs are too few."""

    name: str
    means: tuple[float | None, float | None]
    shown: Callable[[float], str]
    difference: Estimate | None = None
    chance: float = 1.0

    @property
    def is_beyond_chance(self) -> bool:
        return self.difference is not None and self.chance <= LEVEL

    def cells(self, *, may_judge: bool) -> tuple[str, ...]:
        means = ("unknown" if mean is None else self.shown(mean) for mean in self.means)
        if (found := self.difference) is None or not may_judge:
            return self.name, *means, "-", "-", "not judged"
        value, low, high = (self._signed(number) for number in (found.value, found.low, found.high))
        answer = f"yes, B is {'higher' if found.value > 0 else 'lower'}" if self.is_beyond_chance else "no"
        chance = "p < 0.002" if self.chance < 0.002 else f"p = {self.chance:.2g}"
        return self.name, *means, value, f"{low.removesuffix(' points')} to {high}", f"{answer} ({chance})"

    def _signed(self, number: float) -> str:
        return f"{'-' if number < 0 else '+'}{self.shown(abs(number))}".replace("%", " points")


@frozen(kw_only=True, slots=False)
class Contest:
    """`pairs` and `names` are by test id. `unread` are the varied variables that nothing asked for."""

    sides: tuple[str, str]
    pairs: Mapping[str, Sequence[tuple[Run, Run]]]
    names: Mapping[str, str]
    unread: Sequence[str] = ()
    unaffected: Sequence[str] = ()

    def report(self) -> Report:
        check = self._verdict()
        return Report(
            checks=(check, *self._gaps()),
            issues=tuple(self._issues(check)),
            notes=tuple(self._notes()),
            tables=tuple(self._tables()),
        )

    def summary(self) -> str:
        figures = (row.cells(may_judge=False)[:3] for row in self._rows)
        return "; ".join(f"{name} {a} for A and {b} for B" for name, a, b in figures)

    @cached_property
    def _checked(self) -> dict[str, list[tuple[Run, Run]]]:
        """A pair counts only if both of its runs could be judged, so that the sides have the same cases."""
        kept = {
            test: [pair for pair in pairs if all(run.outcome != "unchecked" for run in pair)]
            for test, pairs in self.pairs.items()
        }
        return {test: pairs for test, pairs in kept.items() if pairs}

    @cached_property
    def _all(self) -> list[tuple[Run, Run]]:
        return [pair for pairs in self._checked.values() for pair in pairs]

    @cached_property
    def _tallies(self) -> dict[str, Pair]:
        return {
            test: (tally_of([a for a, _ in pairs]), tally_of([b for _, b in pairs]))
            for test, pairs in self._checked.items()
        }

    @cached_property
    def _spent(self) -> list[Spent]:
        return [Spent.total([pair[side].spent or UNKNOWN for pair in self._all]) for side in (0, 1)]

    @cached_property
    def _rows(self) -> list[_Row]:
        return [self._success(), *map(self._row, _FIGURES)] if self._all else []

    def _success(self) -> _Row:
        tallies = list(self._tallies.values())
        a, b = (100 * mean_rate(side).value for side in zip(*tallies, strict=True))
        found = change(tallies)
        difference = Estimate(100 * found.value, 100 * found.low, 100 * found.high)
        return _Row("success", (a, b), "{:.0f}%".format, difference, chance_of_difference(tallies))

    def _row(self, figure: _Figure) -> _Row:
        """Over the pairs in which both sides have the figure. If there is none, each side shows what it has."""
        values = [(figure.of(a), figure.of(b)) for a, b in self._all]
        both = [(a, b) for a, b in values if a is not None and b is not None]
        a, b = ([value for pair in both or values if (value := pair[side]) is not None] for side in (0, 1))
        means = fmean(a) if a else None, fmean(b) if b else None
        found = mean_difference([b - a for a, b in both]) if len(both) >= FEWEST_PAIRS else (None, 1.0)
        return _Row(figure.name, means, figure.shown, *found)

    def _why_no_verdict(self) -> str:
        if not self._all:
            return "no pair of runs could be checked"
        if not any(tally.passed for pair in self._tallies.values() for tally in pair):
            return f"no run passed on either side. {self._reasons(0)[0]}"
        if self.unread:
            return (
                f"the tests never read {' or '.join(self.unread)}, so the sides may have been the same. Have the agent "
                f"read os.environ[{self.unread[0]!r}]. If a library or another process does, give --assume-read"
            )
        if len(self._all) < FEWEST_PAIRS:
            return (
                f"{len(self._all)} pair(s) of runs can show no difference. Raise --runs to have {FEWEST_PAIRS} or more"
            )
        return ""

    def _verdict(self) -> Check:
        if reason := self._why_no_verdict():
            return Check(_SUBJECT, KIND, Outcome.UNCHECKED, detail=reason)
        success = self._rows[0]
        _, a, b, _, interval, _ = success.cells(may_judge=True)
        detail = f"B succeeds in {b} of its runs and A in {a}: a difference of {interval}"
        if success.is_beyond_chance and success.difference and success.difference.value < 0:
            return Check(_SUBJECT, KIND, Outcome.VIOLATED, detail=detail)
        return Check(_SUBJECT, KIND, Outcome.HELD, Basis.SAMPLED, detail)

    def _gaps(self) -> Iterator[Check]:
        for test, pairs in self.pairs.items():
            if missing := len(pairs) - len(self._checked.get(test, ())):
                gaps = Counter(gap for pair in pairs for run in pair if run.outcome == "unchecked" for gap in run.gaps)
                reasons = " ".join(gap for gap, _ in gaps.most_common(2))
                detail = f"{missing} of {len(pairs)} pairs of runs could not be checked. {reasons}"
                yield Check(test, KIND, Outcome.UNCHECKED, detail=detail)

    def _issues(self, verdict: Check) -> Iterator[Issue]:
        advice = (Remediation("FIX_AGENT", "Read the failed runs with --html, and fix side B or keep A."),)
        if verdict.outcome == Outcome.VIOLATED:
            message = "\n".join([f"B is worse by more than chance. {verdict.detail}.", *self._reasons(1)])
            yield Issue("agent_worse", Severity.BLOCK, _SUBJECT, message, remediations=advice)
        for test, pairs in self.pairs.items():
            for side, runs in zip("AB", zip(*pairs, strict=True), strict=False):
                for tool, count in forbidden_calls(runs).items():
                    message = f"{self.names[test]}: {count} run(s) on side {side} called the forbidden tool {tool}."
                    severity = Severity.BLOCK if side == "B" else Severity.WARN
                    yield Issue("agent_used_forbidden_tool", severity, test, message, remediations=advice)

    def _reasons(self, side: int) -> list[str]:
        reasons = Counter(problem.message for pair in self._all for problem in dict.fromkeys(pair[side].problems))
        return [f"{message} ({count}/{len(self._all)} runs)" for message, count in reasons.most_common(3)]

    def _notes(self) -> Iterator[str]:
        for name, label, spent in zip("AB", self.sides, self._spent, strict=True):
            yield f"{name}: {label}" + (f", answered by {', '.join(spent.models)}." if spent.models else ".")
        if unpriced := Spent.total(self._spent).unpriced_models:
            yield f"No price is known for {', '.join(unpriced)}. Add it to `prices` in [tool.invar.agents]."
        for figure in _FIGURES:
            if 0 < (known := sum(None not in map(figure.of, pair) for pair in self._all)) < len(self._all):
                yield f"The {figure.name} row covers the {known} of {len(self._all)} pairs whose runs both gave it."
        if self.unaffected:
            names = ", ".join(self.unaffected[:_SHOWN]) + ", …" * (len(self.unaffected) > _SHOWN)
            yield f"{len(self.unaffected)} test(s) did not read the variables, and may hide a difference: {names}"

    def _tables(self) -> Iterator[Table]:
        if not self._all:
            return
        may_judge = not self._why_no_verdict()
        title = f"{_SUBJECT}: {len(self._all)} pairs of runs of {len(self._checked)} test(s)"
        columns = ("per run", "A", "B", "B - A", "95% interval", "more than chance")
        yield Table(title, columns, tuple(row.cells(may_judge=may_judge) for row in self._rows))
        moved = sorted((b.passed - a.passed, test, a, b) for test, (a, b) in self._tallies.items() if a != b)
        rows = tuple((self.names[test], f"{a.passed}/{a.runs}", f"{b.passed}/{b.runs}") for _, test, a, b in moved)
        if rows:
            yield Table("Tests that went differently", ("test", "A passed", "B passed"), rows, len(rows) > 4 * _SHOWN)
