"""What the sql plugin gives."""

from collections.abc import Iterator

from invar_core import CheckPart, Comparer, Effect, InvariantBackend, Operation, ProtocolPart, SettingsTable, hookimpl


@hookimpl
def invar_settings() -> Iterator[SettingsTable]:
    yield SettingsTable(name="invariants", model="invar_sql.settings:InvariantSettings", stricter={"*": "any"})


@hookimpl
def invar_operations() -> Iterator[Operation]:
    yield Operation(
        name="invariants",
        summary="Check the database with SQL that must return no rows. Run it after anything that changes data.",
        run="invar_sql.command:invariants",
        effect=Effect.READ,
        is_offered="invar_sql.command:is_set_up",
    )
    yield Operation(
        name="invariants suggest",
        summary="Propose invariants from the database's schema, and say which hold today.",
        run="invar_sql.suggesting:suggest",
        render="invar_sql.suggesting:render",
        effect=Effect.READ,
        is_offered=False,
    )


@hookimpl
def invar_check_parts() -> Iterator[CheckPart]:
    watches = ("*.yaml", "*.yml", "*.sql", "*.db*", "*.sqlite*", "*.duckdb*", "*.parquet", "*.csv", "*.tsv")
    yield CheckPart(
        name="data",
        summary="invar invariants",
        run="invar_sql.command:as_check_part",
        order=30,
        watches=watches,
        inspects_data="invar_sql.command:is_set_up",
        needs="an invariants.yaml, and a database in DATABASE_URL or [tool.invar.invariants]",
    )


@hookimpl
def invar_invariant_backends() -> Iterator[InvariantBackend]:
    yield InvariantBackend(
        name="sqlite",
        summary="SQLite files.",
        schemes=("sqlite", "sqlite3"),
        load="invar_sql.sqlite:SQLiteBackend",
        drivers=("sqlite3",),
    )


@hookimpl
def invar_comparers() -> Iterator[Comparer]:
    yield Comparer(name="data", summary="Invariants, and their masks.", compare="invar_sql.weakening.comparer:compare")


@hookimpl
def invar_protocol() -> Iterator[ProtocolPart]:
    summary = "If the project has SQL invariants, run `invar invariants` after you change data or code that writes it."
    yield ProtocolPart(name="data", summary=summary, text="invar_sql.protocol:text", order=40)
