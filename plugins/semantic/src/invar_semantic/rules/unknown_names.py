"""Tables and columns that the catalog lacks. They may well exist, so the query is unchecked and not wrong."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity, nearest
from invar_semantic.rules.declaring import Finding, query_rule

if TYPE_CHECKING:
    from invar_semantic.plan.model import Plan


def _unknown(plan: "Plan", kind: str) -> Iterator[Finding]:
    for unknown in plan.unknowns:
        if unknown.kind == kind:
            hint = nearest(unknown.name.rpartition(".")[2], unknown.known)
            yield Finding(f"The catalog has no {kind} {unknown.name}. {hint}".strip(), {kind: unknown.name})


@query_rule(
    "UNKNOWN_TABLE",
    summary="The query reads a table that the catalog lacks.",
    reason="Without its grain, nothing can be said of the query, which stays unchecked.",
    bad="SELECT SUM(Total) FROM Invoices",
    good="SELECT SUM(Total) FROM Invoice",
    next_step="Correct the name, or add the table to the catalog.",
    severity=Severity.WARN,
)
def unknown_table(plan: "Plan") -> Iterator[Finding]:
    return _unknown(plan, "table")


@query_rule(
    "UNKNOWN_COLUMN",
    summary="The query uses a column that the catalog lacks.",
    reason="It may be a rate or a key, so the query stays unchecked.",
    bad="SELECT SUM(Totals) FROM Invoice",
    good="SELECT SUM(Total) FROM Invoice",
    next_step="Correct the name, or add the column to the catalog.",
    severity=Severity.WARN,
)
def unknown_column(plan: "Plan") -> Iterator[Finding]:
    return _unknown(plan, "column")
