"""Figures used at a level, or rolled up to one, where they do not hold."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_semantic.rules.declaring import Finding, query_rule

if TYPE_CHECKING:
    from invar_semantic.catalog.model import Levels
    from invar_semantic.plan.model import Aggregate, Column, Plan, Source


@query_rule(
    "INVALID_GEO_LEVEL",
    summary="A variable is read at a level that its `levels` do not list.",
    reason="At other levels the column is empty, or holds a figure that was never meant to be used.",
    bad="-- visitors has levels: [region, country]\nSELECT visitors FROM areas WHERE level = 'town'",
    good="SELECT visitors FROM areas WHERE level = 'region'",
    next_step="Filter the level column to a listed level, with a literal.",
)
def invalid_geo_level(plan: Plan) -> Iterator[Finding]:
    for column in plan.columns:
        valid, levels = column.variable.levels, column.source.definition.levels
        read = _levels_read(plan, column.source, levels) if valid and levels else []
        if outside := [level for level in read if level not in valid]:
            yield Finding(
                f"{column} holds only for {' and '.join(valid)}, and rows of {' and '.join(outside)} can be read",
                {"variable": column.name, "levels": outside, "valid_levels": list(valid)},
            )


@query_rule(
    "FORBIDDEN_GEO_ROLLUP",
    summary="Rows of one level are rolled up to a level that `forbidden_rollups` bans.",
    reason="The smaller areas do not nest in the larger ones, or do not cover them.",
    bad="-- forbidden_rollups: [[town, country]]\nSELECT SUM(births) FROM areas WHERE level = 'town'",
    good="SELECT SUM(births) FROM areas WHERE level = 'region'",
    next_step="Read the rows of the larger areas, or of a level that rolls up to them.",
    cannot_detect=("A level whose column is neither named after it nor in its `keys`: that counts as the top level.",),
)
def forbidden_geo_rollup(plan: Plan) -> Iterator[Finding]:
    for aggregate, column in _over_areas(plan, "SUM", "AVG"):
        levels = column.source.definition.levels
        if not levels or not levels.forbidden_rollups:
            continue
        for start in _levels_read(plan, column.source, levels):
            end = _level_reached(plan, aggregate, column.source, levels, start)
            if (start, end) in levels.forbidden_rollups:
                yield Finding(
                    f"{aggregate.sql} rolls {start} rows up to {end}, which {column.product} forbids",
                    {**_evidence(aggregate, column), "from_level": start, "to_level": end},
                )


@query_rule(
    "ILLEGAL_GEO_ROLLUP",
    summary="A figure with `rollup: forbid` is aggregated over areas.",
    reason="A median or a distinct count for a larger area does not follow from those of its parts.",
    bad="-- median_age has rollup: forbid\nSELECT AVG(median_age) FROM areas WHERE level = 'region' AND year = 2020",
    good="SELECT median_age FROM areas WHERE level = 'country' AND year = 2020",
    next_step="Read the figure that is stored for the larger area, or group by the area.",
)
def illegal_geo_rollup(plan: Plan) -> Iterator[Finding]:
    for aggregate, column in _over_areas(plan, "SUM", "AVG"):
        product = column.source.definition
        if column.variable.rollup == "forbid" and (product.levels or product.reference_system):
            yield Finding(f"{aggregate.sql} rolls {column} up over areas", _evidence(aggregate, column))


@query_rule(
    "SEMI_ADDITIVE_GEO_ROLLUP",
    severity="warn",
    regulated_severity="block",
    summary="A measure with `additive_over_levels: false` is summed over areas.",
    reason="What is counted in several areas is counted several times.",
    bad="-- visitors has additive_over_levels: false\nSELECT SUM(visitors) FROM areas WHERE level = 'region'",
    good="SELECT code, SUM(visitors) FROM areas WHERE level = 'region' GROUP BY code",
    next_step="Group by the area, or read the figure that is stored for the larger one.",
)
def semi_additive_geo_rollup(plan: Plan) -> Iterator[Finding]:
    for aggregate, column in _over_areas(plan, "SUM"):
        if not column.variable.additive_over_levels:
            message = f"{aggregate.sql} adds {column} over areas, which may count the same thing twice"
            yield Finding(message, _evidence(aggregate, column))


def _over_areas(plan: Plan, *functions: str) -> Iterator[tuple[Aggregate, Column]]:
    for aggregate in plan.aggregates:
        for operand in aggregate.operands if aggregate.function in functions else ():
            mixed = {key.source for key in operand.collapsed if _is_area(key)}
            yield from ((aggregate, column) for column in operand.columns if column.source in mixed)


def _is_area(key: Column) -> bool:
    product = key.source.definition
    if product.levels and product.levels.area:
        return key.name == product.levels.area
    if product.reference_system and product.reference_system.column in product.grain:
        return key.name == product.reference_system.column
    return key.name != product.time


def _levels_read(plan: Plan, source: Source, levels: Levels) -> list[str]:
    """All that the filters' literals do not rule out."""
    read = list(levels.order)
    for condition in plan.filters:
        is_on_level = condition.column.source is source and condition.column.name == levels.column
        if is_on_level and condition.values and condition.operator in ("in", "not in"):
            named = {str(value) for value in condition.values}
            read = [level for level in read if (level in named) == (condition.operator == "in")]
    return read


def _level_reached(plan: Plan, aggregate: Aggregate, source: Source, levels: Levels, start: str) -> str:
    """The finest level above `start` whose areas the groups keep apart, else the top one."""
    fixed = {column.name.casefold() for column in (*aggregate.group_keys, *plan.pinned)}
    for level in levels.order[levels.order.index(start) + 1 :]:
        key = {name.casefold() for name in levels.keys.get(level, ()) if name != source.definition.time}
        if level.casefold() in fixed or (key and key <= fixed):
            return level
    return levels.order[-1]


def _evidence(aggregate: Aggregate, column: Column) -> dict[str, str]:
    return {"variable": column.name, "aggregation": aggregate.function}
