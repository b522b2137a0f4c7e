"""Mistakes that other engines reject, and that MySQL takes for a condition that is never true."""

from sqlglot import exp

from invar_sql.subqueries import Schema


def silent_mistake(query: exp.Expr, sql: str) -> str:
    assigned = {node.this.name.lower() for node in query.find_all(exp.PropertyEQ)}
    for variable in query.find_all(exp.Parameter):
        if variable.name.lower() not in assigned:
            return f"@{variable.name} is never set, so it is NULL; write its value in the statement"
    for condition in query.find_all(exp.Predicate):
        if condition.find(exp.Column, exp.Star, exp.Query, exp.Parameter, exp.SessionParameter):
            continue
        for literal in condition.find_all(exp.Literal):
            if _is_double_quoted(literal, sql):
                return f'"{literal.name}" is text here, so the condition reads no column; write `{literal.name}`'
    return ""


def quoted_column(query: exp.Expr, sql: str, schema: Schema) -> str:
    """A column's name in double quotes, as other engines take it."""
    columns = {column for table in query.find_all(exp.Table) for column in schema.get(table.name.lower(), ())}
    for literal in query.find_all(exp.Literal):
        if (name := literal.name).lower() in columns and _is_double_quoted(literal, sql):
            return f"\"{name}\" is text here; write `{name}` for the column, or '{name}' for the text"
    return ""


def _is_double_quoted(literal: exp.Literal, sql: str) -> bool:
    return "start" in literal.meta and sql[literal.meta["start"]] == '"'
