"""Figures, tables and plots, in the forms that every report format can show."""

from collections.abc import Mapping, Sequence

from invar_agents.comparison import FIGURES, Comparison, average, coverage_drops, shown_figure, shown_main_path
from invar_agents.history import Entry
from invar_agents.statistics import Verdict, flakiness
from invar_agents.summaries import Summary
from invar_core import Series, Table

_TREND_POINTS = 30


def rate_text(summary: Summary) -> str:
    return f"{summary.passed_runs} of {summary.total_runs} runs passed"


def tables(summaries: Sequence[Summary], comparisons: Mapping[str, Comparison]) -> tuple[Table, ...]:
    columns = ("test", "passed", "success", "95% interval", "flakiness", "tool paths", *FIGURES)
    drift = ("test", "verdict", "success", *FIGURES, "tools called less")
    pairs = list(comparisons.values())
    paths = (
        (comparison.now.test_name, _path_text(comparison.before), _path_text(comparison.now)) for comparison in pairs
    )
    moved = tuple((name, before, now) for name, before, now in paths if before != now)
    is_clean = all(summary.passed_runs == summary.total_runs for summary in summaries)
    is_same_path = all(shown_main_path(pair.before) == shown_main_path(pair.now) for pair in pairs)
    is_steady = is_clean and is_same_path and all(comparison.verdict == Verdict.NO_REGRESSION for comparison in pairs)
    found = (
        Table("Agent tests", columns, tuple(map(_summary_row, summaries)), is_detail=is_clean),
        Table("Against the baseline", drift, tuple(map(_drift_row, pairs)), is_detail=is_steady),
        Table("Main path", ("test", "baseline", "now"), moved, is_detail=is_steady),
    )
    return tuple(table for table in found if table.rows)


def _summary_row(summary: Summary) -> tuple[str, ...]:
    score = flakiness(summary.tally)
    unchecked = summary.total_runs - summary.tally.runs
    level = "high" if score >= 0.5 else "moderate" if score >= 0.2 else "low"
    return (
        summary.test_name,
        f"{summary.passed_runs}/{summary.tally.runs}" + f", {unchecked} unchecked" * bool(unchecked),
        _success(summary),
        "{:.0%} to {:.0%}".format(*summary.success_interval),
        f"{score:g} {level}" if summary.tally.runs > 1 else "-",
        "unstable" if summary.unstable_tool_paths else "stable" if summary.has_trace else "-",
        *(shown_figure(name, average(summary, name)) for name in FIGURES),
    )


def _drift_row(comparison: Comparison) -> tuple[str, ...]:
    before, now = comparison.before, comparison.now
    changes = ([shown_figure(name, average(summary, name)) for summary in (before, now)] for name in FIGURES)
    return (
        now.test_name,
        comparison.verdict.replace("_", " "),
        f"{_success(before)} → {_success(now)}",
        *(old if old == new else f"{old} → {new}" for old, new in changes),
        ", ".join(f"{tool} {was:.0f}% → {rate:.0f}%" for tool, was, rate in coverage_drops(before, now)) or "-",
    )


def _success(summary: Summary) -> str:
    return f"{summary.success_rate:.0f}%" if summary.tally.runs else "-"


def _path_text(summary: Summary) -> str:
    return shown_main_path(summary) + (f" ({summary.main_path.rate:.0f}%)" if summary.main_path.count else "")


def trends(summaries: Sequence[Summary], history: Sequence[Entry]) -> tuple[Series, ...]:
    points: dict[str, list[tuple[str, float]]] = {summary.key: [] for summary in summaries}
    key_by_name = {summary.test_name: summary.key for summary in summaries}
    for entry in history:
        for test in entry.tests:
            if (key := test.test_id or key_by_name.get(test.name, "")) in points:
                points[key].append((shown_time(entry), test.success_rate))
    return tuple(
        Series(f"Success rate of {summary.test_name}", tuple(points[summary.key][-_TREND_POINTS:]), "%")
        for summary in summaries
        if points[summary.key]
    )


def shown_time(entry: Entry) -> str:
    return entry.created_at[:19].replace("T", " ")
