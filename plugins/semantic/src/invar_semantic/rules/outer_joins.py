"""Outer joins whose unmatched rows are dropped again, or counted as matches."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.remedies import corrector, remedy

if TYPE_CHECKING:
    from invar_core import Remediation
    from invar_semantic.plan.clauses import Condition, Joined, Select, Side
    from invar_semantic.plan.corrections import Corrector
    from invar_semantic.plan.model import Aggregate, Plan


@query_rule(
    "OUTER_JOIN_UNDONE",
    severity="warn",
    summary="A WHERE, or a later inner join, drops the rows that an outer join kept.",
    reason="Where a LEFT JOIN found no match the columns are NULL, and NULL passes no comparison.",
    bad="SELECT d.town, o.id FROM depots d LEFT JOIN orders o ON o.depot_id = d.id WHERE o.total > 15",
    good="SELECT d.town, o.id FROM depots d LEFT JOIN orders o ON o.depot_id = d.id AND o.total > 15",
    next_step="To keep the rows with no match, move the condition into ON. To drop them, write an inner join.",
)
def undone(plan: Plan) -> Iterator[Finding]:
    if plan.request:  # its writer chose the filter, and not the kind of join
        return
    fix = corrector(plan)
    readings = Counter(id(select.node) for select in plan.selects)
    for select in plan.selects:
        # A CTE that is read twice may need its unmatched rows the other time.
        for owner in (select, *(inner for inner in select.inner_selects() if readings[id(inner.node)] == 1)):
            for join, guard in ((it, key) for it in owner.joins for key in it.guards):
                culprits = [part for part in select.filters if guard in part.rejected]
                if not culprits or any(_asks_for_a_match(part) for part in culprits):
                    continue
                names = " and ".join(table.label for table in join.guards[guard])
                text = select.text(culprits[0])
                yield Finding(
                    f"The {join.side} JOIN keeps rows with no match in {names}, but {text} drops them again.",
                    {"condition": text, "tables": [table.label for table in join.guards[guard]]},
                    _readings(fix, select, join, culprits),
                )


def _asks_for_a_match(condition: Condition) -> bool:
    return condition.connector is None and condition.operator == "is not null"


def _readings(fix: Corrector, select: Select, join: Joined, culprits: list[Condition]) -> tuple[Remediation, ...]:
    later = [other for other in select.joins if any(part in other.on for part in culprits)]
    is_own = join in select.joins
    sql, advice = None, "move the condition into that join's ON"
    if later:
        advice = "make the later join a LEFT JOIN too"
        if not any(part in select.where for part in culprits):
            sql = fix.with_left_joins(later)
    elif is_own and join.side == "LEFT":
        unseen = {table.row for table in select.tables[select.tables.index(join.right[-1]) + 1 :]}
        if all(part.tables and not part.tables & unseen for part in culprits):
            sql = fix.with_conditions_in_join(join, culprits)
    inner = fix.with_inner_join(join) if is_own else None
    return (
        remedy("KEEP_UNMATCHED", f"To keep the rows with no match, {advice}.", sql=sql),
        remedy("USE_INNER_JOIN", "To drop them, say so with an inner join. The answer stays as it is.", sql=inner),
    )


@query_rule(
    "COUNT_OF_UNMATCHED_ROW",
    severity="warn",
    summary="COUNT(*) over a LEFT JOIN counts a row with no match as 1.",
    reason="A depot with no order still has one row in the join, so it seems to have one order.",
    bad="SELECT d.id, COUNT(*) FROM depots d LEFT JOIN orders o ON o.depot_id = d.id GROUP BY d.id",
    good="SELECT d.id, COUNT(o.id) FROM depots d LEFT JOIN orders o ON o.depot_id = d.id GROUP BY d.id",
    next_step="Count a column of the joined table, which is NULL where there is no match.",
)
def count_of_unmatched(plan: Plan) -> Iterator[Finding]:
    fix = corrector(plan)
    counts: dict[int, list[Aggregate]] = {}
    for aggregate in plan.aggregates:
        if aggregate.function in ("COUNT", "SUM") and not aggregate.is_window:
            counts.setdefault(id(aggregate.node.whole.parent_select), []).append(aggregate)
    for select in plan.selects:
        own = counts.get(id(select.node), [])
        of_rows = [count for count in own if _counts_rows(select, count) and not _ignores_one(select, count.node.whole)]
        for join, guard in _unmatched(select) if of_rows else ():
            sources = {source for table in join.guards[guard] for source in table.sources}
            # Beside a count of the matches, the count of rows is meant.
            if any(it.function == "COUNT" and any(column.source in sources for column in it.columns) for it in own):
                continue
            name, key = join.guards[guard][-1].label, _match_key(select, join, guard)
            for count in of_rows:
                sql = fix.with_count_of(count.node.whole, key) if key else None
                matches = f"To count the rows of {name}, count its join column."
                others = f"To count the rows of the other table, leave {name} out of the join."
                yield Finding(
                    f"{count.sql} gives 1, not 0, where the {join.side} JOIN finds no row of {name}.",
                    {"aggregate": count.sql, "tables": [name]},
                    (remedy("COUNT_MATCHES", matches, sql=sql), remedy("REMOVE_JOIN", others)),
                )


def _counts_rows(select: Select, aggregate: Aggregate) -> bool:
    """So does a count of the key of a table that is always there."""
    call = aggregate.node
    if call.whole is not call.function or aggregate.is_distinct or any(it.repetition for it in aggregate.operands):
        return False
    if aggregate.function == "COUNT" and call.is_plain_variable:
        column = aggregate.columns[0]
        is_kept = any(table.source is column.source and not table.guards for table in select.tables)
        return is_kept and column.name in column.source.definition.grain
    written = [argument.name if argument.is_number else None for argument in call.arguments]
    return written == ["1"] or (aggregate.function == "COUNT" and None not in written)


def _ignores_one(select: Select, count: Any) -> bool:
    """In `HAVING COUNT(*) > 2`, 0 and 1 come to the same."""
    for test in select.tests:
        if test.left.node is count and test.right and isinstance(limit := test.right.literal, int | float):
            return limit > 1 or (limit == 1 and test.operator in (">", "<="))
    return False


def _unmatched(select: Select) -> Iterator[tuple[Joined, int]]:
    """The outer joins to many rows, unless the groups or the filters set apart the rows with no match."""
    sides = [*(select.keys or ()), *(t.left for it in select.where for t in it.tests if t.operator == "is null")]
    for owner in (select, *_passed_on(select)):
        for join in owner.joins:
            if join.repeats_rows and _is_known_to_repeat(join):
                (guard,) = join.guards
                if guard not in select.rejected and not any(guard in side.guards for side in sides):
                    yield join, guard


def _passed_on(select: Select) -> Iterator[Select]:
    """The SELECTs whose rows it reads unmerged."""
    for table in select.tables:
        if (inner := table.inner) and inner.keys is None and not inner.node.args.get("distinct"):
            yield inner
            yield from _passed_on(inner)


def _is_known_to_repeat(join: Joined) -> bool:
    """A table with no known key may well be a lookup, unless it refers to the other."""
    (tables,) = join.guards.values()
    return all(it.definition.unique_keys or it.definition.links for table in tables for it in table.sources)


def _match_key(select: Select, join: Joined, guard: int) -> Side | None:
    """A column that is NULL exactly where the join found no match."""
    rows = {table.row for table in join.guards[guard]}
    tests = [part for part in join.on if part.connector is None and part.is_comparison and join in select.joins]
    return next((side for test in tests for side in test.sides if side.column and side.tables <= rows), None)
