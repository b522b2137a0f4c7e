"""What a table's CHECK constraints, its enum types and the comments in its DDL say of single columns."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from sqlglot import Dialect, TokenType, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token

from invar_semantic.catalog.model import Value

# By the key of a domain: `values`, `min` or `max`. `above` and `below` are bounds that are themselves left out.
Limits = dict[str, Any]

_BOUNDS: dict[type, tuple[str, str]] = {
    exp.GTE: ("min", "max"),
    exp.GT: ("above", "below"),
    exp.LTE: ("max", "min"),
    exp.LT: ("below", "above"),
}
_NESTING = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}
_LOSSLESS = exp.DataType.TEXT_TYPES | exp.DataType.REAL_TYPES | {exp.DataType.Type.BPCHAR}
_LARGEST_EXACT = 2**53


def column_limits(ddl: str, dialect: str, is_column: Callable[[str], object] = bool) -> Iterator[tuple[str, Limits]]:
    """From each `CHECK (...)` in the text. One that is neither a list nor a range of one column gives nothing.

    >>> list(column_limits("CREATE TABLE t (a TEXT CHECK (a IN ('x', 'y')), CHECK (b >= 0 AND b < c))", "sqlite"))
    [('a', {'values': ['x', 'y']}), ('b', {'min': 0})]
    """
    parser, tokens = Dialect.get_or_raise(dialect), _tokens(ddl, dialect)
    for start, token in enumerate(tokens):
        if token.token_type != TokenType.VAR or token.text.upper() != "CHECK":
            continue
        clause = _bracketed(tokens, start + 1)
        # MySQL says so in a comment after the clause.
        if not clause or "NOT ENFORCED" in "".join(clause[-1].comments):
            continue
        with suppress(SqlglotError, RecursionError, ValueError):
            if condition := parser.parser().parse(clause, ddl)[0]:
                for column in list(condition.find_all(exp.Column)) if dialect == "sqlite" else ():
                    if not is_column(column.name):  # SQLite takes it for text in double quotes
                        column.replace(exp.Literal.string(column.name))
                yield from _limits(condition)


def enum_limits(declared: str, dialect: str) -> Limits:
    """
    >>> enum_limits("enum('a','it''s')", "mysql")
    {'values': ['a', "it's"]}
    """
    if not (declared.lower().startswith("enum(") and declared.endswith(")")):
        return {}
    return {"values": [token.text for token in _tokens(declared, dialect) if token.token_type == TokenType.STRING]}


def narrowed(domain: Limits, limits: Limits, kind: str | None) -> Limits:
    """The catalog's domain for what meets both. It may be wider than they are, and is never narrower."""
    domain = dict(domain)
    if values := limits.get("values"):
        values = [str(value) for value in values] if kind == "string" else values
        domain["values"] = [value for value in dict.fromkeys(values) if value in domain.get("values", values)] or values
    for key, strict, step, tighter in (("min", "above", 1, max), ("max", "below", -1, min)):
        bounds = [found[key] for found in (domain, limits) if key in found]
        if strict in limits:
            bounds.append(limits[strict] + step * (kind == "integer" and isinstance(limits[strict], int)))
        if bounds and kind in ("integer", "number"):
            domain[key] = tighter(bounds)
    return domain if domain.get("min", -math.inf) <= domain.get("max", math.inf) else {}


def ddl_comments(ddl: str, dialect: str) -> Iterator[tuple[str, str]]:
    """The SQL comments in a CREATE TABLE, each with the first word of its line. That is "" for the table's own.

    >>> list(ddl_comments("CREATE TABLE t ( -- Tills\\n a INT, -- In cents\\n b INT)", "sqlite"))
    [('', 'Tills'), ('a', 'In cents')]
    """
    depth, owner, is_first = 0, "", False
    for token in _tokens(ddl, dialect):
        if is_first:
            owner = token.text
        if text := " ".join(" ".join(token.comments).split()):
            yield owner, text
        depth += _NESTING.get(token.token_type, 0)
        is_first = depth == 1 and token.token_type in (TokenType.L_PAREN, TokenType.COMMA)


