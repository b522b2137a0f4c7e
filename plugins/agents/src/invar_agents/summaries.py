"""One test's runs as figures, under the field names of invarium's reports and baselines."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import attrs
from attrs import field, frozen
from attrs.validators import and_, ge, le

from invar_agents.records import Run
from invar_agents.settings import MAX_RUNS
from invar_agents.statistics import Judge, Tally, flakiness, interval, pass_hat_k

MAX_K = 8
_MAX_REASONS = 10
_valid_count = and_(ge(0), le(10 * MAX_RUNS))


@frozen
class ToolPath:
    path: tuple[str, ...]
    count: int
    rate: float


@frozen(kw_only=True)
class Summary:
    """Rates run from 0 to 100, and leave unchecked runs out. invarium's files have no `test_id`.

    `forbidden_calls` counts the runs that called each forbidden tool. Where the runs' outcomes decided how many were
    made, `corrected_pass_hat` has unbiased estimates of pass^1, pass^2 and so on, from 0 to 1. `added` are
    the runs that the test got after the suite's rounds, to settle its own verdict.
    """

    test_name: str
    test_id: str | None = None
    total_runs: int
    passed_runs: int = field(validator=_valid_count)
    failed_runs: int = field(validator=_valid_count)
    unchecked_runs: int = field(default=0, validator=_valid_count)
    failure_reasons: tuple[str, ...] = ()
    failure_categories: dict[str, int] = field(factory=dict)
    average_steps: float | None = None
    average_latency: float | None = None
    average_cost: float | None = None
    tool_presence: dict[str, float] = field(factory=dict)
    common_tool_paths: tuple[ToolPath, ...] = ()
    unstable_tool_paths: bool = False
    runs_without_tools: int = field(default=0, validator=_valid_count)
    runs_without_trace: int = field(default=0, validator=_valid_count)
    forbidden_calls: dict[str, int] = field(factory=dict)
    corrected_pass_hat: tuple[float, ...] = ()
    fingerprint: str = ""  # of a case's content
    added: Tally = field(default=Tally(0, 0))
    tags: tuple[str, ...] = ()

    def __attrs_post_init__(self) -> None:
        if self.passed_runs + self.failed_runs + self.unchecked_runs != self.total_runs:
            raise ValueError(f"the runs of {self.test_name} do not add up to total_runs")
        if not (0 <= self.added.passed <= self.passed_runs and 0 <= self.added.failed <= self.failed_runs):
            raise ValueError(f"the added runs of {self.test_name} are not among its runs")

    @property
    def key(self) -> str:
        return self.test_id or self.test_name

    @property
    def tally(self) -> Tally:
        return Tally(self.passed_runs, self.failed_runs)

    @property
    def in_rounds(self) -> Tally:
        return Tally(self.passed_runs - self.added.passed, self.failed_runs - self.added.failed)

    @property
    def success_rate(self) -> float:
        return round(100 * self.pass_hat[0], 2) if self.tally.runs else 0.0

    @property
    def pass_hat(self) -> tuple[float, ...]:
        """The chance that k runs all pass, for k from 1 on."""
        powers = range(1, min(self.tally.runs, MAX_K) + 1)
        return self.corrected_pass_hat or tuple(pass_hat_k([self.tally], k) for k in powers)

    @property
    def success_interval(self) -> tuple[float, float]:
        """From the counts, and widened to hold a corrected rate."""
        low, high = interval(self.tally)
        return min([low, *self.pass_hat[:1]]), max([high, *self.pass_hat[:1]])

    @property
    def has_trace(self) -> bool:
        return self.runs_without_trace < self.total_runs

    @property
    def leading_paths(self) -> list[ToolPath]:
        """The most common, with any that tie. `common_tool_paths` leaves out the path with no call."""
        rate = round(100 * self.runs_without_tools / (self.total_runs or 1), 2)
        paths = [*self.common_tool_paths, ToolPath((), self.runs_without_tools, rate)]
        return [path for path in paths if path.count == max(other.count for other in paths)]

    @property
    def main_path(self) -> ToolPath:
        return self.leading_paths[0]

    def to_dict(self) -> dict[str, Any]:
        return attrs.asdict(self) | {
            "success_rate": self.success_rate,
            "success_interval": [round(100 * end, 1) for end in self.success_interval],
            "pass_hat_k": {str(k): round(chance, 4) for k, chance in enumerate(self.pass_hat, 1)},
            "flakiness_score": flakiness(self.tally),
            "regression": None,
        }


def summarise(name: str, test_id: str, runs: Sequence[Run]) -> Summary:
    outcomes = Counter(run.outcome for run in runs)
    reasons = Counter(message for run in runs for message in dict.fromkeys(problem.message for problem in run.problems))
    paths = Counter(run.path for run in runs if run.has_trace)
    tools = Counter(tool for path in paths.elements() for tool in set(path))
    common = [(path, count) for path, count in paths.most_common() if path][:3]
    return Summary(
        test_name=name,
        test_id=test_id,
        total_runs=len(runs),
        passed_runs=outcomes["passed"],
        failed_runs=outcomes["failed"],
        unchecked_runs=outcomes["unchecked"],
        failure_reasons=tuple(
            f"{text} ({count}/{len(runs)} runs)" for text, count in reasons.most_common(_MAX_REASONS)
        ),
        failure_categories=dict(Counter(problem.category for run in runs for problem in run.problems)),
        average_steps=_average(runs, "steps"),
        average_latency=_average(runs, "latency"),
        average_cost=_average(runs, "cost"),
        tool_presence={tool: round(100 * count / len(runs), 2) for tool, count in sorted(tools.items())},
        common_tool_paths=tuple(ToolPath(path, count, round(100 * count / len(runs), 2)) for path, count in common),
        unstable_tool_paths=len(paths) > 1,
        runs_without_tools=paths[()],
        runs_without_trace=len(runs) - paths.total(),
        forbidden_calls=forbidden_calls(runs),
    )


def tally_of(runs: Sequence[Run]) -> Tally:
    return Tally(*(sum(run.outcome == outcome for run in runs) for outcome in ("passed", "failed")))


def with_added_runs(summary: Summary, added: Sequence[Run], before: Summary, judge: Judge) -> Summary:
    """For a test whose last runs, `added`, were asked for by the judge."""
    if not added:
        return summary
    summary = attrs.evolve(summary, added=tally_of(added))
    if summary.unchecked_runs:
        return summary
    corrected = judge.unbiased_pass_hat(before.tally, summary.tally, summary.in_rounds.runs, MAX_K)
    return attrs.evolve(summary, corrected_pass_hat=tuple(round(chance, 6) for chance in corrected))


def is_settled_by(runs: Sequence[Run]) -> bool:
    """Whether no further run could make the test pass."""
    return any(run.outcome == "unchecked" for run in runs) or bool(forbidden_calls(runs))


def forbidden_calls(runs: Sequence[Run]) -> dict[str, int]:
    """How many failed runs called each tool that the test forbids.

    A run may fail an earlier assertion and never reach the rule. The runs that passed on the same input show that rule.
    """
    rules: dict[str, set[str]] = defaultdict(set)
    passed, failed = ([run for run in runs if run.outcome == outcome] for outcome in ("passed", "failed"))
    allowed = {tool for run in passed for tool in run.path}
    for run in passed:
        rules[run.prompt] |= run.forbidden_tools(passed=True) - allowed
    called = (run.forbidden_tools(passed=False) | rules[run.prompt].intersection(run.path) for run in failed)
    return dict(Counter(tool for tools in called for tool in sorted(tools)))


def _average(runs: Sequence[Run], name: str) -> float | None:
    values = [value for run in runs if (value := run.figure(name)) is not None]
    return float(f"{sum(values) / len(values):.6g}") if values else None
