"""Whether an invariant is about another database. A project may have several, and a test only some tables."""

import re
from collections.abc import Sequence

from sqlglot import exp

from invar_sql.backend import TableSchema
from invar_sql.backend_text import mentions
from invar_sql.invariant import Invariant
from invar_sql.problems import Cause, Problem
from invar_sql.statements import parse_query


def unlisted_tables(invariant: Invariant, tables: Sequence[TableSchema], dialect: str) -> list[str]:
    """Those that it reads and the schema does not list. A system table is one too, so only the engine can tell."""
    known = {table.name.casefold() for table in tables}
    if not invariant.sql and (form := invariant.short_form):
        names = [name.rpartition(".")[2] for name in (form.table, form.to)]
    elif query := parse_query(invariant.sql, dialect):
        known |= {common.alias.casefold() for common in query.find_all(exp.CTE)}
        names = [table.name for table in query.find_all(exp.Table)]
    else:
        names = re.findall(r"(?i)\b(?:from|join)\s+[\"`]?(\w+)", invariant.sql)
    return [name for name in names if name and name.casefold() not in known]


def is_about(problem: Problem, unlisted: Sequence[str], invariant: Invariant) -> bool:
    """Whether the engine's error is for one of these tables. A mask may have taken the name out of it."""
    return problem.cause == Cause.ERROR and any(invariant.mask or mentions(problem.message, name) for name in unlisted)
