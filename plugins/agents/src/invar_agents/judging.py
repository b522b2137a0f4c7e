"""From a suite's figures to the host's report."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from attrs import evolve, field, frozen

from invar_agents.baselines import file_of
from invar_agents.comparison import Comparison
from invar_agents.displays import rate_text, tables
from invar_agents.planning import MANY_TESTS
from invar_agents.records import Run
from invar_agents.statistics import Verdict
from invar_agents.suite import KIND
from invar_agents.suite_comparison import SuiteComparison
from invar_agents.suite_figures import metrics, tag_tables
from invar_agents.summaries import Summary
from invar_core import Basis, Check, Issue, Location, Outcome, Remediation, Report, Severity

_MAX_WATCHER_ISSUES = 5
_SHOWN_REASONS = 3


@frozen(kw_only=True)
class Results:
    """`comparisons`, `runs` and `lines` are by test id. `is_gated` is --fail-on-regression.

    `margin` is the fall, from 0 to 1, that each test had to rule out on its own, if any.
    """

    summaries: Sequence[Summary]
    comparisons: Mapping[str, Comparison] = field(factory=dict)
    runs: Mapping[str, Sequence[Run]] = field(factory=dict)
    lines: Mapping[str, int | None] = field(factory=dict)
    is_gated: bool = False
    margin: float | None = None
    suite: SuiteComparison | None = None

    def report(self) -> Report:
        by_tag = Report(tables=tag_tables(self.summaries, self.comparisons))
        by_test = tables(self.summaries, self.comparisons)
        if len(self.summaries) > MANY_TESTS:  # a row for each would bury the suite's figures
            by_test = tuple(evolve(table, is_detail=True) for table in by_test)
        figures = Report(metrics=metrics(self.summaries), tables=by_test)
        whole = self.suite.report() if self.suite else Report()
        return Report.combine([*map(self.judged, self.summaries), whole, by_tag, figures])

    @property
    def has_regression(self) -> bool:
        verdicts = [comparison.verdict for comparison in self.comparisons.values()]
        return Verdict.REGRESSED in (*verdicts, self.suite and self.suite.verdict)

    def location(self, summary: Summary) -> Location | None:
        raised_at = (run.line for run in self.runs.get(summary.key, ()) if run.line)
        line = next(raised_at, self.lines.get(summary.key))
        return Location(file_of(summary.test_id), line) if summary.test_id else None

    def judged(self, summary: Summary) -> Report:
        comparison, runs = self.comparisons.get(summary.key), self.runs.get(summary.key, ())
        is_tolerant = self.is_gated and comparison is not None
        issues = list(self._issues(summary, comparison, is_tolerant))
        gaps = list(_gaps(summary, runs, comparison, is_tolerant))
        detail = rate_text(summary) + (f"; {comparison.verdict.replace('_', ' ')}" if comparison else "")
        if is_violated := any(issue.severity == Severity.BLOCK for issue in issues):
            outcome = Outcome.VIOLATED
        else:
            outcome, detail = (Outcome.UNCHECKED, " ".join(gaps)) if gaps else (Outcome.HELD, detail)
        basis = Basis.SAMPLED if outcome == Outcome.HELD else None
        check = Check(summary.key, KIND, outcome, basis, detail, seconds=round(sum(run.seconds for run in runs), 3))
        return Report(checks=(check,), issues=(*issues, *self._watchers_issues(summary, is_violated)))

    def _issues(self, summary: Summary, comparison: Comparison | None, is_tolerant: bool) -> Iterator[Issue]:
        has_fallen = comparison is not None and comparison.rate_verdict == Verdict.REGRESSED
        if summary.forbidden_calls and is_tolerant:  # otherwise any failed run blocks
            advice = "Read the failed runs' traces, and keep the agent from that tool. No baseline allows such a call."
            evidence: dict[str, Any] = {"forbidden_calls": summary.forbidden_calls}
            lines = [*forbidden_lines(summary), *summary.failure_reasons[:_SHOWN_REASONS]]
            yield self._issue("agent_used_forbidden_tool", True, summary, lines, advice, evidence)
        if comparison and (has_fallen or comparison.drift):
            fall = f"The success rate fell: {rate_text(summary)}, against {rate_text(comparison.before)} before."
            lines = [*([fall, *summary.failure_reasons[:_SHOWN_REASONS]] if has_fallen else []), *comparison.drift]
            advice = "Undo what changed the agent. If the change is meant, a person runs `invar agent bless`."
            yield self._issue("agent_regressed", True, summary, lines, advice, comparison.to_dict())
        if summary.failed_runs and not has_fallen and not (is_tolerant and summary.forbidden_calls):
            is_cleared = comparison is not None and comparison.rate_verdict == Verdict.NO_REGRESSION
            points = 100 * self.margin if is_cleared and self.margin else None
            remark = f" The runs speak against a fall of {points:g} points." if points else ""
            against = f" The baseline has {rate_text(comparison.before)}.{remark}" if comparison else ""
            head = f"{summary.failed_runs} of {summary.total_runs} runs failed.{against}"
            advice = "Read the failed runs' traces, and fix the agent or the test."
            evidence = {"failure_categories": summary.failure_categories}
            lines = [head, *summary.failure_reasons[:_SHOWN_REASONS]]
            yield self._issue("agent_failed", not is_tolerant, summary, lines, advice, evidence)

    def _issue(
        self, code: str, is_blocking: bool, summary: Summary, lines: list[str], advice: str, evidence: dict[str, Any]
    ) -> Issue:
        failed = next((run for run in self.runs.get(summary.key, ()) if run.outcome == "failed"), None)
        if failed and failed.result:
            evidence = evidence | {"failed_path": list(failed.path), "reply": failed.result.get("final_output")}
        severity = Severity.BLOCK if is_blocking else Severity.WARN
        message = f"{summary.test_name}: " + "\n".join(lines)
        change = "the lower baseline too" if code == "agent_regressed" else ""
        remediations = (Remediation("FIX_AGENT", advice).needing_acceptance(change),)
        return Issue(code, severity, summary.key, message, self.location(summary), evidence, remediations)

    def _watchers_issues(self, summary: Summary, may_block: bool) -> Iterator[Issue]:
        """Each once, and no graver than the verdict on the test."""
        distinct: dict[tuple[str, str], Issue] = {}
        for issue in (issue for run in self.runs.get(summary.key, ()) for issue in run.issues):
            distinct.setdefault((issue.code, issue.message), issue)
        for issue in sorted(distinct.values(), key=lambda issue: -issue.severity.rank)[:_MAX_WATCHER_ISSUES]:
            severity = Severity.WARN if issue.severity == Severity.BLOCK and not may_block else issue.severity
            evidence = issue.evidence | {"test": summary.key}
            yield evolve(issue, severity=severity, evidence=evidence, location=issue.location or self.location(summary))


def forbidden_lines(summary: Summary) -> list[str]:
    calls = summary.forbidden_calls.items()
    return [f"{count} of {summary.total_runs} runs called the forbidden tool {tool}." for tool, count in calls]


def _gaps(summary: Summary, runs: Sequence[Run], comparison: Comparison | None, is_tolerant: bool) -> Iterator[str]:
    if summary.unchecked_runs:
        yield f"{summary.unchecked_runs} of {summary.total_runs} runs could not be checked."
        yield from (gap for gap, _ in Counter(gap for run in runs for gap in run.gaps).most_common(_SHOWN_REASONS))
    if is_tolerant and comparison and comparison.needed:
        baseline_runs, needed = comparison.needed
        yield f"Inconclusive: {rate_text(summary)}, against {rate_text(comparison.before)} before."
        if baseline_runs > comparison.before.tally.runs:
            yield f"At these rates, about {needed} runs are needed, and a baseline of {baseline_runs} (baseline_runs)."
        else:
            yield f"At these rates, about {needed} runs are needed (max_runs)."
    if comparison and comparison.unmeasured:
        yield comparison.why_unmeasured
