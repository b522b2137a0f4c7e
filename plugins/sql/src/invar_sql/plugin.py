"""What the sql plugin gives."""

from collections.abc import Iterator

from invar_core import CheckPart, Effect, InvariantBackend, Operation, SettingsTable, hookimpl


@hookimpl
def invar_settings() -> Iterator[SettingsTable]:
    yield SettingsTable(name="invariants", model="invar_sql.settings:InvariantSettings")


@hookimpl
def invar_operations() -> Iterator[Operation]:
    yield Operation(
        name="invariants",
        summary="Check the database with SQL that must return no rows. Run it after anything that changes data.",
        run="invar_sql.command:invariants",
        effect=Effect.READ,
    )


@hookimpl
def invar_check_parts() -> Iterator[CheckPart]:
    yield CheckPart(name="data", summary="invar invariants", run="invar_sql.command:as_check_part", order=30)


@hookimpl
def invar_invariant_backends() -> Iterator[InvariantBackend]:
    yield InvariantBackend(
        name="sqlite", summary="SQLite files.", schemes=("sqlite", "sqlite3"), load="invar_sql.sqlite:SQLiteBackend"
    )
