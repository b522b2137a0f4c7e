"""Names that the catalog lacks. Unless it lists all of a table's columns they may exist, and the query is unchecked."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity, nearest
from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.invalid_sql import is_accepted
from invar_semantic.rules.remedies import remedy

if TYPE_CHECKING:
    from invar_semantic.plan.model import Plan

_MAX_NAMED = 5


def _unknown(plan: "Plan", kind: str) -> Iterator[Finding]:
    for unknown in plan.unknowns:
        if unknown.kind == kind:
            hint = unknown.hint or nearest(unknown.name.rpartition(".")[2], unknown.known)
            if unknown.is_absent and not is_accepted(plan):
                yield Finding(f"There is no {kind} {unknown.name}. {hint}".strip(), {kind: unknown.name})
            else:
                message = f"The catalog has no {kind} {unknown.name}. {hint}".strip()
                yield Finding(message, {kind: unknown.name}, severity=Severity.WARN)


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
    reason="Where the catalog has `all_columns`, it is made up. Elsewhere it may exist, and the query is unchecked.",
    bad="SELECT SUM(Totals) FROM Invoice",
    good="SELECT SUM(Total) FROM Invoice",
    next_step="Correct the name, or add the column to the catalog.",
)
def unknown_column(plan: "Plan") -> Iterator[Finding]:
    return _unknown(plan, "column")


@query_rule(
    "DOUBLE_QUOTED_TEXT",
    summary="A SQLite query has text in double quotes.",
    reason="SQLite reads it as text only while no column has that name. Other engines reject it.",
    bad='SELECT COUNT(*) FROM Invoice WHERE BillingCountry = "France"',
    good="SELECT COUNT(*) FROM Invoice WHERE BillingCountry = 'France'",
    next_step="Write text in single quotes.",
    severity=Severity.WARN,
)
def double_quoted_text(plan: "Plan") -> Iterator[Finding]:
    if quoted := plan.quoted_text:
        shown = ", ".join(f'"{value}"' for value in quoted.values[:_MAX_NAMED])
        step = remedy("REWRITE_QUERY", "Write text in single quotes.", sql=quoted.sql)
        message = f"SQLite reads {shown} as text only while no column has such a name. Use single quotes for text."
        yield Finding(message, {"values": list(quoted.values)}, (step,))