def _tokens(sql: str, dialect: str) -> list[Token]:
    try:
        return Dialect.get_or_raise(dialect).tokenize(sql)
    except SqlglotError:
        return []


def _bracketed(tokens: list[Token], start: int) -> list[Token]:
    depth = 0
    for end in range(start, len(tokens)):
        depth += _NESTING.get(tokens[end].token_type, 0)
        if depth <= 0:
            return tokens[start : end + 1] if end > start else []
    return []


def _limits(condition: exp.Expr) -> Iterator[tuple[str, Limits]]:
    node = condition.unnest()
    if isinstance(node, exp.And):
        for part in node.flatten():
            yield from _limits(part)
    elif isinstance(node, exp.Or):
        yield from _either(list(node.flatten()))
    elif isinstance(node, exp.Between) and not node.args.get("symmetric"):
        yield from _bound(node.this, node.args["low"], "min")
        yield from _bound(node.this, node.args["high"], "max")
    elif type(node) in _BOUNDS:
        yield from _bound(node.this, node.expression, _BOUNDS[type(node)][0])
        yield from _bound(node.expression, node.this, _BOUNDS[type(node)][1])
    elif isinstance(node, exp.In | exp.EQ) and (column := _column(node.this)):
        values = [_constant(option) for option in _options(node)]
        if values and None not in values:
            yield column, {"values": values}


def _either(options: list[exp.Expr]) -> Iterator[tuple[str, Limits]]:
    """A domain is of the values that are not NULL, so `a IS NULL OR ...` adds nothing to it."""
    nulls = [it for it in options if isinstance(it, exp.Is) and isinstance(it.expression, exp.Null)]
    nulls = [test for test in nulls if not test.args.get("negate")]
    found = [list(_limits(option)) for option in options if option not in nulls]
    columns = {_column(test.this) for test in nulls} | {column for limits in found for column, _ in limits}
    if len(columns) != 1:
        return
    if len(found) == 1:
        yield from found[0]
    elif found and all(len(limits) == 1 and "values" in limits[0][1] for limits in found):
        yield found[0][0][0], {"values": [value for limits in found for value in limits[0][1]["values"]]}


def _options(node: exp.In | exp.EQ) -> list[exp.Expr]:
    if isinstance(node, exp.In):
        return node.expressions
    if isinstance(node.expression, exp.Any):  # how PostgreSQL stores IN
        array = _bare(node.expression.this)
        return array.expressions if isinstance(array, exp.Array) else []
    return [node.expression]


def _bound(side: exp.Expr, other: exp.Expr, key: str) -> Iterator[tuple[str, Limits]]:
    column, number = _column(side), _constant(other)
    if column and isinstance(number, int | float) and abs(number) < _LARGEST_EXACT:
        yield column, {key: number}


def _bare(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren | exp.Cast):
        node = node.this
    return node


def _column(node: exp.Expr) -> str | None:
    is_whole = all(cast.to.this in _LOSSLESS and not cast.to.expressions for cast in node.find_all(exp.Cast))
    return column.name if is_whole and isinstance(column := _bare(node), exp.Column) else None


def _constant(node: exp.Expr) -> Value | None:
    """PostgreSQL writes -1 as '-1'::integer, and MySQL writes 'a' as _utf8mb4'a'."""
    value = _bare(node)
    if isinstance(value, exp.Introducer):
        value = value.expression
    if isinstance(value, exp.Neg):
        return -number if isinstance(number := _constant(value.this), int | float) else None
    if not isinstance(value, exp.Literal):
        return None
    if value.is_string and not any(cast.to.this in exp.DataType.NUMERIC_TYPES for cast in node.find_all(exp.Cast)):
        return value.name
    if value.name.lstrip("-").isdecimal():
        return int(value.name)
    return real if math.isfinite(real := float(value.name)) else None
