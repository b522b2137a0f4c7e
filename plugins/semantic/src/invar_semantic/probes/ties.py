"""A LIMIT or OFFSET that cuts between rows that sort alike and differ in what they show."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from sqlglot import exp

from invar_semantic.plan.model import Plan
from invar_semantic.probes.inquiry import MAX_ROWS, Inquiry, OutOfRows
from invar_semantic.probes.parts import alone, asked, spelled_out
from invar_semantic.rules.declaring import Finding
from invar_semantic.rules.remedies import remedy

_FIRST_LOOK = 20


def ties_at_limits(plan: Plan) -> Iterator[Finding]:
    if not (inquiry := asked(plan)) or plan.request:
        return
    for query in plan.tree.find_all(exp.Select, exp.SetOperation):
        order = [key.this for key in query.args.get("order") or ()]
        is_meant = order and not isinstance(query.parent, exp.Exists) and not any(key.find(exp.Rand) for key in order)
        is_meant = is_meant and order[0].sql().upper() != "ALL"  # DuckDB's, which sorts by every output
        if not (is_meant and (cuts := _cuts(query))):
            continue
        by = ", ".join(key.sql(plan.dialect) for key in order)
        with inquiry.probing(f"ties in {by}"):
            if not (keyed := _with_keys(plan, query, order)):
                continue
            probe, keys = keyed
            if query is not plan.tree:
                inquiry.require_alone(probe)
            for cut in cuts:
                if inquiry.decides(f"ties after {cut}", probe, partial(_cuts_a_tie, inquiry, probe, keys, cut)):
                    yield _finding(by, cut)
                    break


def _finding(by: str, cut: int) -> Finding:
    advice = "To show all that tie, filter on RANK() in place of LIMIT. To pick one, add a unique column to ORDER BY."
    message = f"Rows {cut} and {cut + 1} tie on {by}, so the engine chooses which of the tied rows are in the answer."
    return Finding(message, {"row": cut, "order": by}, (remedy("REWRITE_QUERY", advice),))


def _cuts(query: exp.Expr) -> list[int]:
    """How many rows come before each end of the answer."""
    limit, offset = query.args.get("limit"), query.args.get("offset")
    options = limit and limit.args.get("limit_options")
    if not limit or (options and (options.args.get("percent") or options.args.get("with_ties"))):
        return []
    count = limit.text("expression") or (limit.text("count") or "1" if isinstance(limit, exp.Fetch) else "")
    skipped = offset.text("expression") if offset else "0"
    if not (count.isdigit() and skipped.isdigit() and int(count)):
        return []
    return [cut for cut in (int(skipped) + int(count), int(skipped)) if cut]


def _with_keys(plan: Plan, query: exp.Query, order: list[exp.Expr]) -> tuple[exp.Query, list[int]] | None:
    """The query without its LIMIT, and where its rows have each sort key. One that was added has a negative place.

    None where every output is a key, so that rows that tie are alike.
    """
    probe, names = query.copy(), [name.casefold() for name in query.named_selects]
    probe.set("limit", None)
    probe.set("offset", None)
    outputs = [] if query.is_star else [output.unalias() for output in query.selects]
    places: list[int] = []
    added: list[exp.Expr] = []
    for key in order:
        value = spelled_out(plan, key, query).unnest() if isinstance(query, exp.Select) else key
        if value in outputs:
            places.append(outputs.index(value))
        elif isinstance(query, exp.Select):
            added.append(exp.alias_(value.copy(), f"invar_key_{len(added)}"))
        elif key.is_int or (key.name.casefold() in names and len(names) == len(outputs)):
            places.append(int(key.name) - 1 if key.is_int else names.index(key.name.casefold()))
        else:
            return None
    if outputs and len(set(places)) == len(outputs):
        return None
    if isinstance(probe, exp.Select):
        probe.select(*added, copy=False)
    return alone(probe, query), [*places, *range(-len(added), 0)]


def _cuts_a_tie(inquiry: Inquiry, probe: exp.Query, keys: list[int], cut: int) -> bool:
    """Reads the rows on both sides of the cut, and more of them while all those that tie are alike."""

    def key_of(row: tuple[Any, ...]) -> list[Any]:
        return [row[place] for place in keys]

    for reach in (_FIRST_LOOK, MAX_ROWS // 2):
        start = max(cut - reach, 0)
        rows = inquiry.rows(probe.offset(start) if start else probe, 2 * reach)
        if len(rows) <= cut - start or (key := key_of(rows[cut - start])) != key_of(rows[cut - start - 1]):
            return False
        tied = [row for row in rows if key_of(row) == key]
        if any(row != tied[0] for row in tied):
            return True
        if not (start and key_of(rows[0]) == key) and not (len(rows) == 2 * reach and key_of(rows[-1]) == key):
            return False
    raise OutOfRows
