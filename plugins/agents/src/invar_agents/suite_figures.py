"""The figures of many tests together: the success rate, pass^k, and the rate by tag."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from invar_agents.comparison import Comparison
from invar_agents.paired import Estimate, mean_rate
from invar_agents.summaries import MAX_K, Summary
from invar_core import Metric, Table


def suite_rate(summaries: Sequence[Summary]) -> Estimate:
    """The mean of tests that each have a checked run."""
    tallies = [summary.in_rounds if summary.in_rounds.runs else summary.tally for summary in summaries]
    return mean_rate(tallies, fmean(summary.pass_hat[0] for summary in summaries))


def metrics(summaries: Sequence[Summary]) -> tuple[Metric, ...]:
    if not (checked := _checked(summaries)):
        return ()
    rate = suite_rate(checked)
    detail = f"the mean of the tests; 95% interval {_interval_text(rate)}"
    found = [Metric("agent_success_rate", "Agent success rate", round(100 * rate.value, 1), "%", 100, detail)]
    for k, chances in enumerate(_pass_hats(checked)[1:], 2):
        among = f", among the {len(chances)} with that many" if len(chances) < len(checked) else ""
        detail = f"{k} runs of a test all pass{among}"
        found.append(Metric(f"agent_pass_hat_{k}", f"pass^{k}", round(100 * fmean(chances), 1), "%", 100, detail))
    return tuple(found)


def tag_tables(summaries: Sequence[Summary], comparisons: Mapping[str, Comparison]) -> tuple[Table, ...]:
    """The worst tag first."""

    def row(tag: str, tagged: list[Summary]) -> tuple[str, ...]:
        rate, pairs = suite_rate(tagged), [comparisons[one.key] for one in tagged if one.key in comparisons]
        moves = [pair.now.success_rate - pair.before.success_rate for pair in pairs]
        moved = f"{fmean(moves):+.0f} points" if moves else "-"
        return tag, str(len(tagged)), f"{rate.value:.0%}", _interval_text(rate), moved

    by_tag = sorted(_by_tag(summaries).items(), key=lambda item: suite_rate(item[1]).value)
    columns = ("tag", "tests", "success", "95% interval", "against the baseline")
    is_clean = not any(summary.failed_runs for summary in summaries)
    return (Table("By tag", columns, tuple(row(*item) for item in by_tag), is_detail=is_clean),) if by_tag else ()


def figures_document(summaries: Sequence[Summary]) -> dict[str, Any] | None:
    def figures(some: Sequence[Summary]) -> dict[str, Any]:
        rate = suite_rate(some)
        return {
            "tests": len(some),
            "success_rate": round(100 * rate.value, 2),
            "success_interval": [round(100 * end, 1) for end in (rate.low, rate.high)],
            "pass_hat_k": {str(k): round(fmean(chances), 4) for k, chances in enumerate(_pass_hats(some), 1)},
        }

    if not (checked := _checked(summaries)):
        return None
    return figures(checked) | {"tags": {tag: figures(tagged) for tag, tagged in _by_tag(checked).items()}}


def _pass_hats(summaries: Sequence[Summary]) -> list[list[float]]:
    """For each k that most tests have the runs for, those tests' pass^k. So one new test does not hide the figure."""
    by_test = [summary.pass_hat for summary in summaries]
    by_k = ([chances[k] for chances in by_test if k < len(chances)] for k in range(MAX_K))
    return [chances for chances in by_k if 2 * len(chances) > len(by_test)]


def _by_tag(summaries: Sequence[Summary]) -> dict[str, list[Summary]]:
    tagged = defaultdict(list)
    for summary in _checked(summaries):
        for tag in summary.tags:
            tagged[tag].append(summary)
    return dict(sorted(tagged.items()))


def _checked(summaries: Sequence[Summary]) -> list[Summary]:
    return [summary for summary in summaries if summary.tally.runs]


def _interval_text(rate: Estimate) -> str:
    return f"{rate.low:.0%} to {rate.high:.0%}"
