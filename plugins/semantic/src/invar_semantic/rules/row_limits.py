"""A LIMIT that leaves it to the engine which rows are kept."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from invar_semantic.rules.declaring import Finding, query_rule

if TYPE_CHECKING:
    from invar_semantic.plan.clauses import Select
    from invar_semantic.plan.model import Plan

_AROUND_A_SELECT = ("subquery", "union", "except", "intersect")


@query_rule(
    "LIMIT_WITHOUT_ORDER",
    severity="warn",
    summary="A LIMIT has no ORDER BY.",
    reason="The engine keeps whichever rows it meets first. They are not the first, the top or a random sample.",
    bad="SELECT id FROM orders LIMIT 1",
    good="SELECT id FROM orders ORDER BY placed_at, id LIMIT 1",
    next_step="Add an ORDER BY that says which rows come first.",
)
def limit_without_order(plan: Plan) -> Iterator[Finding]:
    for select in plan.selects:
        query, is_settled = select.node, select.has_one_answer or _reads_ordered_rows(select)
        while True:
            is_settled = is_settled or bool(query.args.get("order"))
            limit = query.args.get("limit") or query.args.get("offset")
            if limit and not is_settled and not _is_harmless(query, limit):
                text = select.write(limit).strip()
                yield Finding(f"{text} has no ORDER BY, so the engine chooses which rows to keep.", {"limit": text})
            if query.arg_key != "this" or query.parent.key not in _AROUND_A_SELECT:
                break
            query = query.parent
            is_settled = is_settled and query.key == "subquery"


def _reads_ordered_rows(select: Select) -> bool:
    """Engines keep the order of a lone subquery, though the standard does not ask them to."""
    inner = select.tables[0].inner if len(select.tables) == 1 and select.keys is None else None
    return bool(inner and (inner.node.args.get("order") or _reads_ordered_rows(inner)))


def _is_harmless(query: Any, limit: Any) -> bool:
    keeps_all_or_none = not query.args.get("offset") and limit.text("expression").upper() in ("0", "ALL", "NULL")
    return keeps_all_or_none or (query.parent is not None and query.parent.key == "exists")
