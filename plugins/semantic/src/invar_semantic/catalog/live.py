"""Reading a database's schema, and checking a catalog against the database."""

from collections.abc import Callable, Iterator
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
from invar_semantic.catalog.mistakes import Place
from invar_semantic.catalog.model import Catalog
from invar_sql import Backend, Invariant, QueryFailed, TableSchema, check_invariants


def read_tables(backend: Backend) -> tuple[TableSchema, ...]:
    try:
        with backend.snapshot() as snapshot:
            return snapshot.tables()
    except QueryFailed as error:
        advice = "Check the database's URL, and that the database is there."
        raise OperationError(backend.url.redact(str(error)).strip(), advice, code="database_unreachable") from None


def check_data(catalog: Catalog, backend: Backend, context: Context, locate: Callable[[Place], Location]) -> Report:
    try:
        schema = Schema(read_tables(backend), backend.dialect)
    except OperationError as error:
        return Report(checks=(Check("database", "invariant", Outcome.UNCHECKED, detail=error.message),))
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
    checked = check_invariants(invariants, backend, context) if invariants else Report()
    return Report.combine([Report(checks=tuple(unwritten), issues=issues), checked])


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
