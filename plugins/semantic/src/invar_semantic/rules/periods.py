"""Time grains that the data lacks, missing time filters, and old releases."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_semantic.rules.declaring import Finding, query_rule

if TYPE_CHECKING:
    from invar_semantic.plan.model import Column, Plan, Source

_FINEST_FIRST = ("second", "minute", "hour", "day", "week", "month", "quarter", "year")
_UNSEEN_GRAINS = ("A period that is cut from a date with text functions, or looked up in a calendar table.",)


@query_rule(
    "UNSUPPORTED_DATASET_TIME_GRAIN",
    summary="A product is grouped by a period that its `time_grains` do not list.",
    reason="Monthly figures grouped by week all land in the first week of their month.",
    bad="-- time_grains: [month, quarter, year]\nSELECT DATE_TRUNC('week', period), SUM(cases) FROM reports GROUP BY 1",
    good="SELECT DATE_TRUNC('quarter', period), SUM(cases) FROM reports GROUP BY 1",
    next_step="Group by one of the product's time grains.",
    cannot_detect=_UNSEEN_GRAINS,
)
def unsupported_dataset_time_grain(plan: Plan) -> Iterator[Finding]:
    for source in plan.sources:
        listed = source.definition.time_grains
        if listed and (grain := _grain(plan, source)) and grain not in listed:
            yield Finding(
                f"{source.product} has no figures by {grain}, only by {', '.join(listed)}",
                {"data_product": source.product, "time_grain": grain, "time_grains": list(listed)},
            )


@query_rule(
    "INVALID_METRIC_TIME_GRAIN",
    summary="A variable is grouped by a period that its `time_grains` do not list.",
    reason="The figure is defined only for those periods.",
    bad="-- budget has time_grains: [year]\nSELECT DATE_TRUNC('month', period), SUM(budget) FROM reports GROUP BY 1",
    good="SELECT DATE_TRUNC('year', period), SUM(budget) FROM reports GROUP BY 1",
    next_step="Group by one of the variable's time grains.",
    cannot_detect=_UNSEEN_GRAINS,
)
def invalid_metric_time_grain(plan: Plan) -> Iterator[Finding]:
    for column in plan.columns:
        listed = column.variable.time_grains
        if listed and (grain := _grain(plan, column.source)) and grain not in listed:
            yield Finding(
                f"{column} is not defined by {grain}, only by {', '.join(listed)}",
                {"variable": column.name, "time_grain": grain, "time_grains": list(listed)},
            )


@query_rule(
    "NO_TIME_SUPPORT",
    severity="warn",
    pack="standard",
    summary="A product that names no `time` column is grouped by period.",
    reason="Nothing says that this date is the one that the figures belong to, and no time rule can be applied.",
    bad="-- clinics has no `time`\nSELECT DATE_TRUNC('year', opened), SUM(beds) FROM clinics GROUP BY 1",
    good="SELECT DATE_TRUNC('year', period), SUM(cases) FROM reports GROUP BY 1",
    next_step="Name the product's time column in the catalog.",
)
def no_time_support(plan: Plan) -> Iterator[Finding]:
    for cut in plan.truncations:
        product = cut.column.source.definition
        has_no_other_date = product.grain == (cut.column.name,)  # as a calendar
        # An order has several dates, none of which is its only time. The query has said which it means.
        dates = [name for name, variable in product.variables.items() if variable.type in ("date", "timestamp")]
        is_chosen = len(dates) > 1 and cut.column.name in dates
        if not (product.time or has_no_other_date or is_chosen) and cut.column in _group_keys(plan):
            yield Finding(
                f"{cut.column} is cut into periods, but {cut.column.product} names no time column",
                {"data_product": cut.column.product, "variable": cut.column.name},
            )


@query_rule(
    "MISSING_TIME_FILTER",
    summary="A product with `require_time_filter` is read without a filter on its time column.",
    reason="Its owners have said that a figure over all of its history is too costly, or means nothing.",
    bad="-- visits has require_time_filter: true\nSELECT SUM(minutes) FROM visits",
    good="SELECT SUM(minutes) FROM visits WHERE visited >= '2024-01-01'",
    next_step="Filter the time column to a period or a range.",
    cannot_detect=("A filter that keeps every period.",),
)
def missing_time_filter(plan: Plan) -> Iterator[Finding]:
    for source in plan.sources:
        time = source.definition.time
        if source.definition.require_time_filter and not any(
            column.source is source and column.name == time for column in _limited(plan)
        ):
            message = f"{source.product} must be filtered on {time}"
            yield Finding(message, {"data_product": source.product, "variable": time})


@query_rule(
    "FRESHNESS",
    severity="warn",
    pack="standard",
    regulated_severity="ack",
    summary="A product's release is older than its `freshness` allows.",
    reason="An old figure is read as today's.",
    bad="-- freshness: {released: 2011-06-30}\nSELECT SUM(people) FROM census_2010",
    good="SELECT SUM(people) FROM census_2020",
    next_step="Use a newer release, or give the date of this one with the figures.",
)
def freshness(plan: Plan) -> Iterator[Finding]:
    for name, product in plan.products.items():
        if not (policy := product.freshness):
            continue
        age = (datetime.now(UTC).date() - datetime.fromisoformat(policy.released).date()).days
        for limit, severity in ((policy.block_after_days, Severity.BLOCK), (policy.warn_after_days, None)):
            if limit is not None and age > limit:
                evidence = {"data_product": name, "released": policy.released, "limit_days": limit}
                message = f"{name} was released on {policy.released}, more than {limit} days ago"
                yield Finding(message, evidence, severity=severity)
                break


def _group_keys(plan: Plan) -> set[Column]:
    return {*plan.group_keys, *(key for aggregate in plan.aggregates for key in aggregate.group_keys)}


def _grain(plan: Plan, source: Source) -> str | None:
    """The period that a source's rows are grouped by, if they are."""
    if asked := getattr(plan.request, "time_grain", None):
        return str(asked).strip().lower()
    product = source.definition
    time = next((key for key in _group_keys(plan) if key.source is source and key.name == product.time), None)
    if time is None:
        return None
    cuts = [cut.grain for cut in plan.truncations if cut.column == time and cut.grain in _FINEST_FIRST]
    stored = min(product.time_grains, key=_FINEST_FIRST.index, default=None)
    if len(cuts) == 1 and any(condition.column == time and condition.operator == "other" for condition in plan.filters):
        # The one cut may be the filter's, as in WHERE YEAR(period) = 2020 GROUP BY period.
        return None if stored is None or _FINEST_FIRST.index(cuts[0]) >= _FINEST_FIRST.index(stored) else cuts[0]
    return min(cuts, key=_FINEST_FIRST.index, default=stored)


def _limited(plan: Plan) -> set[Column]:
    """The filtered columns, and those joined to a filtered table, such as a calendar."""
    filtered = {*plan.pinned, *(condition.column for condition in plan.filters if condition.operator != "not in")}
    sources = {column.source for column in filtered}
    pairs = [pair for join in plan.joins for a, b in join.pairs for pair in ((a, b), (b, a))]
    return filtered | {
        ours
        for ours, theirs in pairs
        if theirs in filtered or (theirs.source in sources and theirs.source.definition.grain == (theirs.name,))
    }
