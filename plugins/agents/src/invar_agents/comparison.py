"""A test's summary beside its baseline's."""

from collections.abc import Iterator
from decimal import Decimal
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
        if self.drift or self.now.forbidden_calls or self.rate_verdict == Verdict.REGRESSED:
            return Verdict.REGRESSED
        return Verdict.INCONCLUSIVE if self.unmeasured else self.rate_verdict

    @property
    def why_unmeasured(self) -> str:
        return (
            f"A drift limit is set on {' and '.join(self.unmeasured)}, which the runs or the baseline lack. "
            "Have the agent report that and bless again, or remove the limit."
        )

    def to_dict(self) -> dict[str, Any]:
        before, now = self.before, self.now
        old, new = before.main_path, now.main_path
        change = {
            "previous_path": list(old.path),
            "current_path": list(new.path),
            "previous_rate": old.rate,
            "current_rate": new.rate,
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
            "primary_path_change": change if old.path != new.path and _are_traced(before, now) else None,
            "drift": list(self.drift),
        }


def compare(before: Summary, now: Summary, judge: Judge, limits: DriftLimits) -> Comparison:
    # Unchecked runs may have been the good ones, so they cannot help to show a fall.
    verdict = judge.verdict(before.tally, Tally(now.passed_runs + now.unchecked_runs, now.failed_runs))
    if now.unchecked_runs and verdict == Verdict.NO_REGRESSION:
        verdict = Verdict.INCONCLUSIVE
    is_open = verdict == Verdict.INCONCLUSIVE and not (now.unchecked_runs or now.forbidden_calls)
    return Comparison(
        before=before,
        now=now,
        rate_verdict=verdict,
        needed=judge.runs_needed(before.tally, now.tally) if is_open else None,
        drift=() if now.unchecked_runs else tuple(_drift(before, now, limits)),
        unmeasured=tuple(_unmeasured(before, now, limits)),
    )


def average(summary: Summary, figure: str) -> float | None:
    value: float | None = getattr(summary, f"average_{figure}")
    return value


def coverage_drops(before: Summary, now: Summary) -> list[tuple[str, float, float]]:
    if not _are_traced(before, now):
        return []
    rates = ((tool, was, now.tool_presence.get(tool, 0.0)) for tool, was in before.tool_presence.items())
    return [(tool, was, rate) for tool, was, rate in rates if rate < was - 0.05]  # beyond the files' rounding


def shown_main_path(summary: Summary) -> str:
    return " → ".join(summary.main_path.path) or ("no tool" if summary.has_trace else "not recorded")


def shown_figure(figure: str, value: float | None, *, digits: int = 3) -> str:
    """Without an exponent, and a latency with its unit.

    >>> shown_figure("latency", 0.000184), shown_figure("latency", 12.345), shown_figure("cost", 0.00002)
    ('0.184 ms', '12.3 s', '0.00002')
    """
    if value is None:
        return "-"
    number = Decimal(f"{value:.{digits}g}")
    if figure != "latency":
        return f"{number:f}"
    return f"{number.scaleb(3):f} ms" if 0 < number < 1 else f"{number:f} s"


def _are_traced(before: Summary, now: Summary) -> bool:
    return before.has_trace and now.has_trace


def _unmeasured(before: Summary, now: Summary, limits: DriftLimits) -> Iterator[str]:
    for name in FIGURES:
        if getattr(limits, f"{name}_percent") is not None and _delta(before, now, name) is None:
            yield name
    if (limits.keep_main_path or limits.tool_coverage_points is not None) and not _are_traced(before, now):
        yield "tool calls"


def _delta(before: Summary, now: Summary, figure: str) -> float | None:
    old, new = average(before, figure), average(now, figure)
    return None if old is None or new is None else float(f"{new - old:.6g}")


def _drift(before: Summary, now: Summary, limits: DriftLimits) -> Iterator[str]:
    for name in FIGURES:
        old, new, limit = average(before, name), average(now, name), getattr(limits, f"{name}_percent")
        if old is not None and new is not None and limit is not None and new > old * (1 + limit / 100) * (1 + 1e-9):
            rise = " to ".join(shown_figure(name, value, digits=4) for value in (old, new))
            yield f"Average {name} rose from {rise}, past the limit of {limit:g}%."
    points = limits.tool_coverage_points
    for tool, was, rate in coverage_drops(before, now):
        if points is not None and round(was - rate, 2) > points:
            yield f"{tool} is called in {rate:g}% of runs, down from {was:g}%, past the limit of {points:g} points."
    if limits.keep_main_path and _are_traced(before, now) and not _leading_paths(before) & _leading_paths(now):
        yield f"The main path changed from {shown_main_path(before)} to {shown_main_path(now)}."


def _leading_paths(summary: Summary) -> set[tuple[str, ...]]:
    return {path.path for path in summary.leading_paths}
