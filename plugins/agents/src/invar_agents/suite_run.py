"""A suite run beside its baseline: how many runs, and what they show."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from attrs import define, evolve, field

from invar_agents import artifacts
from invar_agents.baselines import Baseline, edited_cases, file_of, load_baseline, some_of
from invar_agents.comparison import compare
from invar_agents.discovery import FoundTest, parent_of
from invar_agents.judging import Results
from invar_agents.planning import Plan, Schedule, baseline_runs, plan_for
from invar_agents.records import Run
from invar_agents.replays import as_replay
from invar_agents.running import prepare_watchers
from invar_agents.settings import RUNS_TO_COMPARE, AgentSettings
from invar_agents.statistics import Tally, Verdict
from invar_agents.suite import KIND, Suite
from invar_agents.suite_comparison import compare_suite
from invar_agents.summaries import Summary, is_settled_by, summarise, tally_of, with_added_runs
from invar_core import Check, Executor, InvarError, Outcome, Report


def judged_against(
    summaries: Sequence[Summary], before: Mapping[str, Summary], plan: Plan, settings: AgentSettings, *, is_gated: bool
) -> Results:
    comparisons = {
        summary.key: compare(before[summary.key], summary, plan.judge, settings.drift)
        for summary in summaries
        if summary.key in before
    }
    suite = compare_suite(comparisons.values(), plan if is_gated else Plan(), tests=plan.judge.tests)
    return Results(
        summaries=summaries, comparisons=comparisons, is_gated=is_gated, margin=plan.judge.margin, suite=suite
    )


def mismatch(file: str) -> Check:
    detail = "the baseline has none of these tests. Bless them, or run `invar agent test --baseline FILE`"
    return Check(file, KIND, Outcome.UNCHECKED, detail=detail)


@define(kw_only=True)
class SuiteRun:
    """`runs` is the flag, which outranks all else. With `is_blessing`, the runs are to make a new baseline."""

    suite: Suite
    baseline_file: Path | None
    is_gated: bool
    runs: int | None = None
    is_blessing: bool = False
    before: dict[str, Summary] = field(init=False, factory=dict)
    _baseline: Baseline | None = field(init=False, default=None)
    _plan: Plan = field(init=False, factory=Plan)
    _schedule: Schedule = field(init=False, factory=lambda: Schedule(Plan(), {}))

    def carry_out(self) -> None:
        """Collect and run. If that is interrupted, the finished runs are stored first."""
        suite, context = self.suite, self.suite.context
        artifacts.withdraw_reports(context, suite.options.report_dir)
        baseline = load_baseline(self.baseline_file) if self.baseline_file else None
        try:
            with context.executor(suite.options.settings.jobs) as executor:
                suite.collect(executor)
                self.run_against(baseline, executor)
        except (KeyboardInterrupt, InvarError):
            if finished := sum(map(len, suite.runs.values())):
                detail = "the command was interrupted, so runs are missing"
                suite.not_run.append(Check(self._place(), KIND, Outcome.UNCHECKED, detail=detail))
                self.stored(Results.report, interrupted=True)
                context.warn(f"The {finished} finished runs were kept: see `invar agent report`.")
            raise

    def run_against(self, baseline: Baseline | None, executor: Executor) -> None:
        suite = self.suite
        self._baseline = baseline
        self.before = baseline.matched([test.id for test in suite.found], suite.context.root) if baseline else {}
        compared = {test.id: self.before[test.id].tally for test in suite.tests if test.id in self.before}
        self._plan = plan_for(suite.options.settings, len(compared))
        self._schedule = Schedule(self._plan, compared)
        if not suite.tests:
            # A file that cannot be loaded has said why, and may well hold tests.
            if suite.found or not any(check.outcome == Outcome.UNCHECKED for check in suite.not_run):
                suite.not_run.append(Check(self._place(), KIND, Outcome.UNCHECKED, detail=self._why_nothing_ran()))
            return
        try:
            watchers = prepare_watchers(suite.context, suite.options.mode)
        except Exception as error:
            suite.cannot_watch(error)
            return
        suite.context.warn(self._forecast())
        suite.perform(
            executor, self._first_runs, self._more_runs, watchers, partial(artifacts.import_writers, suite.context)
        )

    def results(self) -> Results:
        suite, labels, settings = self.suite, self.suite.labels(), self.suite.options.settings
        summaries = [self._summary(test, labels[test.id]) for test in suite.tests if suite.runs.get(test.id)]
        results = judged_against(summaries, self.before, self._plan, settings, is_gated=self.is_gated)
        return evolve(results, runs=suite.runs, lines={test.id: test.line for test in suite.tests})

    def stored(
        self, judge: Callable[[Results], Report], *, interrupted: bool = False, html: Path | None = None
    ) -> Report:
        """The whole report, once it is on disk."""
        suite, results = self.suite, self.results()
        report = Report.combine([judge(results), Report(checks=tuple(suite.not_run), notes=suite.budget.notes())])
        if suite.options.mode == "replay":
            report = as_replay(report)
        report = artifacts.store(
            suite.context,
            suite.options,
            results,
            report,
            gaps=suite.not_run,
            baseline_comparison=self._comparison_document(results),
            interrupted=interrupted,
        )
        if html:
            artifacts.write_page(suite.context, "html", html, report)
        return report

    def remarks_on_baseline(self, results: Results) -> Report:
        if not results.summaries:
            return Report()
        if self.baseline_file is None:
            advice = "There is no baseline, so any failed run fails. A person records one with `invar agent bless`."
            advice += " Until then, no drift limit applies." if (drift := self.suite.options.settings.drift) else ""
            return Report(notes=(advice,) if self.is_gated or drift else ())
        file = self.suite.context.relative(self.baseline_file)
        notes = [f"Baseline: {file}"]
        if new := [summary.test_name for summary in results.summaries if summary.key not in self.before]:
            notes.append(f"Not in the baseline, so any failed run fails: {some_of(new)}")
        if any(summary.corrected_pass_hat for summary in results.summaries):
            notes.append("Success rates are corrected for the runs that were added after a failure.")
        if gone := self.gone():
            notes.append(f"In the baseline, but not found: {some_of([report.test_name for report in gone])}")
        notes += edited_cases(results.summaries, self.before)
        usual = self._plan.first_runs if self._plan.judge.margin is None else RUNS_TO_COMPARE
        thin = [comparison for comparison in results.comparisons.values() if comparison.now.total_runs < usual]
        if self.is_gated and (
            names := [comparison.now.test_name for comparison in thin if not comparison.now.failed_runs]
        ):
            notes.append(f"Under {usual} runs can all pass after a fall. Raise `runs` of: {some_of(names)}")
        return Report(checks=(mismatch(file),) if self.is_gated and not results.comparisons else (), notes=tuple(notes))

    def gone(self) -> list[Summary]:
        """The baseline's tests that should be under the path, and are not."""
        suite, used = self.suite, {report.key for report in self.before.values()}
        unread = {check.subject for check in suite.not_run}
        unread |= {test.id for test in suite.found if test.skip or test.obstacle}  # its cases are not known

        def is_expected(test_id: str) -> bool:
            file = file_of(test_id)
            is_read = unread.isdisjoint((file, parent_of(test_id)))
            return is_read and (suite.context.root / file).resolve().is_relative_to(suite.options.path)

        unused = (report for report in (self._baseline.reports if self._baseline else ()) if report.key not in used)
        return [report for report in unused if report.test_id is None or is_expected(report.test_id)]

    def _summary(self, test: FoundTest, label: str) -> Summary:
        runs = self.suite.runs[test.id]
        summary = evolve(summarise(label, test.id, runs), tags=test.tags, fingerprint=test.fingerprint)
        if (in_rounds := self._schedule.in_rounds.get(test.id)) is None or self._schedule.is_in_round(test.id):
            return summary
        return with_added_runs(summary, runs[in_rounds.runs :], self.before[test.id], self._plan.judge)

    def _is_judged(self, test: FoundTest) -> bool:
        return self.is_gated and test.id in self.before

    def _first_runs(self, test: FoundTest) -> int:
        usual = test.runs or self.suite.options.settings.runs
        is_compared = test.id in self.before and (self.is_gated or self.suite.options.settings.drift)
        at_least = baseline_runs(self.suite.options.settings, len(self.suite.tests)) if self.is_blessing else 1
        return self.runs or max(usual or (self._plan.first_runs if is_compared else 1), at_least)

    def _more_runs(self, test: FoundTest, runs: list[Run]) -> dict[str, int]:
        if not self._is_judged(test):
            return {}
        failed = tally_of(runs).failed  # an unchecked run may have been a good one
        return self._schedule.more_runs(test.id, Tally(len(runs) - failed, failed), may_go_on=not is_settled_by(runs))

    def _forecast(self) -> str:
        tests = self.suite.tests
        if self.suite.options.mode == "replay":
            return f"Replaying {len(tests)} agent test(s)."
        least = [self._first_runs(test) for test in tests]
        most = [
            max(runs, self._plan.judge.max_runs * self._is_judged(test))
            for runs, test in zip(least, tests, strict=True)
        ]
        text = f"Running {len(tests)} agent test(s): {sum(least)} runs"
        text += f", and at most {sum(most)} if answers stay open." if most != least else "."
        costs = [self.before[test.id].average_cost if test.id in self.before else None for test in tests]
        if None in costs:
            return text
        low, high = (
            sum(runs * (cost or 0) for runs, cost in zip(counts, costs, strict=True)) for counts in (least, most)
        )
        return f"{text} At the baseline's cost, that is {low:.4g}" + (f" to {high:.4g}." if high > low else ".")

    def _place(self) -> str:
        return self.suite.context.relative(self.suite.options.path)

    def _why_nothing_ran(self) -> str:
        options = self.suite.options
        if not self.suite.found:
            return "no agent test was found. They are @agent_test functions in files named test_*.py or *_test.py"
        choice = options.only or options.filter
        return f"no agent test that matches {choice!r} could run" if choice else "no agent test could run"

    def _comparison_document(self, results: Results) -> dict[str, Any]:
        entries = [comparison.to_dict() for comparison in results.comparisons.values()]
        verdicts = Counter(entry["verdict"].replace("_", " ") for entry in entries)
        return {
            "available": self._baseline is not None,
            "suite_mismatch": self._baseline is not None and not entries,
            "regressions": [entry for entry in entries if entry["verdict"] == Verdict.REGRESSED],
            "suite": results.suite and results.suite.to_dict(),
            "tests": entries,
            "matched_tests": [entry["test_name"] for entry in entries],
            "current_only_tests": [
                summary.test_name for summary in results.summaries if summary.key not in self.before
            ],
            "baseline_only_tests": [report.test_name for report in self.gone()],
            "summary": ", ".join(f"{name}: {count}" for name, count in verdicts.items()) or "nothing was compared",
        }
