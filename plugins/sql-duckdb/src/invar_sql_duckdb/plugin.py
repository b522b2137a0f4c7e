"""What the sql-duckdb plugin gives."""

from collections.abc import Iterator

from invar_core import InvariantBackend, hookimpl


@hookimpl
def invar_invariant_backends() -> Iterator[InvariantBackend]:
    yield InvariantBackend(
        name="duckdb",
        summary="A DuckDB file, or Parquet and CSV files.",
        schemes=("duckdb",),
        load="invar_sql_duckdb.backend:DuckDBBackend",
        drivers=("duckdb", "_duckdb"),
    )
