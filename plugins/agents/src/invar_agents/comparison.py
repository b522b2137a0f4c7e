"""A test's summary beside its baseline's."""

from collections.abc import Iterator
from typing import Any

from attrs import frozen

from invar_agents.settings import DriftLimits
from invar_agents.statistics import Judge, Tally, Verdict, fisher
from invar_agents.summaries import Summary

FIGURES = ("steps", "latency", "cost")


@frozen(kw_only=True)
class Comparison:
    """`rate_verdict` is on the success rate alone. `needed` is the runs, in the baseline and now, to settle it."""

    before: Summary
    now: Summary
    rate_verdict: Verdict
    needed: tuple[int, int] | None
    drift: tuple[str, ...]
    unmeasured: tuple[str, ...]

    @property
    def verdict(self) -> Verdict:
        return Verdict.REGRESSED if self.drift else self.rate_verdict

    def to_dict(self) -> dict[str, Any]:
        before, now = self.before, self.now
        old, new = before.main_path, now.main_path
        change = {
            "previous_path": list(old.path) if old else [],
            "current_path": list(new.path) if new else [],
            "previous_rate": old.rate if old else 0.0,
            "current_rate": new.rate if new else 0.0,
        }
        return {
            "test_name": now.test_name,
            "test_id": now.test_id,
            "verdict": self.verdict.value,
            "previous_success_rate": before.success_rate,
            "current_success_rate": now.success_rate,
            "p_value": fisher(before.tally, now.tally),
            "baseline_runs_needed": self.needed and self.needed[0],
            "runs_needed": self.needed and self.needed[1],
            "step_delta": _delta(before, now, "steps"),
            "latency_delta": _delta(before, now, "latency"),
            "cost_delta": _delta(before, now, "cost"),
            "failure_categories": now.failure_categories,
            "tool_coverage_drops": [
                {"tool_name": tool, "previous_rate": was, "current_rate": rate, "delta": round(rate - was, 2)}
                for tool, was, rate in coverage_drops(before, now)
            ],
            "primary_path_change": change if change["previous_path"] != change["current_path"] else None,
            "drift": list(self.drift),
        }


def compare(before: Summary, now: Summary, judge: Judge, limits: DriftLimits) -> Comparison:
    # Unchecked runs may have been the good ones, so they cannot help to show a fall.
    verdict = judge.verdict(before.tally, Tally(now.passed_runs + now.unchecked_runs, now.failed_runs))
    if now.unchecked_runs and verdict == Verdict.NO_REGRESSION:
        verdict = Verdict.INCONCLUSIVE
    is_open = verdict == Verdict.INCONCLUSIVE and not now.unchecked_runs
    limited = [name for name in FIGURES if getattr(limits, f"{name}_percent") is not None]
    return Comparison(
        before=before,
        now=now,
        rate_verdict=verdict,
        needed=judge.runs_needed(before.tally, now.tally) if is_open else None,
        drift=() if now.unchecked_runs else tuple(_drift(before, now, limits)),
        unmeasured=tuple(name for name in limited if _delta(before, now, name) is None),
    )


def average(summary: Summary, figure: str) -> float | None:
    value: float | None = getattr(summary, f"average_{figure}")
    return value


def coverage_drops(before: Summary, now: Summary) -> list[tuple[str, float, float]]:
    rates = ((tool, was, now.tool_presence.get(tool, 0.0)) for tool, was in before.tool_presence.items())
    return [(tool, was, rate) for tool, was, rate in rates if rate < was - 0.05]  # beyond the files' rounding


def shown_main_path(summary: Summary) -> str:
    return " → ".join(summary.main_path.path) if summary.main_path else "no tool"


def _delta(before: Summary, now: Summary, figure: str) -> float | None:
    old, new = average(before, figure), average(now, figure)
    return None if old is None or new is None else float(f"{new - old:.6g}")


def _drift(before: Summary, now: Summary, limits: DriftLimits) -> Iterator[str]:
    for name in FIGURES:
        old, new, limit = average(before, name), average(now, name), getattr(limits, f"{name}_percent")
        if old is not None and new is not None and limit is not None and new > old * (1 + limit / 100) * (1 + 1e-9):
            yield f"Average {name} rose from {old:g} to {new:g}, past the limit of {limit:g}%."
    points = limits.tool_coverage_points
    for tool, was, rate in coverage_drops(before, now):
        if points is not None and round(was - rate, 2) > points:
            yield f"{tool} is called in {rate:g}% of runs, down from {was:g}%, past the limit of {points:g} points."
    if limits.keep_main_path and not _leading_paths(before) & _leading_paths(now):
        yield f"The main path changed from {shown_main_path(before)} to {shown_main_path(now)}."


def _leading_paths(summary: Summary) -> set[tuple[str, ...]]:
    paths = summary.common_tool_paths
    return {each.path for each in paths if each.count == paths[0].count} or {()}
