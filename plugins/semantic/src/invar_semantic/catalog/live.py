"""Reading a database's schema, and checking a catalog against the database."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from invar_core import (
    Check,
    Context,
    Issue,
    Location,
    OperationError,
    Outcome,
    Remediation,
    Report,
    Severity,
    resolve,
)
from invar_semantic.catalog.claims import Absent, Schema, claims
from invar_semantic.catalog.drafts import TableDraft
from invar_semantic.catalog.from_schema import draft_tables, without_secrets
from invar_semantic.catalog.mistakes import Place
from invar_semantic.catalog.model import Catalog
from invar_sql import Backend, Declaration, Invariant, QueryFailed, TableSchema, check_invariants


def read_drafts(backend: Backend) -> list[TableDraft]:
    return draft_tables(*_read_schema(backend), backend.dialect)


def _read_schema(backend: Backend) -> tuple[tuple[TableSchema, ...], tuple[Declaration, ...]]:
    try:
        with backend.snapshot() as snapshot:
            return snapshot.tables(), snapshot.declarations()
    except QueryFailed as error:
        advice = "Check the database's URL, and that the database is there."
        raise OperationError(backend.url.redact(str(error)).strip(), advice, code="database_unreachable") from None


def check_data(catalog: Catalog, backend: Backend, context: Context, locate: Callable[[Place], Location]) -> Report:
    try:
        tables, declarations = _read_schema(backend)
    except OperationError as error:
        return Report(checks=(Check("database", "invariant", Outcome.UNCHECKED, detail=error.message),))
    schema = Schema(tables, backend.dialect)
    # Rows that are masked in other invariants' evidence are masked here too.
    settings: Any = context.settings("invariants", resolve(context.collect("invar_settings")["invariants"].model))
    invariants, unwritten = [], []
    for claim in claims(catalog, schema):
        try:
            invariant = Invariant(
                name=claim.name,
                sql=claim.write(),
                description=claim.description,
                location=locate(claim.place),
                timeout=settings.timeout,
                max_rows=0 if claim.is_confidential else settings.max_rows,
                mask=settings.mask,
            )
            invariants.append(invariant)
        except Absent as absence:
            unwritten.append(Check(claim.name, "invariant", Outcome.UNCHECKED, detail=str(absence)))
    step = Remediation("UPDATE_CATALOG", "Correct the name, or check that this is the right database.")
    issues = tuple(
        Issue(
            "NOT_IN_DATABASE", Severity.BLOCK, ".".join(map(str, place)), message, locate(place), remediations=(step,)
        )
        for place, message in _absences(catalog, schema)
    )
    issues += tuple(_changed_views(catalog, schema, declarations, locate))
    checked = check_invariants(invariants, backend, context) if invariants else Report()
    return Report.combine([Report(checks=tuple(unwritten), issues=issues), checked])


def _changed_views(
    catalog: Catalog, schema: Schema, declarations: Iterable[Declaration], locate: Callable[[Place], Location]
) -> Iterator[Issue]:
    """Queries are judged by the catalog's copy of a definition. It only warns, since a person may have reworded it."""
    stored = {(it.schema, it.table): without_secrets(it.text) for it in declarations if it.kind == "view"}
    for name, product in catalog.data_products.items():
        with suppress(Absent):
            table = schema.table(product.table)
            current = stored.get((table.schema, table.name))
            if current and product.sql is not None and current.split() != product.sql.split():
                place = ("data_products", name, "sql")
                step = Remediation("UPDATE_CATALOG", f"If the view has changed, write this in `sql`:\n{current}")
                message = f"The database defines the view {product.table} in other words than the catalog does."
                yield Issue(
                    "VIEW_DIFFERS", Severity.WARN, ".".join(place), message, locate(place), remediations=(step,)
                )


def _absences(catalog: Catalog, schema: Schema) -> Iterator[tuple[Place, str]]:
    for name, product in catalog.data_products.items():
        try:
            schema.source(product.table)
        except Absent as absence:
            yield ("data_products", name, "table"), str(absence)
            continue
        for column in product.variables:
            try:
                schema.column(product.table, column)
            except Absent as absence:
                yield ("data_products", name, "variables", column), str(absence)
