"""Literals that a column never holds, by the catalog."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.remedies import corrector, remedy

if TYPE_CHECKING:
    from invar_semantic.catalog.model import Value
    from invar_semantic.plan.clauses import Side
    from invar_semantic.plan.model import Column, Plan

_MAX_NAMED = 10
_IGNORE_CASE = ("mysql", "tsql", "fabric")


@query_rule(
    "VALUE_OUTSIDE_DOMAIN",
    summary="A filter names a value that is not among a column's levels or listed values, or not in its range.",
    reason="It matches no row, so the query gives nothing, or keeps what it meant to leave out.",
    bad="SELECT SUM(employed) FROM unemp WHERE year = 2019 AND level = 'County'",
    good="SELECT SUM(employed) FROM unemp WHERE year = 2019 AND level = 'county'",
    next_step="Spell the value as the catalog does, or add it there.",
    severity=Severity.WARN,
    pack="standard",
)
def value_outside_domain(plan: Plan) -> Iterator[Finding]:
    from difflib import get_close_matches

    fix = corrector(plan)
    for column, side in islice(_strangers(plan), _MAX_NAMED):
        value, listed = side.literal, _listed(plan, column)
        evidence = {"variable": column.name, "data_product": column.product, "value": value}
        spellings = {_plain(other): other for other in listed}
        near = get_close_matches(_plain(value), spellings, n=1, cutoff=0.55) if isinstance(value, str) else []
        if near:
            meant = spellings[near[0]]
            steps = (
                remedy(
                    "USE_LISTED_VALUE", f"If you mean {meant!r}, write that.", sql=fix.with_literals([(side, meant)])
                ),
                remedy("UPDATE_CATALOG", f"If {value!r} does occur, add it to the catalog's `domain`."),
            )
            yield Finding(f"{column} is never {value!r}. Did you mean {meant!r}?", evidence, steps)
        else:
            choice = f" It is one of {', '.join(map(repr, listed))}." if 0 < len(listed) <= _MAX_NAMED else ""
            yield Finding(f"{column} is never {value!r}.{choice}", evidence)


def _strangers(plan: Plan) -> Iterator[tuple[Column, Side]]:
    spell = _plain if plan.engine in _IGNORE_CASE else str
    known: dict[Column, set[Value]] = {}
    for _, test in plan.tests:
        column, side = test.left.column, test.right
        if not (test.operator in ("=", "<>") and column and side and side.literal is not None):
            continue
        if column not in known:
            known[column] = {spelling for value in _listed(plan, column) for spelling in (value, spell(value))}
        if known[column]:
            if side.literal not in known[column] and spell(side.literal) not in known[column]:
                yield column, side
        elif (domain := column.variable.domain) and not isinstance(side.literal, str):
            is_below = domain.min is not None and side.literal < domain.min
            if is_below or (domain.max is not None and side.literal > domain.max):
                yield column, side


def _plain(value: object) -> str:
    return str(value).casefold().rstrip()


def _listed(plan: Plan, column: Column) -> tuple[Value, ...]:
    levels, domain = column.source.definition.levels, column.variable.domain
    if levels and levels.column == column.name:
        return levels.order
    return (domain.values or plan.catalog.code_lists.get(domain.code_list or "", ())) if domain else ()
