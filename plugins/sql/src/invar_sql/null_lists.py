"""`x NOT IN (SELECT ...)` and `x > ALL (SELECT ...)` are true for no row once the subquery gives a NULL."""

from collections.abc import Iterator
from typing import cast

from sqlglot import exp

_LIST, _VALUE = "invar_list", "invar_value"


def null_probes(query: exp.Expr, dialect: str) -> list[str]:
    """For each such subquery, a statement that has a row if it gives a NULL, and fails if it reads the outer row."""
    probes = []
    for subquery in _lists(query):
        tested = subquery.find_ancestor(exp.In, exp.Binary)
        if tested and isinstance(tested.this, exp.Tuple):
            probes.append("")  # a NULL in one of several columns hides some rows, not all
            continue
        probe = _over_list(subquery.copy(), wants_null=True).limit(1, copy=False)
        ancestor = subquery.parent
        while ancestor:
            if ctes := _ctes_in_scope(ancestor, subquery):
                probe = exp.select("*").from_(probe.subquery("probe", copy=False), copy=False)
                probe.set("with_", exp.With(expressions=ctes, recursive=ancestor.args["with_"].args.get("recursive")))
            ancestor = ancestor.parent
        probes.append(probe.sql(dialect, comments=False))
    return probes


def without_nulls(query: exp.Expr, dialect: str) -> str:
    """The statement as it was meant: with the NULLs left out of each such subquery."""
    query = query.copy()
    for subquery in reversed(list(_lists(query))):
        if _is_plain(subquery):
            assert isinstance(subquery, exp.Select)
            subquery.where(*(_is_null(output.unalias()).not_() for output in subquery.expressions), copy=False)
        else:
            subquery.replace(_over_list(subquery.copy(), wants_null=False))
    return query.sql(dialect, comments=False)


def _lists(query: exp.Expr) -> Iterator[exp.Query]:
    for node in query.find_all(exp.In, exp.Any, exp.All):
        inner = node.args.get("query") if isinstance(node, exp.In) else node.this
        if isinstance(inner, exp.Query) and _is_negated(node) != isinstance(node, exp.All):
            yield cast("exp.Query", inner.unnest())


def _is_negated(condition: exp.Expr) -> bool:
    is_negated, node = False, condition.parent
    while node and not isinstance(node, exp.Query):
        is_test_for_false = isinstance(node, exp.Is | exp.EQ) and node.expression in (exp.false(), exp.convert(0))
        is_negated ^= isinstance(node, exp.Not) or is_test_for_false
        if isinstance(node, exp.Is | exp.Coalesce) and not is_test_for_false:
            return isinstance(condition, exp.All)  # its author has dealt with the unknown
        node = node.parent
    return is_negated


def _is_plain(subquery: exp.Query) -> bool:
    """Whether a WHERE can test its outputs."""
    if not isinstance(subquery, exp.Select) or subquery.args.get("limit") or subquery.is_star:
        return False
    return not any(output.find(exp.AggFunc, exp.Window, exp.Explode, exp.Anonymous) for output in subquery.expressions)


def _over_list(subquery: exp.Query, *, wants_null: bool) -> exp.Select:
    if subquery.is_star:
        # Only here, since MariaDB loses sight of the outer CTEs in a nested WITH.
        columns = [exp.column(_VALUE)]
        rows = exp.select(*columns).from_(_LIST).with_(f"{_LIST}({_VALUE})", as_=subquery, copy=False)
    else:
        columns = []
        for place, output in enumerate(subquery.selects):
            if not isinstance(output, exp.Alias | exp.Column):
                output = output.replace(output.as_(f"{_VALUE}_{place}"))
            columns.append(exp.column(output.args.get("alias") or output.this))
        rows = exp.select(*columns).from_(subquery.subquery(_LIST, copy=False), copy=False)
    return rows.where(*(_is_null(column) if wants_null else _is_null(column).not_() for column in columns), copy=False)


def _is_null(value: exp.Expr) -> exp.Is:
    return value.copy().is_(exp.null())


def _ctes_in_scope(ancestor: exp.Expr, subquery: exp.Expr) -> list[exp.Expr]:
    ctes: list[exp.Expr] = []
    for cte in ancestor.ctes if isinstance(ancestor, exp.Query) else ():
        if any(node is subquery for node in cte.walk()):
            break
        ctes.append(cte.copy())
    return ctes
