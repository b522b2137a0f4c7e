"""Whether an invariant is about another database. A project may have several, and a test only some tables."""

from collections.abc import Sequence

from sqlglot import exp

from invar_sql.backend import TableSchema
from invar_sql.invariant import Invariant
from invar_sql.statements import parse_query


def lacks_a_table(invariant: Invariant, tables: Sequence[TableSchema], dialect: str) -> bool:
    known = {table.name.casefold() for table in tables}
    if not invariant.sql and (form := invariant.short_form):
        names = [name.rpartition(".")[2] for name in (form.table, form.to)]
    elif query := parse_query(invariant.sql, dialect):
        known |= {common.alias.casefold() for common in query.find_all(exp.CTE)}
        names = [table.name for table in query.find_all(exp.Table)]
    else:
        return not tables
    return any(name and name.casefold() not in known for name in names)
