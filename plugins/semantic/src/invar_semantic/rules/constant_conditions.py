"""Conditions whose outcome does not depend on the data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.remedies import corrector, remedy

if TYPE_CHECKING:
    from invar_core import Remediation
    from invar_semantic.plan.clauses import Condition, Select, Test
    from invar_semantic.plan.corrections import Corrector
    from invar_semantic.plan.model import Plan
    from invar_semantic.plan.value_sets import Clash, ValueSets

_REPEATABLE = ("=", "<>", "like", "not like")


@query_rule(
    "CONDITION_NEVER_HOLDS",
    summary="Conditions contradict each other, so no row meets them.",
    reason="The answer is empty or zero whatever the data holds, and reads as a finding.",
    bad="SELECT id FROM orders WHERE depot_id = 1 AND depot_id = 2",
    good="SELECT id FROM orders WHERE depot_id IN (1, 2)",
    next_step="Correct or remove one of the conditions.",
    cannot_detect=("A contradiction between two columns, as in `a < b AND b < a`, or one in bound parameters.",),
)
def never_holds(plan: Plan) -> Iterator[Finding]:
    fix = corrector(plan)
    for select in plan.selects:
        for sets, is_filter in _judged(plan, select):
            for clash in sets.contradictions:
                text = select.text(*clash.conditions)
                yield Finding(
                    f"No row can meet {text}.",
                    {"condition": text},
                    _remedies(fix, select, clash),
                    # The other arms of an OR, or of a CASE, still give an answer.
                    None if is_filter and not sets.can_hold else Severity.WARN,
                )
        yield from _absent_from_inner_join(select)


def _remedies(fix: Corrector, select: Select, clash: Clash) -> tuple[Remediation, ...]:
    tests = [test for condition in clash.conditions for test in condition.tests]
    is_here = set(tests) <= set(select.tests)
    if is_here and len(tests) == 2 and tests[0].node is tests[1].node:
        return (remedy("SWAP_LIMITS", "Put the lower limit first.", sql=fix.with_limits_swapped(tests[0])),)
    if any(test.operator == "is null" for test in tests):
        advice = "To find the rows with no such match, put the other conditions in the ON of a LEFT JOIN."
        return (remedy("REWRITE_QUERY", f"{advice} Otherwise, remove one of the conditions."),)
    sql = fix.with_other_connector(clash.conditions) if is_here and len(clash.conditions) == 2 else None
    both = "If you mean things that have a row for each, query for each on its own, and INTERSECT the results."
    return remedy("USE_OR", "If either will do, join them with OR.", sql=sql), remedy("USE_INTERSECT", both)


def _absent_from_inner_join(select: Select) -> Iterator[Finding]:
    """With one table, the same test is a check of the data against its schema."""
    joined = {table.source for join in select.joins for table in join.right}
    for test in select.where:
        if test.connector is None and test.operator == "is null" and not test.left.is_nullable:
            column = test.left.column
            if column and column.source in joined and column.variable.nullable is False:
                text = select.text(test)
                yield Finding(
                    f"No row can meet {text}: {column} is never NULL, and an inner join keeps only rows that match.",
                    {"condition": text},
                    (remedy("USE_LEFT_JOIN", "To find the rows with no match, use a LEFT JOIN or NOT EXISTS."),),
                )


@query_rule(
    "CONDITION_ALWAYS_HOLDS",
    summary="A condition does not test what it seems to, since its outcome is the same for every value.",
    reason="In `tier = 'gold' OR 'basic'`, the second value is a condition of its own, and is not compared with tier.",
    bad="SELECT id FROM customers WHERE tier <> 'gold' OR tier <> 'basic'",
    good="SELECT id FROM customers WHERE tier <> 'gold' AND tier <> 'basic'",
    next_step="Write each comparison in full, and check each AND and OR.",
)
def always_holds(plan: Plan) -> Iterator[Finding]:
    fix = corrector(plan)
    for select in plan.selects:
        for sets, _ in _judged(plan, select, is_alone=True):
            for clash in sets.tautologies:
                text = select.text(*clash.conditions, connector="or")
                # `x > 5 OR x <= 5` may be written out on purpose.
                is_plain = len(clash.conditions) == 2 and _are_opposites(*(it.tests[0] for it in clash.conditions))
                sql = None if is_plain else fix.with_other_connector(clash.conditions)
                yield Finding(
                    f"Every value but NULL meets {text}.",
                    {"condition": text},
                    (remedy("USE_AND", "If all of them must hold, join them with AND.", sql=sql),),
                    Severity.WARN if is_plain else None,
                )
        yield from _lone_values(fix, select)
        for test in select.tests:
            if test.is_ordering and test.node.this.key in ("lt", "lte", "gt", "gte"):
                text, sql = select.text(test), fix.with_chain_split(test)
                message = f"{text} is no range: it compares the outcome of the first comparison with the last value."
                yield Finding(message, {"condition": text}, (remedy("USE_AND", "Write two comparisons.", sql=sql),))
        for test in (part for part in select.filters if part.connector is None):
            if test.operator == "=" and test.right and test.left.column and test.left.key == test.right.key:
                text = select.text(test)
                advice = "Put its own table's alias before each side. To leave out NULL, write IS NOT NULL."
                message = f"{text} compares {test.left.column} with itself, in the same row."
                yield Finding(message, {"condition": text}, (remedy("QUALIFY_COLUMNS", advice),))


def _are_opposites(first: Test, second: Test) -> bool:
    return bool(first.right and second.right and first.right.literal == second.right.literal)


def _lone_values(fix: Corrector, select: Select) -> Iterator[Finding]:
    runs: list[tuple[Test | None, list[Test]]] = []
    for condition in select.conditions:
        before: Test | None = None
        for test in condition.tests:
            if not _is_lone_value(test, before):
                before = test
            elif runs and before and runs[-1][0] is before:
                runs[-1][1].append(test)
            else:
                runs.append((before, [test]))
    for before, values in runs:
        text = select.text(values[0])
        sql = fix.with_test_repeated(before, values) if before and before.operator in _REPEATABLE else None
        yield Finding(
            f"The value {text} stands as a condition of its own, so it is compared with nothing.",
            {"condition": text},
            (remedy("REPEAT_COMPARISON", "Repeat the comparison for each value, or use IN.", sql=sql),),
        )


def _is_lone_value(test: Test, before: Test | None) -> bool:
    """Generated SQL has 0 and 1 for false and true, so those count only in `x = 2 OR 1`."""
    if test.operator != "truth" or test.left.literal is None or isinstance(test.left.literal, bool):
        return False
    follows_a_number = before and before.left.key and before.right and isinstance(before.right.literal, int)
    return test.left.literal not in (0, 1) or bool(follows_a_number and test.node.parent.key == "or")


def _judged(plan: Plan, select: Select, *, is_alone: bool = False) -> Iterator[tuple[ValueSets, bool]]:
    """Each set of conditions that must hold together, and whether it decides which rows there are."""
    from invar_semantic.plan.value_sets import ValueSets

    matched = [join for join in select.joins if join.guards and select.rejected.issuperset(join.guards)]
    filters = [*(part for join in matched for part in join.on), *select.filters]
    together: list[tuple[Sequence[Condition], bool]] = [
        (filters if is_alone or not filters else [*_inherited(select), *filters], True),
        (select.having, True),
        *((join.on, True) for join in select.joins if not join.binds_every_row and join not in matched),
        *(((condition,), False) for condition in select.values),
    ]
    for conditions, is_filter in together:
        if is_alone:
            conditions = [condition for condition in conditions if condition.connector]
        if sum(len(condition.tests) for condition in conditions) > 1:
            yield ValueSets(conditions, compares_as_text=plan.engine == "sqlite"), is_filter


def _inherited(select: Select) -> Iterator[Condition]:
    """The filters of the CTEs and subqueries that it reads."""
    for table in select.tables:
        if table.inner and not table.guards:
            yield from _inherited(table.inner)
            yield from table.inner.filters
