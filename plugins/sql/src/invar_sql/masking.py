"""Keeping the values of listed columns out of a report."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlglot import exp

HIDDEN = "***"
_QUOTED = re.compile(r"""(?s)(?<!\w)(["']).*\1""")
_ONE_QUOTED = re.compile(r"""(?<!\w)(["'])(.*?)\1""")
_NUMBER = re.compile(r"(?<![\w.])\d(?:[\w.:+-]*\w)?")


def bare_name(name: str) -> str:
    """A name in a mask applies to the column of that name in every table."""
    return name.rpartition(".")[2].strip('"`').casefold()


def masked_positions(columns: Sequence[str], names: set[str], sql: str, dialect: str) -> set[int]:
    """The result's columns that are in `names`, or that the statement makes from a column or function that is."""
    from invar_sql.statements import parse_query

    everything = set(range(len(columns)))
    positions: set[int] = set()
    if (query := parse_query(sql, dialect)) is not None:
        names = _with_aliases(query, names)
        if _loses_track(query, names):
            return everything
        positions = set(_derived_positions(query, names, len(columns)))
    elif any(name in sql.casefold() for name in names):
        return everything
    # An engine names an expression after its text, or tells two columns apart with a suffix.
    listed = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?:_\d+)?(?!\w)")
    return (positions & everything) | {index for index in everything if listed.search(columns[index].casefold())}


def without_values(message: str, sql: str) -> str:
    """An engine's error can show a value of any column. Quoted text and numbers stay only if the statement has them.

    The lines after the first go, since they may repeat a value without quotes.
    """
    if not all(match[2].casefold() in sql.casefold() for match in _ONE_QUOTED.finditer(message)):
        message = _QUOTED.sub(HIDDEN, message)
    written = set(_NUMBER.findall(sql))
    return _NUMBER.sub(lambda number: number[0] if number[0] in written else HIDDEN, message.partition("\n")[0])


def _with_aliases(query: exp.Expr, names: set[str]) -> set[str]:
    from sqlglot import exp

    # A table's name in place of a column is its whole row.
    qualifiers = {source.alias_or_name.casefold() for source in query.find_all(exp.Table, exp.Subquery)}
    names = names | (qualifiers & {column.name.casefold() for column in query.find_all(exp.Column) if not column.table})
    while True:
        found = {alias.alias.casefold() for alias in query.find_all(exp.Alias) if _reveals(alias.this, names)}
        for renaming in query.find_all(exp.TableAlias):
            found.update(column.name.casefold() for column in renaming.columns)
        for union in query.find_all(exp.SetOperation):
            outputs = union.selects
            found.update(outputs[at].output_name.casefold() for at in _derived_positions(union, names, len(outputs)))
        if found - {""} <= names:
            return names
        names = names | found - {""}


def _loses_track(query: exp.Expr, names: set[str]) -> bool:
    """Whether a masked value may come out under a name that the text does not give."""
    from sqlglot import exp

    if any(union.right.is_star and not union.left.is_star for union in query.find_all(exp.Union)):
        return True
    if query.find(exp.Pivot) or any(not star.find_ancestor(exp.Where) for star in query.find_all(exp.Columns)):
        return True
    if any(_reveals(source, names) for source in _computed_sources(query)):
        return True
    return any(
        not isinstance(output, exp.Alias | exp.Column) and _reveals(output, names)
        for select in query.find_all(exp.Select)
        if isinstance(select.find_ancestor(exp.From, exp.Join, exp.CTE, exp.Select), exp.From | exp.Join | exp.CTE)
        for output in select.expressions
    )


def _computed_sources(query: exp.Expr) -> Iterator[exp.Expr]:
    """The functions and VALUES lists that stand in place of a table, and name their own columns."""
    from sqlglot import exp

    for clause in query.find_all(exp.From, exp.Join):
        source = clause.this
        while isinstance(source, exp.Lateral | exp.Subquery | exp.Paren) or (
            isinstance(source, exp.Table) and source.this
        ):
            source = source.this
        if not isinstance(source, exp.Query | exp.Identifier):
            yield source


def _derived_positions(query: exp.Expr, names: set[str], width: int) -> Iterator[int]:
    from sqlglot import exp

    for select in query.walk(prune=lambda node: isinstance(node, exp.Select | exp.With)):
        if isinstance(select, exp.Select):
            stars = [index for index, output in enumerate(select.expressions) if output.is_star]
            for index, output in enumerate(select.expressions):
                if not output.is_star and _reveals(output, names):
                    after_stars = width - len(select.expressions) + index
                    first = index if not stars or index < stars[-1] else after_stars
                    last = index if not stars or index < stars[0] else after_stars
                    yield from range(max(first, 0), min(last + 1, width))


def _reveals(expression: exp.Expr, names: set[str]) -> bool:
    from sqlglot import exp

    nodes = expression.walk(prune=lambda node: isinstance(node, exp.Count | exp.Exists))
    return any(
        isinstance(node, exp.PositionalColumn)
        or (isinstance(node, exp.Func) and _function_name(node) in names)
        or (isinstance(node, exp.Column) and (node.is_star or node.name.casefold() in names))
        for node in nodes
    )


def _function_name(call: exp.Func) -> str:
    from sqlglot import exp

    return (call.name if isinstance(call, exp.Anonymous) else call.sql_name()).casefold()
