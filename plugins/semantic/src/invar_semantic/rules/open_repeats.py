"""Repeats that hang on what was meant, or on a key that the catalog does not declare. Each is disclosed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.double_counting import CountReadings, operands, take_rows_once
from invar_semantic.rules.remedies import remedy

if TYPE_CHECKING:
    from invar_semantic.plan.model import Aggregate, Plan, Suspicion

_COUNTS = {
    "count": "{sql} counts rows of {tables}. It takes a row of {parents} once for each of them.",
    "pairs": "{sql} counts pairs of rows, since the join to {tables} repeats the row that it names.",
    "summed_counts": "{sql} adds counts of {tables}, so a row of {parents} that is in several counts several times.",
}
_POSSIBLE = {
    "likely_key": "{sql} is right only if the columns that pick a row of {tables} are unique. No key says so.",
    "per_item": "{sql} takes each value once for every matching row of {tables}, as suits a price for each item.",
    "product": "{sql} multiplies a figure anew for every matching row of {tables}, as suits a figure for each item.",
    "function": "{sql} reads a subquery that calls {tables}, which repeats rows if it returns several.",
}


def _suspected(plan: "Plan", *kinds: str) -> "list[tuple[Aggregate, Suspicion]]":
    return [
        (aggregate, operand.suspicion)
        for aggregate, operand in operands(plan)
        if operand.suspicion and operand.suspicion.kind in kinds and not operand.repetition
    ]


def _message(template: str, aggregate: "Aggregate", suspicion: "Suspicion") -> str:
    parents = " or ".join(suspicion.parents) or "the other table"
    return template.format(sql=aggregate.sql, tables=" and ".join(suspicion.tables), parents=parents)


def _evidence(aggregate: "Aggregate", suspicion: "Suspicion") -> dict[str, object]:
    variables = [str(column) for column in aggregate.columns]
    return {"aggregation": aggregate.function, "variables": variables, "repeated_by": list(suspicion.tables)}


@query_rule(
    "AMBIGUOUS_COUNT",
    summary="A count over a one-to-many join does not say which table's rows it means.",
    reason="COUNT(*) and COUNT(i.InvoiceId) both count the lines, though either may be read as counting invoices.",
    bad="SELECT COUNT(*) FROM Invoice i JOIN InvoiceLine l ON l.InvoiceId = i.InvoiceId",
    good="SELECT COUNT(l.InvoiceLineId) FROM Invoice i JOIN InvoiceLine l ON l.InvoiceId = i.InvoiceId",
    next_step="Count the key of the many side, or the DISTINCT key of the other.",
    severity=Severity.WARN,
)
def ambiguous_count(plan: "Plan") -> Iterator[Finding]:
    # A request names the product whose rows it counts.
    if plan.request is not None:
        return
    found = _suspected(plan, *_COUNTS)
    readings = CountReadings(plan, found)
    for aggregate, suspicion in found:
        message = _message(_COUNTS[suspicion.kind], aggregate, suspicion)
        yield Finding(message, _evidence(aggregate, suspicion), readings.of(aggregate, suspicion))


@query_rule(
    "UNKNOWN_GRAIN",
    summary="An aggregate reads a join to a table whose grain the catalog does not give.",
    reason="The join repeats rows unless its columns are unique in that table. A sum that hangs on this is unchecked.",
    bad="-- carriers has no grain\nSELECT AVG(p.weight) FROM parcels p JOIN carriers c ON c.code = p.carrier",
    good="-- carriers: {grain: [code]}\nSELECT AVG(p.weight) FROM parcels p JOIN carriers c ON c.code = p.carrier",
    next_step="Give the table's `grain` in the catalog.",
    needs_acceptance="that change to the catalog",
    severity=Severity.WARN,
    regulated_severity=Severity.ACK,
)
def unknown_grain(plan: "Plan") -> Iterator[Finding]:
    for aggregate, suspicion in _suspected(plan, "unknown_grain"):
        template = "The grain of {tables} is unknown. If the join repeats rows, {sql} takes them several times."
        yield Finding(_message(template, aggregate, suspicion), _evidence(aggregate, suspicion))


@query_rule(
    "POSSIBLE_FAN_OUT",
    summary="A join may repeat the rows that an aggregate reads, or may repeat them on purpose.",
    reason="Two playlists may share a name, and a figure times a quantity may be a total or a figure for each item.",
    bad="SELECT SUM(t.Milliseconds * l.Quantity) FROM Track t JOIN InvoiceLine l ON l.TrackId = t.TrackId",
    good="SELECT SUM(l.UnitPrice * l.Quantity) FROM InvoiceLine l",
    next_step="Keep the query if that is so. Otherwise aggregate the other table before the join.",
    severity=Severity.WARN,
    regulated_severity=Severity.ACK,
)
def possible_fan_out(plan: "Plan") -> Iterator[Finding]:
    if not (found := _suspected(plan, *_POSSIBLE)):
        return
    repairable = [aggregate for aggregate, suspicion in found if suspicion.kind in ("likely_key", "per_item")]
    keep = remedy("KEEP_QUERY", "If that is so, keep the query. The next step is for the other reading.")
    fixes = (keep, take_rows_once(plan, repairable))
    for aggregate, suspicion in found:
        message = _message(_POSSIBLE[suspicion.kind], aggregate, suspicion)
        yield Finding(message, _evidence(aggregate, suspicion), fixes if aggregate in repairable else ())
