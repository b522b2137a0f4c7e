"""Mistakes that other engines reject, and that MySQL takes for a condition that is never true."""

from sqlglot import exp


def silent_mistake(query: exp.Expr, sql: str) -> str:
    assigned = {node.this.name.lower() for node in query.find_all(exp.PropertyEQ)}
    for variable in query.find_all(exp.Parameter):
        if variable.name.lower() not in assigned:
            return f"@{variable.name} is never set, so it is NULL; write its value in the statement"
    for condition in query.find_all(exp.Predicate):
        if condition.find(exp.Column, exp.Star, exp.Query, exp.Parameter, exp.SessionParameter):
            continue
        for literal in condition.find_all(exp.Literal):
            if "start" in literal.meta and sql[literal.meta["start"]] == '"':
                return f'"{literal.name}" is text here, so the condition reads no column; write `{literal.name}`'
    return ""
