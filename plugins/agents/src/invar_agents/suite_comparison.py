"""A suite beside its baseline, as a whole."""

from collections.abc import Iterable
from typing import Any

from attrs import frozen

from invar_agents.comparison import Comparison
from invar_agents.paired import Estimate, chance_of_fall, change
from invar_agents.planning import Plan
from invar_agents.statistics import Tally, Verdict, fisher
from invar_agents.suite import KIND
from invar_agents.suite_figures import suite_rate
from invar_core import Basis, Check, Issue, Outcome, Remediation, Report, Severity, Table

SUBJECT = "the agent suite"
_NAMED_TESTS = 10


@frozen(kw_only=True)
class SuiteComparison:
    """Rates run from 0 to 1. A few tests have no `verdict` as a suite. `fallen` has the clearest falls first."""

    tests: int
    before: Estimate
    now: Estimate
    change: Estimate
    p_value: float
    verdict: Verdict | None
    margin: float | None
    fallen: tuple[Comparison, ...]
    is_complete: bool

    @property
    def text(self) -> str:
        value, low, high = (100 * number for number in (self.change.value, self.change.low, self.change.high))
        return (
            f"The success rate of {self.tests} tests went from {self.before.value:.1%} to {self.now.value:.1%}, "
            f"by {value:+.1f} points (95% interval {low:+.1f} to {high:+.1f})."
        )

    def report(self) -> Report:
        verdicts = {self.verdict, *(comparison.verdict for comparison in self.fallen)}
        is_calm = not verdicts & {Verdict.REGRESSED, Verdict.INCONCLUSIVE}
        columns = ("test", "baseline", "now", "verdict")
        table = Table("Tests that fell", columns, tuple(map(_fallen_row, self.fallen)), is_detail=is_calm)
        figures = Report(tables=(table,) if table.rows else ())
        if self.verdict == Verdict.REGRESSED:
            check = Check(SUBJECT, KIND, Outcome.VIOLATED, detail=self.text)
            return Report.combine([Report(checks=(check,), issues=(self._issue(),)), figures])
        if self.verdict == Verdict.INCONCLUSIVE:
            check = Check(SUBJECT, KIND, Outcome.UNCHECKED, detail=f"Inconclusive. {self.text} {self._why_open()}")
            return Report.combine([Report(checks=(check,)), figures])
        checks = (Check(SUBJECT, KIND, Outcome.HELD, Basis.SAMPLED, "no regression"),) if self.verdict else ()
        return Report.combine([Report(checks=checks, notes=(self.text,)), figures])

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict and self.verdict.value,
            "compared_tests": self.tests,
            "previous_success_rate": round(100 * self.before.value, 2),
            "current_success_rate": round(100 * self.now.value, 2),
            "change_interval": [round(100 * end, 1) for end in (self.change.low, self.change.high)],
            "p_value": self.p_value,
            "fallen_tests": [comparison.now.test_name for comparison in self.fallen],
        }

    def _issue(self) -> Issue:
        named = ["{}: {} → {}".format(*_fallen_row(comparison)) for comparison in self.fallen[:_NAMED_TESTS]]
        head = f"The suite fell by more than chance explains. {self.text}"
        count = f"{len(self.fallen)} of them passed less often. The clearest falls:"
        advice = "Undo what changed the agent. If the change is meant, a person runs `invar agent bless`."
        remediations = (Remediation("FIX_AGENT", advice).needing_acceptance("the lower baseline too"),)
        message = "\n".join([head, count, *named])
        return Issue("agent_suite_regressed", Severity.BLOCK, SUBJECT, message, None, self.to_dict(), remediations)

    def _why_open(self) -> str:
        if not self.is_complete:
            return "Some runs are missing, or could not be checked."
        return (
            f"A fall of {100 * (self.margin or 0):.3g} points is neither shown nor ruled out. "
            "Raise `runs`, or bless with more (baseline_runs)."
        )


def compare_suite(comparisons: Iterable[Comparison], plan: Plan, *, tests: int = 0) -> SuiteComparison | None:
    """`tests` is how many should have run. None if fewer than two did."""
    comparisons = list(comparisons)
    checked = [comparison for comparison in comparisons if comparison.now.in_rounds.runs]
    if len(checked) < 2:
        return None
    is_complete = len(checked) >= tests and not any(comparison.now.unchecked_runs for comparison in comparisons)
    # Unchecked runs may have been the good ones, so they cannot help to show a fall.
    hopeful = [
        (pair.before.tally, Tally(pair.now.in_rounds.passed + pair.now.unchecked_runs, pair.now.in_rounds.failed))
        for pair in comparisons
        if pair.now.total_runs
    ]
    verdict = plan.suite_verdict(hopeful)
    before, now = suite_rate([pair.before for pair in checked]), suite_rate([pair.now for pair in checked])
    fallen = (pair for pair in checked if pair.now.success_rate < pair.before.success_rate)
    in_rounds = change([(pair.before.tally, pair.now.in_rounds) for pair in checked])
    moved = now.value - before.value
    return SuiteComparison(
        tests=len(checked),
        before=before,
        now=now,
        change=Estimate(moved, min(moved, in_rounds.low), max(moved, in_rounds.high)),
        p_value=chance_of_fall(hopeful),
        verdict=Verdict.INCONCLUSIVE if verdict == Verdict.NO_REGRESSION and not is_complete else verdict,
        margin=plan.suite_margin,
        fallen=tuple(sorted(fallen, key=lambda pair: fisher(pair.before.tally, pair.now.tally))),
        is_complete=is_complete,
    )


def _fallen_row(comparison: Comparison) -> tuple[str, ...]:
    before, now = (f"{summary.passed_runs}/{summary.tally.runs}" for summary in (comparison.before, comparison.now))
    return comparison.now.test_name, before, now, comparison.verdict.replace("_", " ")
