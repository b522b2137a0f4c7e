"""A value that changes with every committed write to a database, and with no read.

The server's statistics lag behind a session that stays open. So this goes by the rows: each version of one has the id
of the transaction that made it, which vacuuming and freezing keep.
"""

import psycopg
from psycopg.sql import SQL, Identifier

from invar_sql import DatabaseUrl
from invar_sql_postgres.connections import connect, unreachable

_RELATIONS = """
SELECT nspname, relname, relkind, c.oid,
  has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid)
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'm', 'S') AND relispopulated AND nspname !~ '^pg_' AND nspname <> 'information_schema'
ORDER BY 1, 2
"""
_ROWS = SQL("SELECT count(*), sum(xmin::text::bigint) FROM ONLY {}")
_SEQUENCE = SQL("SELECT last_value, is_called FROM {}")
# For what this role may not read. TRUNCATE counts no rows, but gives the table a new file.
_STATISTICS = """
SELECT pg_stat_get_tuples_inserted(%(id)s::oid), pg_stat_get_tuples_updated(%(id)s::oid),
  pg_stat_get_tuples_deleted(%(id)s::oid), pg_relation_filenode(%(id)s::oid)
"""
# A reader's temporary tables do not count.
_DEFINITIONS = """
WITH lasting AS (SELECT oid, xmin FROM pg_class WHERE relpersistence <> 't')
SELECT count(*), sum(xmin::text::bigint) FROM (
  SELECT xmin FROM lasting
  UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid IN (SELECT oid FROM lasting)
  UNION ALL SELECT xmin FROM pg_constraint WHERE conrelid IN (SELECT oid FROM lasting)
  UNION ALL SELECT xmin FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM lasting)
  UNION ALL SELECT xmin FROM pg_rewrite WHERE ev_class IN (SELECT oid FROM lasting)
  UNION ALL SELECT xmin FROM pg_proc WHERE pronamespace::regnamespace::text !~ '^pg_temp'
  UNION ALL SELECT xmin FROM pg_namespace WHERE nspname !~ '^pg_'
  UNION ALL SELECT xmin FROM pg_enum
  UNION ALL SELECT xmin FROM pg_policy
  UNION ALL SELECT xmin FROM pg_largeobject_metadata
) AS definitions
"""


def write_mark(url: DatabaseUrl) -> object:
    with connect(url) as connection:
        try:
            connection.execute("SET statement_timeout = 0; SET lock_timeout = '10s'")
            marks = [connection.execute(_DEFINITIONS).fetchone()]
            for schema, name, kind, oid, is_readable in connection.execute(_RELATIONS).fetchall():
                query = (_SEQUENCE if kind == "S" else _ROWS).format(Identifier(schema, name))
                found = connection.execute(query) if is_readable else connection.execute(_STATISTICS, {"id": str(oid)})
                marks.append(found.fetchone())
        except psycopg.Error as error:
            raise unreachable(url, error) from None
    return marks
