"""Having the engine prepare a query, and finding the name that was meant where it refuses."""

import re
from collections.abc import Iterator
from contextlib import suppress

import sqlglot
from sqlglot import exp

from invar_core import nearest
from invar_semantic.probes.session import Session
from invar_sql import QueryFailed
from invar_sql.backend_kit import mentions

_CALL = re.compile(r"(\w+)\s*\(")
_MAY_HAVE_PARAMETERS = re.compile(r"[:?%$]")


def without_parameters(sql: str, dialect: str) -> str:
    """A driver puts its own marks in place of `:name` or `%s`, so the engine never sees them as they are written."""
    sql = sql.removeprefix("\ufeff")
    tree = _parsed(sql, dialect) if dialect != "sqlite" and _MAY_HAVE_PARAMETERS.search(sql) else None
    if tree is None or not (marks := list(tree.find_all(exp.Placeholder))):
        return sql
    for number, mark in enumerate(marks, 1):
        mark.replace(exp.var("?" if dialect == "mysql" else f"${number}"))
    return tree.sql(dialect)


def suggestion(message: str, sql: str, session: Session) -> str:
    """A sentence on the first table, column or function of the query that the message names, or ""."""
    if "did you mean" in message.lower():
        return ""
    with suppress(QueryFailed):
        return next(filter(None, _suggestions(message.partition("\n")[0], sql, session)), "")
    return ""


def _suggestions(message: str, sql: str, session: Session) -> Iterator[str]:
    if (tree := _parsed(sql, session.backend.dialect)) is None:
        return
    own = {node.alias.casefold() for node in tree.find_all(exp.CTE, exp.Alias)}
    read = [(node, table) for node in tree.find_all(exp.Table) for table in session.named(node.name)]
    for node in tree.find_all(exp.Table):
        if node.name and mentions(message, node.name) and not (node.name.casefold() in own or session.named(node.name)):
            yield nearest(node.name, [table.name for table in session.tables])
    for column in tree.find_all(exp.Column):
        name, alias = column.name.casefold(), column.table.casefold()
        if not name or name in own or not mentions(message, name):
            continue
        having = [table for table in session.tables if any(it.name.casefold() == name for it in table.columns)]
        meant = [table for node, table in read if alias in ("", node.alias_or_name.casefold())]
        if any(table in having for table in meant):
            continue
        if others := [node.alias_or_name for node, table in read if table in having]:
            yield f"Did you mean '{others[0]}.{column.name}'?"
        hint = nearest(column.name, [it.name for table in meant for it in table.columns])
        yield f"{hint} {column.name} is a column of {having[0].name}.".strip() if having else hint
    if "function" in message.lower():
        known = {name.casefold() for name in session.snapshot.function_names()}
        for call in _CALL.findall(sql):
            if mentions(message, call) and call.casefold() not in known:
                yield nearest(call, known)


def _parsed(sql: str, dialect: str) -> exp.Expr | None:
    try:
        statements = [statement for statement in sqlglot.parse(sql, dialect) if statement]
    except Exception:  # on odd input sqlglot raises more than its own errors
        return None
    return statements[0] if len(statements) == 1 else None
