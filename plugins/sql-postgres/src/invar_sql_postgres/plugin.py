"""What the sql-postgres plugin gives."""

from collections.abc import Iterator

from invar_core import InvariantBackend, hookimpl


@hookimpl
def invar_invariant_backends() -> Iterator[InvariantBackend]:
    yield InvariantBackend(
        name="postgres",
        summary="PostgreSQL, in parallel on one snapshot.",
        schemes=("postgres", "postgresql"),
        load="invar_sql_postgres.backend:PostgresBackend",
        drivers=("psycopg", "psycopg2", "asyncpg"),
    )
