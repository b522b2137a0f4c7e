"""What DuckDB's catalog knows."""

from duckdb import DuckDBPyConnection

from invar_sql import Declaration, Definition, TableSchema
from invar_sql.backend_kit import assemble_tables

_SCHEMA = "CASE WHEN schema_name = current_schema() THEN '' ELSE schema_name END"
_COLUMNS = f"""
SELECT {_SCHEMA}, table_name, table_oid IN (SELECT view_oid FROM duckdb_views()), column_name, data_type, is_nullable
FROM duckdb_columns() WHERE database_name = current_database() AND NOT internal ORDER BY column_index
"""
# A foreign key never leaves its schema.
_KEYS = f"""
SELECT {_SCHEMA}, table_name, lower(constraint_type[1]), constraint_column_names,
       concat_ws('.', nullif({_SCHEMA}, ''), referenced_table), referenced_column_names, true
FROM duckdb_constraints()
WHERE database_name = current_database() AND constraint_type IN ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY')
ORDER BY constraint_index
"""
_HERE = "database_name = current_database()"
_UNIQUE_INDEXES = f"""
SELECT {_SCHEMA}, table_name, expressions FROM duckdb_indexes() WHERE {_HERE} AND is_unique ORDER BY index_name
"""
_DECLARATIONS = f"""
SELECT {_SCHEMA}, view_name, 'view', sql, '' FROM duckdb_views() WHERE {_HERE} AND NOT internal
UNION ALL SELECT {_SCHEMA}, table_name, 'check', constraint_text, '' FROM duckdb_constraints()
WHERE {_HERE} AND constraint_type = 'CHECK'
UNION ALL SELECT {_SCHEMA}, table_name, 'comment', comment, '' FROM duckdb_tables() WHERE {_HERE} AND comment <> ''
UNION ALL SELECT {_SCHEMA}, view_name, 'comment', comment, '' FROM duckdb_views() WHERE {_HERE} AND comment <> ''
UNION ALL SELECT {_SCHEMA}, table_name, 'comment', comment, column_name FROM duckdb_columns()
WHERE {_HERE} AND comment <> ''
"""
_AGGREGATES = """
SELECT lower(function_name) FROM duckdb_functions() GROUP BY ALL HAVING bool_and(function_type = 'aggregate')
"""
_DEFINITIONS = """
SELECT view_name, sql, true FROM duckdb_views() WHERE NOT internal
UNION ALL SELECT function_name, coalesce(macro_definition, ''), false FROM duckdb_functions() WHERE NOT internal
"""


def read_definitions(connection: DuckDBPyConnection) -> tuple[Definition, ...]:
    return tuple(Definition(*row) for row in connection.execute(_DEFINITIONS).fetchall())


def read_tables(connection: DuckDBPyConnection) -> tuple[TableSchema, ...]:
    columns, keys = connection.execute(_COLUMNS).fetchall(), connection.execute(_KEYS).fetchall()
    known = {(schema, table, name.casefold()): name for schema, table, _, name, *_ in columns}
    for schema, table, expressions in connection.execute(_UNIQUE_INDEXES).fetchall():
        [(parts,)] = connection.execute("SELECT coalesce(TRY_CAST(? AS VARCHAR[]), [])", [expressions]).fetchall()
        names = [known.get((schema, table, part.strip('"').casefold())) for part in parts]
        # A part that is no column's name is an expression.
        if names and all(names):
            keys.append((schema, table, "u", names, None, None, True))
    return assemble_tables(columns, keys)


def read_declarations(connection: DuckDBPyConnection) -> tuple[Declaration, ...]:
    return tuple(Declaration(*row) for row in connection.execute(_DECLARATIONS).fetchall())


def read_aggregates(connection: DuckDBPyConnection) -> set[str]:
    return {name for (name,) in connection.execute(_AGGREGATES).fetchall()}
