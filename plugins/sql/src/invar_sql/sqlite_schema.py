"""A SQLite file's tables, from its pragmas."""

import sqlite3
from itertools import groupby

from invar_sql.backend import Column, Declaration, ForeignKey, TableSchema

_TABLES = r"""
SELECT name, type = 'view' FROM sqlite_master
WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name
"""
_DECLARATIONS = """
SELECT '', name, CASE type WHEN 'view' THEN 'view' ELSE 'check' END, sql FROM sqlite_master
WHERE type IN ('table', 'view') AND sql IS NOT NULL
"""
_COLUMNS = 'SELECT name, type, "notnull", pk FROM pragma_table_xinfo(?) WHERE hidden <> 1 ORDER BY cid'
_UNIQUE = """SELECT name FROM pragma_index_list(?) WHERE "unique" AND NOT partial AND origin <> 'pk' ORDER BY name"""
_FOREIGN = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id, seq'


def read_tables(connection: sqlite3.Connection) -> tuple[TableSchema, ...]:
    return tuple(_table(connection, name, bool(is_view)) for name, is_view in connection.execute(_TABLES).fetchall())


def read_declarations(connection: sqlite3.Connection) -> tuple[Declaration, ...]:
    return tuple(Declaration(*row) for row in connection.execute(_DECLARATIONS))


def _table(connection: sqlite3.Connection, name: str, is_view: bool) -> TableSchema:
    try:
        columns = connection.execute(_COLUMNS, [name]).fetchall()
    except sqlite3.OperationalError:
        # A view of a dropped table, or a virtual table whose extension is not loaded.
        return TableSchema(name=name, columns=(), is_view=is_view)
    primary_key = _primary_key(connection, name)
    row_id = [column for column, kind, *_ in columns if (column,) == primary_key and kind.upper() == "INTEGER"]
    indexes = [
        tuple(column for (column,) in connection.execute("SELECT name FROM pragma_index_info(?)", index))
        for index in connection.execute(_UNIQUE, [name]).fetchall()
    ]
    foreign_keys = []
    for (_, parent), parts in groupby(connection.execute(_FOREIGN, [name]).fetchall(), key=lambda row: row[:2]):
        *_, own, referenced = zip(*parts, strict=True)
        referenced = _primary_key(connection, parent) if None in referenced else referenced
        # Each writing connection chooses whether to enforce foreign keys, and by default does not.
        foreign_keys.append(ForeignKey(own, parent, referenced, is_enforced=False))
    return TableSchema(
        name=name,
        columns=tuple(
            Column(column, kind, not (required or column in row_id)) for column, kind, required, _ in columns
        ),
        primary_key=primary_key,
        unique_keys=tuple(key for key in indexes if None not in key),
        foreign_keys=tuple(foreign_keys),
        is_view=is_view,
    )


def _primary_key(connection: sqlite3.Connection, table: str) -> tuple[str, ...]:
    found = connection.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", [table])
    return tuple(name for (name,) in found)
