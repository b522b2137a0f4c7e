"""What the semantic plugin gives."""

from collections.abc import Iterator

from invar_core import CheckPart, Comparer, Effect, Operation, ProtocolPart, Rule, SettingsTable, hookimpl


@hookimpl
def invar_settings() -> Iterator[SettingsTable]:
    yield SettingsTable(name="query", model="invar_semantic.catalog.settings:QuerySettings", stricter={"*": "any"})


@hookimpl
def invar_operations() -> Iterator[Operation]:
    yield Operation(
        name="query validate",
        summary="Check that an analytics query gives a meaningful figure, and get a correction if not.",
        run="invar_semantic.commands:validate",
        effect=Effect.READ,
        is_offered="invar_semantic.catalog.settings:has_catalog",
    )
    yield Operation(
        name="query context",
        summary="List the catalog's data products, or get chosen facts on one. Use it before you write a query.",
        run="invar_semantic.commands:describe",
        effect=Effect.READ,
        is_offered="invar_semantic.catalog.settings:has_catalog",
    )
    yield Operation(
        name="query run",
        summary="Validate an analytics query and, if it passes, run it read-only. Pass on its disclosures.",
        run="invar_semantic.running.command:run",
        render="invar_semantic.running.command:render",
        effect=Effect.READ,
        is_offered="invar_semantic.catalog.settings:has_catalog",
    )
    yield Operation(
        name="query ack",
        summary="Accept the caveats of one exact query, so that it can run.",
        run="invar_semantic.commands:ack",
        render="invar_semantic.commands:render_ack",
        effect=Effect.WRITE,
        people_only=True,
    )
    yield Operation(
        name="query catalog check",
        summary="List every mistake in the catalog. With a database, also check its claims against the data.",
        run="invar_semantic.catalog.checking:check",
        effect=Effect.READ,
        is_offered=False,
    )
    yield Operation(
        name="query catalog init",
        summary="Draft a new catalog from a database's schema, with its guesses marked.",
        run="invar_semantic.catalog.drafting:init",
        render="invar_semantic.catalog.drafting:show",
        effect=Effect.WRITE,
        is_offered=False,
    )
    yield Operation(
        name="query catalog import",
        summary="Draft a new catalog from a dbt manifest, with its guesses marked.",
        run="invar_semantic.catalog.drafting:import_manifest",
        render="invar_semantic.catalog.drafting:show",
        effect=Effect.WRITE,
        is_offered=False,
    )


@hookimpl
def invar_rules(domain: str | None) -> Iterator[Rule]:
    if domain != "python":  # the guard runs after every edit, and has no use for these
        from invar_semantic.requests.rules import REQUEST_RULES
        from invar_semantic.rules import built_in_rules

        yield from built_in_rules()
        yield from REQUEST_RULES


@hookimpl
def invar_check_parts() -> Iterator[CheckPart]:
    run = "invar_semantic.commands:as_check_part"
    yield CheckPart(
        name="queries",
        summary="invar query validate",
        run=run,
        order=40,
        watches=("*.yaml", "*.yml", "*.json", "*.sql"),
        needs='a catalog.yaml, and a list such as queries = ["reports/*.sql"] in [tool.invar.query]',
    )


@hookimpl
def invar_comparers() -> Iterator[Comparer]:
    yield Comparer(
        name="queries",
        summary="The query rules, the catalog, the checked files and the acknowledgements.",
        compare="invar_semantic.weakening:compare",
    )


@hookimpl
def invar_protocol() -> Iterator[ProtocolPart]:
    summary = "If the project has a query catalog, validate each analytics query before you report its figures."
    yield ProtocolPart(name="queries", summary=summary, text="invar_semantic.protocol:text", order=45)
