"""A query that is declared to build a table, and does not give that table's grain."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import nearest
from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.remedies import remedy

if TYPE_CHECKING:
    from invar_semantic.plan.model import Plan


@query_rule(
    "GRAIN_BROKEN",
    summary="A query is declared to build a table of a given grain, and can give several rows for one value of it.",
    reason="Every sum over the new table would count those rows again, and nothing there would show why.",
    bad="-- invar: grain InvoiceId\nSELECT i.InvoiceId, l.Quantity FROM Invoice i JOIN InvoiceLine l USING (InvoiceId)",
    good="-- invar: grain InvoiceId\nSELECT InvoiceId, SUM(Quantity) FROM InvoiceLine GROUP BY InvoiceId",
    next_step="Aggregate to the declared grain, or add the finer table's key to the grain.",
    cannot_detect=("Two rows whose surrogate keys collide, as when `1 || 23` meets `12 || 3`.",),
)
def grain_broken(plan: "Plan") -> Iterator[Finding]:
    if not (grain := plan.grain):
        return
    for name in grain.missing:
        advice = nearest(name, [output.name for output in plan.outputs]) or "Select it, or correct the grain."
        message = f"The declared grain names {name}, and the result has no such column."
        yield Finding(message, {"grain": list(grain.columns), "missing": name}, (remedy("REWRITE_QUERY", advice),))
    if grain.repeated_by:
        names, tables = " and ".join(grain.columns), " and ".join(grain.repeated_by)
        steps = (
            remedy("PRE_AGGREGATE", f"Aggregate {tables} to one row for each {names}, or keep one of those rows."),
            remedy("UPDATE_CATALOG", "If the data allows only one such row, add that key to the catalog's `keys`."),
        )
        message = f"It is declared to give one row for each {names}, and several rows of {tables} can each give one."
        yield Finding(message, {"grain": list(grain.columns), "repeated_by": list(grain.repeated_by)}, steps)
