"""What the server's catalog knows of the URL's database."""

from contextlib import suppress
from itertools import groupby
from typing import Literal

import pymysql

from invar_sql import Declaration, Definition, TableSchema
from invar_sql.backend_kit import assemble_tables
from invar_sql_mysql.connection import Connection

_VIEWS = "SELECT table_name FROM information_schema.tables WHERE table_schema = database() AND table_type = 'VIEW'"
_COLUMNS = """
SELECT table_name, column_name, column_type, is_nullable = 'YES'
FROM information_schema.columns WHERE table_schema = database() ORDER BY ordinal_position
"""
_KEY_PARTS = """
SELECT table_name, constraint_name,
       concat_ws('.', nullif(referenced_table_schema, database()), referenced_table_name) AS parent,
       column_name, referenced_column_name
FROM information_schema.key_column_usage WHERE table_schema = database()
ORDER BY BINARY table_name, constraint_name, parent, ordinal_position
"""
# The list of a key's parts leaves out those that are expressions.
_WITH_EXPRESSIONS = """
SELECT table_name, index_name FROM information_schema.statistics WHERE table_schema = database() AND column_name IS NULL
"""
_DECLARED: tuple[tuple[Literal["view", "comment"], str], ...] = (
    ("view", "table_name, view_definition, '' FROM information_schema.views WHERE"),
    ("comment", "table_name, table_comment, '' FROM information_schema.tables WHERE table_type <> 'VIEW' AND"),
    ("comment", "table_name, column_comment, column_name FROM information_schema.columns WHERE"),
)
_CHECKED = """
SELECT DISTINCT table_name FROM information_schema.table_constraints
WHERE table_schema = database() AND constraint_type = 'CHECK'
"""
_OWN = "NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')"
_VIEW_TEXTS = f"SELECT table_name, view_definition FROM information_schema.views WHERE table_schema {_OWN}"
_ROUTINES = f"SELECT routine_name, routine_definition FROM information_schema.routines WHERE routine_schema {_OWN}"
# The server has no list of its built-in aggregates.
_BUILT_IN = {
    *("avg", "bit_and", "bit_or", "bit_xor", "count", "group_concat", "json_arrayagg", "json_objectagg", "max", "min"),
    *("std", "stddev", "stddev_pop", "stddev_samp", "sum", "var_pop", "var_samp", "variance"),
}
_USER_AGGREGATES = (
    "SELECT name FROM mysql.func WHERE type = 'aggregate'",
    "SELECT name FROM mysql.proc WHERE db = database() AND aggregate = 'GROUP'",
)


def read_tables(connection: Connection) -> tuple[TableSchema, ...]:
    views = {name for (name,) in connection.run(_VIEWS)}
    columns = [("", table, table in views, *column) for table, *column in connection.run(_COLUMNS)]
    keys, with_expressions = [], set(connection.run(_WITH_EXPRESSIONS))
    for (table, name, parent), parts in groupby(connection.run(_KEY_PARTS), key=lambda row: row[:3]):
        *_, own, referenced = zip(*parts, strict=True)
        kind = "f" if parent else "p" if name == "PRIMARY" else "u"
        if parent or (table, name) not in with_expressions:
            keys.append(("", table, kind, own, parent, referenced, True))
    return assemble_tables(columns, keys)


def read_declarations(connection: Connection) -> tuple[Declaration, ...]:
    found = [
        Declaration("", table, kind, text, column)
        for kind, listing in _DECLARED
        for table, text, column in connection.run(f"SELECT {listing} table_schema = database()")
        if text
    ]
    # MySQL's own list of the clauses spoils quotes and accents.
    for (table,) in connection.run(_CHECKED):
        with suppress(pymysql.OperationalError):  # the user may read only some of its columns
            [(_, ddl)] = connection.run(f"SHOW CREATE TABLE `{table.replace('`', '``')}`")
            found.append(Declaration("", table, "check", ddl))
    return tuple(found)


def read_views(connection: Connection) -> tuple[Definition, ...]:
    return tuple(Definition(name, sql or "", is_view=True) for name, sql in connection.run(_VIEW_TEXTS))


def read_routines(connection: Connection) -> tuple[Definition, ...]:
    return tuple(Definition(name, sql or "", is_view=False) for name, sql in connection.run(_ROUTINES))


def read_aggregates(connection: Connection) -> set[str]:
    names = set(_BUILT_IN)
    for listing in _USER_AGGREGATES:
        # Many users may not read these tables, and MySQL lacks the second.
        with suppress(pymysql.Error):
            names |= {name.lower() for (name,) in connection.run(listing)}
    return names
