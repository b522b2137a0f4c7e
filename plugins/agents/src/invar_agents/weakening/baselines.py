"""A baseline that later runs can meet more easily."""

from collections.abc import Iterator, Mapping

from invar_agents.settings import DriftLimits
from invar_agents.summaries import Summary
from invar_core import Location
from invar_core.weakening import Weakening, change_id

CODE = "agent_baseline_lowered"
_AVERAGES = {"steps_percent": "average_steps", "latency_percent": "average_latency", "cost_percent": "average_cost"}


def lowered(
    subject: str, old: Summary | None, new: Summary | None, limits: DriftLimits, file: str
) -> Iterator[Weakening]:
    for what in _differences(old, new, limits):
        message = f"its baseline {what}"
        yield Weakening(CODE, subject, message, change_id(CODE, subject, what), Location(file))


def _differences(old: Summary | None, new: Summary | None, limits: DriftLimits) -> Iterator[str]:
    """A test with no entry must pass every run. Drift counts only where it has a limit."""
    if new is None:
        if old and limits != DriftLimits():
            yield "is gone, so the drift limits no longer apply to it"
        return
    if new.success_rate < (before := old.success_rate if old else 100):
        yield f"now asks for {new.success_rate:g}% of the runs to pass, and no longer {before:g}%"
    if old is None:
        return
    if new.tally.runs < old.tally.runs:
        yield f"rests on {new.tally.runs} runs, and no longer {old.tally.runs}, so a fall is harder to show"
    for limit, key in _AVERAGES.items():
        first, second = getattr(old, key), getattr(new, key)
        if getattr(limits, limit) is not None and first is not None and (second is None or second > first):
            yield f"has {key} {second}, and no longer {first}"
    if limits.tool_coverage_points is not None and (rarer := _rarer(old.tool_presence, new.tool_presence)):
        yield f"expects fewer runs to call {rarer}"
    if limits.keep_main_path and not {one.path for one in new.leading_paths} <= {one.path for one in old.leading_paths}:
        yield f"has another main path: {', '.join(new.leading_paths[0].path) or 'no tool'}"


def _rarer(old: Mapping[str, float], new: Mapping[str, float]) -> str:
    return ", ".join(f"{tool} ({new.get(tool, 0):g}%)" for tool, rate in old.items() if new.get(tool, 0) < rate)
