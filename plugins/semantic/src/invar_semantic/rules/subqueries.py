"""Names in a subquery that its own tables lack, and that so mean a column of the enclosing query."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.links import links_between
from invar_semantic.rules.remedies import corrector, remedy

if TYPE_CHECKING:
    from invar_core import Remediation
    from invar_semantic.plan.clauses import Select, Side, Test
    from invar_semantic.plan.corrections import Corrector
    from invar_semantic.plan.model import Plan


@query_rule(
    "SUBQUERY_READS_OUTER_COLUMN",
    summary="A subquery names a column that only the enclosing query has.",
    reason="The name then means the outer row's own value, so `x IN (SELECT x ...)` is true for every row.",
    bad="SELECT COUNT(*) FROM orders WHERE depot_id IN (SELECT depot_id FROM lines WHERE quantity > 3)",
    good="SELECT COUNT(*) FROM orders WHERE id IN (SELECT order_id FROM lines WHERE quantity > 3)",
    next_step="Name a column of the subquery's own table. If the outer one is meant, put its table before it.",
)
def outer_column(plan: Plan) -> Iterator[Finding]:
    fix = corrector(plan)
    for select in plan.selects:
        for test, arm in ((it, query) for it in select.tests for side in it.sides for query in side.queries):
            for output in arm.outputs if arm.outer and arm.tables else ():
                if _is_outer(arm, output) and (output.key == test.left.key or _is_unqualified(output)):
                    message = (
                        f"The subquery gives the outer row's own {_names(output)}, and no value of {_tables(arm)}."
                    )
                    yield Finding(message, _evidence(output), _through_links(fix, select, test, arm))
        if not (select.outer and select.tables):
            continue
        is_correlated = any(test.tables & select.rows and test.tables - select.rows for test in select.tests)
        for test in () if is_correlated else select.tests:
            if _is_outer(select, test.left) and _is_unqualified(test.left):
                message = f"{select.text(test)} tests the outer row's {_names(test.left)}, not {_tables(select)}."
                yield Finding(message, _evidence(test.left), severity=Severity.WARN)


def _is_outer(select: Select, side: Side) -> bool:
    return bool(side.columns and side.tables) and side.tables <= select.outer


def _is_unqualified(side: Side) -> bool:
    return any(node.key == "column" and not node.table for node in side.node.walk())


def _names(side: Side) -> str:
    return " and ".join(map(str, side.columns))


def _tables(select: Select) -> str:
    return " or ".join(table.label for table in select.tables)


def _evidence(side: Side) -> dict[str, list[str]]:
    return {"variables": [str(column) for column in side.columns]}


def _through_links(fix: Corrector, select: Select, test: Test, arm: Select) -> tuple[Remediation, ...]:
    """The readings of an IN that follow a foreign key between the two tables."""
    if test.operator not in ("in query", "not in query") or not test.left.column or len(arm.outputs) > 1:
        return ()
    return tuple(
        remedy(
            "USE_DECLARED_KEY",
            f"If the tables are to match on their reference, compare {ours.label}.{own} with {theirs.label}.{other}.",
            sql=fix.with_columns((test.left, (ours, own)), (arm.outputs[0], (theirs, other))),
        )
        for ours in select.tables
        for theirs in arm.tables
        if ours.source and theirs.source and ours.row in test.left.tables
        for (own, other), *rest in links_between(ours.source, theirs.source)
        if not rest
    )
