"""What PostgreSQL's catalog and planner know."""

from collections.abc import Sequence
from typing import Any

from invar_sql import Declaration, Definition, TableSchema
from invar_sql.backend_kit import assemble_tables, mentions
from invar_sql_postgres.connections import Connection

_TABLES = """
WITH tables AS (
    SELECT c.oid, c.relname AS name, c.relkind IN ('v', 'm') AS is_view,
           CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE n.nspname END AS schema
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
      AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
)
"""
_COLUMNS = f"""{_TABLES}
SELECT schema, name, is_view, attname,
       CASE WHEN typtype = 'd' THEN format_type(typbasetype, typtypmod) ELSE format_type(atttypid, atttypmod) END,
       NOT attnotnull
FROM tables JOIN pg_attribute ON attrelid = tables.oid JOIN pg_type ON pg_type.oid = atttypid
WHERE attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
_NAMES = """ARRAY(
    SELECT attname::text FROM unnest({}) WITH ORDINALITY AS k (number, place)
    JOIN pg_attribute ON attrelid = {} AND attnum = number ORDER BY place
)"""
_KEYS = f"""{_TABLES}
SELECT schema, name, CASE WHEN indisprimary THEN 'p' ELSE 'u' END,
       {_NAMES.format("(indkey::int2[])[0:indnkeyatts - 1]", "indrelid")}, NULL, NULL, NULL
FROM tables JOIN pg_index ON indrelid = tables.oid
WHERE indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
UNION ALL
SELECT child.schema, child.name, 'f', {_NAMES.format("conkey", "conrelid")},
       concat_ws('.', nullif(parent.schema, ''), parent.name), {_NAMES.format("confkey", "confrelid")}, convalidated
FROM pg_constraint JOIN tables child ON child.oid = conrelid JOIN tables parent ON parent.oid = confrelid
WHERE contype = 'f'
ORDER BY 4, 5
"""
_VIEWS = f"{_TABLES} SELECT name, coalesce(pg_get_viewdef(oid), ''), true FROM tables WHERE is_view"
# A domain's constraints, and an enum's labels, are given as checks of each column of that type.
_DECLARATIONS = f"""{_TABLES}, columns AS (
    SELECT tables.*, attname::text, attnum, atttypid, coalesce(nullif(typbasetype, 0), atttypid) AS base
    FROM tables JOIN pg_attribute ON attrelid = tables.oid JOIN pg_type ON pg_type.oid = atttypid
    WHERE attnum > 0 AND NOT attisdropped
)
SELECT * FROM (
    SELECT schema, name, 'view', pg_get_viewdef(oid, true) AS text, '' FROM tables WHERE is_view
    UNION ALL SELECT schema, name, 'comment', obj_description(oid, 'pg_class'), '' FROM tables
    UNION ALL SELECT schema, name, 'comment', col_description(oid, attnum), attname FROM columns
    UNION ALL SELECT schema, name, 'check', pg_get_constraintdef(c.oid), ''
    FROM tables JOIN pg_constraint c ON conrelid = tables.oid WHERE contype = 'c' AND convalidated
    UNION ALL SELECT schema, name, 'check', pg_get_constraintdef(c.oid), attname
    FROM columns JOIN pg_constraint c ON contypid = atttypid WHERE contype = 'c' AND convalidated AND NOT is_view
    UNION ALL SELECT schema, name, 'check', 'CHECK (VALUE IN (' || labels || '))', attname
    FROM columns JOIN (
        SELECT enumtypid, string_agg($$'$$ || replace(enumlabel, $$'$$, $$''$$) || $$'$$, ', ' ORDER BY enumsortorder)
        FROM pg_enum GROUP BY enumtypid
    ) AS enums (base, labels) USING (base) WHERE NOT is_view
) AS declared WHERE text IS NOT NULL
"""
# Not the materialized ones, since reading them runs nothing.
_LIVE_VIEWS = f"{_TABLES} SELECT name, oid FROM tables JOIN pg_class USING (oid) WHERE relkind = 'v'"
# Compiled functions, as most of an extension's are, know no table of the user's.
_FUNCTIONS = """
SELECT proname, CASE WHEN prosrc = '' THEN pg_get_functiondef(p.oid) ELSE prosrc END, false
FROM pg_catalog.pg_proc p
JOIN pg_catalog.pg_namespace n ON n.oid = pronamespace JOIN pg_catalog.pg_language l ON l.oid = prolang
WHERE n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' AND lanname NOT IN ('c', 'internal')
"""
# pg_class is read through the snapshot, while the two functions see the present.
_REPLACED = """
SELECT string_agg(DISTINCT relation::regclass::text, ', ')
FROM pg_catalog.pg_locks
WHERE pid = pg_backend_pid() AND locktype = 'relation' AND relation >= 16384
  AND pg_relation_filenode(relation) IS DISTINCT FROM
      (SELECT nullif(relfilenode, 0) FROM pg_catalog.pg_class WHERE oid = relation)
  AND (pg_identify_object('pg_catalog.pg_class'::regclass, relation, 0)).type IN ('table', 'materialized view')
