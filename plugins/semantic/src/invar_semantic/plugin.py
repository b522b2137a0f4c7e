"""What the semantic plugin gives."""

from collections.abc import Iterator

from invar_core import Effect, Operation, SettingsTable, hookimpl


@hookimpl
def invar_settings() -> Iterator[SettingsTable]:
    yield SettingsTable(name="query", model="invar_semantic.catalog.settings:QuerySettings")


@hookimpl
def invar_operations() -> Iterator[Operation]:
    yield Operation(
        name="query catalog check",
        summary="List every mistake in the catalog. With a database, also check its claims against the data.",
        run="invar_semantic.catalog.checking:check",
        effect=Effect.READ,
    )
    yield Operation(
        name="query catalog init",
        summary="Draft a new catalog from a database's schema, with its guesses marked.",
        run="invar_semantic.catalog.drafting:init",
        render="invar_semantic.catalog.drafting:show",
        effect=Effect.WRITE,
    )
    yield Operation(
        name="query catalog import",
        summary="Draft a new catalog from a dbt manifest, with its guesses marked.",
        run="invar_semantic.catalog.drafting:import_manifest",
        render="invar_semantic.catalog.drafting:show",
        effect=Effect.WRITE,
    )
