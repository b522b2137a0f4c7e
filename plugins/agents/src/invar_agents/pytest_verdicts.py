"""Verdicts against the baseline under pytest.

pytest runs each item once and, with xdist, in any process. So the suite gets a single round, each item sends its
summary along with its report, and the suite is judged where the reports arrive.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, Literal

import pytest
from attrs import frozen

from invar_agents.comparison import compare
from invar_agents.judging import Results
from invar_agents.planning import Plan
from invar_agents.records import Run
from invar_agents.settings import DriftLimits
from invar_agents.suite_comparison import compare_suite
from invar_agents.suite_figures import metrics
from invar_agents.summaries import Summary, is_settled_by, summarise, tally_of, with_added_runs
from invar_core import Outcome, Report, from_plain, to_plain


@frozen(kw_only=True)
class Entry:
    """A test's part in the suite of the project at `root`."""

    root: str
    plan: Plan
    before: Summary
    now: Summary

    def report(self, runs: list[Run], drift: DriftLimits) -> Report:
        key, comparison = self.now.key, compare(self.before, self.now, self.plan.judge, drift)
        results = Results(
            summaries=[self.now],
            comparisons={key: comparison},
            runs={key: runs},
            is_gated=True,
            margin=self.plan.judge.margin,
        )
        return results.judged(self.now)

    def to_dict(self) -> Any:
        return to_plain(self)


def settle(runs: list[Run], run: Callable[[], Run], before: Summary, plan: Plan) -> Summary:
    """Add to a test's first `runs` until its verdict is settled."""
    first = len(runs)
    while not is_settled_by(runs) and (more := plan.judge.more_runs(before.tally, tally_of(runs))):
        runs += [run() for _ in range(more)]
    return with_added_runs(summarise(before.test_name, before.key, runs), runs[first:], before, plan.judge)


def suite_verdicts(entries: Iterable[dict[str, Any]]) -> list[tuple[Outcome, str]]:
    """For each project, the outcome and what to print."""
    by_root: dict[str, list[Entry]] = defaultdict(list)
    for entry in (from_plain(data, Entry) for data in entries):
        by_root[entry.root].append(entry)
    verdicts = []
    for suite in by_root.values():
        plan = suite[0].plan
        comparisons = (compare(entry.before, entry.now, plan.judge, DriftLimits()) for entry in suite)
        if whole := compare_suite(comparisons, plan):
            report = whole.report()
            outcome = report.checks[0].outcome if report.checks else Outcome.HELD
            texts = [issue.message for issue in report.issues] or report.notes or [report.checks[0].detail]
            figures = ", ".join(f"{one.label} {one.value:g}%" for one in metrics([entry.now for entry in suite]))
            verdicts.append((outcome, "\n".join([*texts, figures])))
    return verdicts


def add_to_junit(config: pytest.Config, name: str, outcome: Outcome, text: str) -> None:
    """As one more test case. Only the JUnit writer is told, since other plugins expect an item behind each report."""
    ended: dict[Outcome, tuple[Literal["passed", "failed", "skipped"], Any]] = {
        Outcome.VIOLATED: ("failed", text),
        Outcome.UNCHECKED: ("skipped", ("invar", 0, text)),
    }
    phases: Any = (("call", *ended.get(outcome, ("passed", None))), ("teardown", "passed", None))
    for writer in (plugin for plugin in config.pluginmanager.get_plugins() if type(plugin).__name__ == "LogXML"):
        for when, result, reason in phases:
            report = pytest.TestReport(f"invar::{name}", ("invar", None, name), {}, result, reason, when)
            writer.pytest_runtest_logreport(report)