"""
_KEEPS_A_ROW = {"Append", "Materialize", "Merge Append", "Result", "Sort", "Subquery Scan", "Unique"}


def read_tables(connection: Connection) -> tuple[TableSchema, ...]:
    return assemble_tables(connection.execute(_COLUMNS), connection.execute(_KEYS))


def read_declarations(connection: Connection) -> tuple[Declaration, ...]:
    return tuple(Declaration(*row) for row in connection.execute(_DECLARATIONS))


def read_views(connection: Connection) -> tuple[Definition, ...]:
    return tuple(Definition(*row) for row in connection.execute(_VIEWS))


def list_live_views(connection: Connection) -> list[tuple[str, int]]:
    return [(name, oid) for name, oid in connection.execute(_LIVE_VIEWS)]


def read_views_behind(
    connection: Connection, sql: str, views: Sequence[tuple[str, int]], functions: Sequence[Definition]
) -> list[Definition]:
    """Only the views that `sql` leads to, since reading a definition waits for the locks on its tables."""
    found, texts, unread, uncalled = [], [sql], set(views), set(functions if views else ())
    for text in texts:
        called = {function for function in uncalled if mentions(text, function.name)}
        uncalled -= called
        texts += [function.sql for function in called]
        for name, oid in [view for view in unread if mentions(text, view[0])]:
            unread.remove((name, oid))
            [(query,)] = connection.execute(f"SELECT coalesce(pg_get_viewdef({oid:d}::oid), '')")
            found.append(Definition(name, query, is_view=True))
            texts.append(query)
    return found


def read_functions(connection: Connection) -> tuple[Definition, ...]:
    return tuple(Definition(*row) for row in connection.execute(_FUNCTIONS))


def replaced_tables(connection: Connection) -> str | None:
    """Tables that the last statement read, and that got new storage after the snapshot, to which they look empty."""
    [(names,)] = connection.execute(_REPLACED)
    return names.decode(errors="replace") if isinstance(names, bytes) else names


def always_yields(plan: dict[str, Any]) -> bool:
    """Whether a node of EXPLAIN's JSON gives a row on any data."""
    if "Filter" in plan or "One-Time Filter" in plan:
        return False
    inputs = [
        child for child in plan.get("Plans", ()) if child["Parent Relationship"] in ("Outer", "Member", "Subquery")
    ]
    if plan["Node Type"] == "Aggregate":
        has_grand_total = any(
            [] in grouping_set.get("Group Keys", ()) for grouping_set in plan.get("Grouping Sets", ())
        )
        return plan["Strategy"] == "Plain" or has_grand_total
    if plan["Node Type"] == "Result" and not inputs:
        return True
    return plan["Node Type"] in _KEEPS_A_ROW and any(map(always_yields, inputs))
