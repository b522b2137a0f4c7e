"""Axes along which a figure cannot be added, and figures that cannot be added to each other."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.remedies import remedy

if TYPE_CHECKING:
    from invar_semantic.plan.model import Aggregate, Column, Plan


def _rollups(plan: "Plan", *functions: str) -> "Iterator[tuple[Aggregate, Column, list[str]]]":
    """Each figure under one of `functions`, with the keys of its own table that the aggregate collapses."""
    for aggregate in plan.aggregates:
        for operand in aggregate.operands if aggregate.function in functions else ():
            for column in operand.columns:
                keys = [axis.name for axis in operand.collapsed if axis.source is column.source]
                if not (keys or column.source.definition.grain or operand.is_single_row):
                    keys = ["the keys of its rows"]
                if keys and column.variable.role != "dimension":
                    yield aggregate, column, keys


def _finding(
    message: str, aggregate: "Aggregate", column: "Column", keys: list[str], severity: Severity | None = None
) -> Finding:
    evidence = {"variable": column.name, "data_product": column.product, "aggregation": aggregate.function}
    names = " and ".join(keys)
    fixes = (
        remedy("ADD_FILTER", f"Filter to one value of {names}.", variables=keys),
        remedy("ADD_GROUPING", f"Group by {names}.", variables=keys),
    )
    return Finding(message, {**evidence, "collapsed": keys}, fixes, severity)


@query_rule(
    "SEMI_ADDITIVE_TIME_ROLLUP",
    summary="A stock is summed over time.",
    reason="The same people, or the same money, are there in every period. A ratio of two such sums draws a warning.",
    bad="SELECT SUM(labor_force) FROM unemp WHERE level = 'nation'",
    good="SELECT year, SUM(labor_force) FROM unemp WHERE level = 'nation' GROUP BY year",
    next_step="Filter to one period, group by the period, or take the average or the latest value.",
)
def stock_over_time(plan: "Plan") -> Iterator[Finding]:
    for aggregate, column, keys in _rollups(plan, "SUM"):
        time = column.source.definition.time
        if not time and not column.variable.additive_over_time:
            message = f"{aggregate.sql} may add the stock {column} over time: {column.product} names no time column."
            fix = remedy("UPDATE_CATALOG", f"Name the `time` of {column.product} in the catalog.")
            yield Finding(message, {"variable": column.name, "data_product": column.product}, (fix,), Severity.WARN)
        elif time and time in keys and not column.variable.additive_over_time:
            if aggregate.is_in_ratio:
                message = f"{aggregate.sql} pools every {time}, so the ratio is an average over the periods."
                yield _finding(message, aggregate, column, [time], Severity.WARN)
            else:
                message = f"{aggregate.sql} adds the stock {column} over {time}, counting it again in each period."
                yield _finding(message, aggregate, column, [time])


@query_rule(
    "MIXED_LEVELS",
    summary="Rows of several levels are aggregated together.",
    reason="A state's row already holds its counties, and the nation's holds the states.",
    bad="SELECT SUM(labor_force) FROM unemp WHERE year = 2019",
    good="SELECT SUM(labor_force) FROM unemp WHERE year = 2019 AND level = 'county'",
    next_step="Filter to one level, or group by the level.",
)
def mixed_levels(plan: "Plan") -> Iterator[Finding]:
    for aggregate, column, keys in _rollups(plan, "SUM", "AVG", "MEDIAN", "PERCENTILE_CONT", "PERCENTILE_DISC"):
        levels = column.source.definition.levels
        if levels and levels.column in keys and len(levels.order) > 1:
            message = f"{aggregate.sql} mixes rows of several levels ({', '.join(levels.order)}) that hold each other."
            yield _finding(message, aggregate, column, [levels.column])


@query_rule(
    "FORBIDDEN_ADDITIVITY_ROLLUP",
    summary="A figure that the catalog forbids to roll up is aggregated over a key of its grain.",
    reason="A median or an index holds only for the row that it was computed for.",
    bad="SELECT SUM(median_income) FROM income WHERE fips = '01001'",
    good="SELECT year, median_income FROM income WHERE fips = '01001'",
    next_step="Group by the whole grain, or filter to one row.",
)
def forbidden_rollup(plan: "Plan") -> Iterator[Finding]:
    for aggregate, column, keys in _rollups(plan, "SUM", "AVG"):
        if column.variable.rollup == "forbid":
            message = f"{aggregate.sql} rolls {column} up over {' and '.join(keys)}, which the catalog forbids."
            yield _finding(message, aggregate, column, keys)


@query_rule(
    "UNIT_MISMATCH",
    summary="Values in different units are added, subtracted, compared or put in one column.",
    reason="Dollars plus milliseconds is a number without a meaning.",
    bad="SELECT l.UnitPrice + t.Milliseconds FROM InvoiceLine l JOIN Track t ON t.TrackId = l.TrackId",
    good="SELECT l.UnitPrice, t.Milliseconds FROM InvoiceLine l JOIN Track t ON t.TrackId = l.TrackId",
    next_step="Convert one of them, or show them in separate columns.",
    cannot_detect=("A value that is multiplied or divided is taken to be converted, whatever the factor.",),
)
def mixed_units(plan: "Plan") -> Iterator[Finding]:
    for combination in plan.combinations:
        left, right = combination.units
        if left and right and left != right and combination.operator not in ("*", "/"):
            evidence = {
                "units": [left, right],
                "variables": [str(column) for column in (*combination.left, *combination.right)],
            }
            # A long table may well list figures of several kinds, each with its label.
            severity = Severity.WARN if combination.operator == "union" else None
            yield Finding(f"{combination.sql} mixes {left} with {right}.", evidence, severity=severity)
