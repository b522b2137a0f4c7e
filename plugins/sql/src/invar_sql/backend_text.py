"""The little that backends read of a statement's text. It is the engine that keeps a statement from writing.

sqlglot is imported late, since many runs need none of this and take less time than the import.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from invar_sql.backend import Definition, QueryFailed, Refusal

_PLACEHOLDER = re.compile(r"%\((\w+)\)s|:(\w+)")


def mentions(sql: str, name: str) -> bool:
    """Whether `name` stands in the text as a word, in any letter case."""
    name, sql = name.casefold(), sql.casefold()
    return name in sql and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sql))


def refuse_outside_effect(sql: str, effect: re.Pattern[str], definitions: Sequence[Definition]) -> None:
    """Raise `QueryFailed` if the statement uses a function or view that has `effect` in its text, or leads to one.

    It is for what a read-only transaction allows and no rollback undoes, such as writing a file on the server.
    """
    waiting, unseen = [sql], list(definitions)
    for text in waiting:
        for used in [definition for definition in unseen if mentions(text, definition.name)]:
            if used.is_view or re.search(rf"(?i)(?<!\w){re.escape(used.name)}[\"`]?\s*[(;]", text):
                if found := effect.search(used.sql):
                    name = f"the view {used.name}" if used.is_view else f"{used.name}()"
                    message = f"{name} acts outside the transaction ({found[0].rstrip('( ')}), so it was not run"
                    raise QueryFailed(Refusal.NOT_READ_ONLY, message)
                unseen.remove(used)
                waiting.append(used.sql)


def without_semicolon(sql: str, dialect: str) -> str:
    """Text that can stand in brackets, or "" if it holds nothing but comments and semicolons."""
    import sqlglot

    try:
        tokens = sqlglot.tokenize(sql, dialect)
    except sqlglot.errors.SqlglotError:
        return f"{sql}\n"
    while tokens and tokens[-1].token_type == sqlglot.TokenType.SEMICOLON:
        sql = sql[: tokens.pop().start]
    return f"{sql}\n" if tokens else ""


def positional(
    sql: str, dialect: str, parameters: Mapping[str, Any], marker: Callable[[int], str]
) -> tuple[str, list[Any]]:
    """The statement with `marker(1)`, `marker(2)` and so on for sqlglot's named placeholders, and their values."""
    import sqlglot
    from sqlglot import exp

    try:
        tokens = sqlglot.tokenize(sql, dialect)
    except sqlglot.errors.SqlglotError as error:
        raise QueryFailed(Refusal.SQL_ERROR, str(error)) from None
    opening = exp.Placeholder(this="name").sql(dialect)[0]
    pieces: list[str] = []
    values, end = [], 0
    for token in tokens:
        if token.text == opening and (found := _PLACEHOLDER.match(sql, token.start)):
            name = found[1] or found[2]
            if name not in parameters:
                raise QueryFailed(Refusal.SQL_ERROR, f"the parameter {name} has no value")
            values.append(parameters[name])
            pieces += [sql[end : found.start()], marker(len(values))]
            end = found.end()
    return "".join([*pieces, sql[end:]]), values


def is_bare_aggregate(sql: str, dialect: str, aggregates: Collection[str]) -> bool:
    """Whether the statement selects one of `aggregates` (in lower case), and has nothing that could remove its row."""
    import sqlglot
    from sqlglot import exp

    try:
        select = sqlglot.parse(sql, dialect)[0]
    except (sqlglot.errors.SqlglotError, RecursionError):
        return False
    if not isinstance(select, exp.Select):
        return False
    if any(select.args.get(clause) for clause in ("group", "having", "qualify", "limit", "offset", "sample")):
        return False
    nodes = [
        node
        for projection in select.expressions
        for node in projection.walk(prune=lambda node: isinstance(node, exp.Window | exp.Query))
    ]
    if any(isinstance(node, exp.Explode | exp.Unnest) for node in nodes):
        return False
    calls = (node for node in nodes if isinstance(node, exp.Func))
    return any(call.sql(dialect, comments=False).partition("(")[0].lower() in aggregates for call in calls)
