"""Parquet and CSV files as the tables of a database in memory."""

import glob
from collections.abc import Mapping, Sequence
from pathlib import Path

from duckdb import DuckDBPyConnection

from invar_sql_duckdb.csv_rows import MAX_ROW_BYTES, write_plain
from invar_sql_duckdb.csv_types import typed
from invar_sql_duckdb.data_files import is_parquet, unreadable

Doubts = dict[tuple[str, str], str]
"""By table and column, why a CSV file's column is text though it looks like numbers or dates."""


def create_tables(connection: DuckDBPyConnection, tables: Mapping[str, Sequence[Path]], scratch: Path) -> Doubts:
    """Parquet is read where it lies, and CSV is loaded."""
    doubts: Doubts = {}
    for name, files in tables.items():
        if len(set(map(is_parquet, files))) > 1:
            raise unreadable(f"the table {name} would have both Parquet and CSV files; name one kind, as in *.parquet")
        if is_parquet(files[0]):
            listed = ", ".join(_text(glob.escape(str(file))) for file in files)
            connection.execute(f"CREATE VIEW {_name(name)} AS FROM read_parquet([{listed}], union_by_name = true)")
        else:
            doubts |= _load_csv(connection, name, files, scratch / "rows.csv")
    return doubts


def _load_csv(connection: DuckDBPyConnection, table: str, files: Sequence[Path], copy: Path) -> Doubts:
    names, has_semicolons = write_plain(files, copy)
    connection.execute(
        "CREATE TEMP TABLE invar_text AS FROM read_csv(?, columns = ?, auto_detect = false, header = false,"
        " delim = ',', quote = '\"', escape = '\"', new_line = '\\r\\n',"
        " hive_partitioning = false, max_line_size = ?)",
        [str(copy), {f"c{place}": "VARCHAR" for place in range(len(names))}, MAX_ROW_BYTES],
    )
    copy.unlink()
    columns = {
        name: typed(connection, "invar_text", f"c{place}", has_semicolons=has_semicolons)
        for place, name in enumerate(names)
    }
    stored = ", ".join(f"{column.sql if column else 'NULL'} AS {_name(name)}" for name, column in columns.items())
    # Only a view can have a column of no type, which compares with numbers, dates and text alike.
    shown = ", ".join(_name(name) if column else f"NULL AS {_name(name)}" for name, column in columns.items())
    written = ", ".join(f"c{place} AS {_name(name)}" for place, name in enumerate(names))
    rows = _name(f"rows of {table}")
    connection.execute(f"CREATE TEMP TABLE {rows} AS SELECT {stored} FROM invar_text")
    connection.execute(f"CREATE TEMP TABLE {as_written(table)} AS SELECT {written} FROM invar_text")
    connection.execute("DROP TABLE invar_text")
    connection.execute(f"CREATE VIEW {_name(table)} AS SELECT {shown} FROM temp.{rows}")
    return {(table, name): column.doubt for name, column in columns.items() if column and column.doubt}


def as_written(table: str) -> str:
    """The table that keeps a CSV file's own text."""
    return "temp." + _name(f"text of {table}")


def _name(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def _text(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))
