"""What the engine would reject, or answer from any row, as far as that shows with no database."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_semantic.rules.declaring import Finding, query_rule

if TYPE_CHECKING:
    from invar_semantic.plan.model import Plan

_ALLOW_BARE_COLUMNS = ("", "sqlite", "mysql")


def is_accepted(plan: "Plan") -> bool:
    """The engine knows its own syntax, functions and columns better than a catalog does."""
    return plan.inquiry is not None and plan.inquiry.is_prepared


def _rejected(plan: "Plan", *kinds: str) -> Iterator[Finding]:
    for rejection in () if is_accepted(plan) else plan.rejections:
        if rejection.kind in kinds:
            yield Finding(f"The query cannot run: {rejection.message}.")


@query_rule(
    "INVALID_SQL",
    summary="The query is cut short, misplaces an aggregate, or combines SELECTs of different widths.",
    reason="No engine runs it.",
    bad="SELECT MAX(COUNT(*)) FROM Invoice GROUP BY CustomerId",
    good="SELECT MAX(n) FROM (SELECT COUNT(*) AS n FROM Invoice GROUP BY CustomerId) AS counts",
    next_step="Correct the query, in the dialect that it is checked in.",
)
def invalid_sql(plan: "Plan") -> Iterator[Finding]:
    return _rejected(plan, "syntax", "misuse")


@query_rule(
    "AMBIGUOUS_COLUMN",
    summary="Several tables of the query have a column that is named without its table.",
    reason="The engine cannot tell which is meant, and rejects the query.",
    bad="SELECT InvoiceId FROM Invoice i JOIN InvoiceLine l ON l.InvoiceId = i.InvoiceId",
    good="SELECT i.InvoiceId FROM Invoice i JOIN InvoiceLine l ON l.InvoiceId = i.InvoiceId",
    next_step="Put the table's name or alias before the column.",
)
def ambiguous_column(plan: "Plan") -> Iterator[Finding]:
    return _rejected(plan, "ambiguous")


@query_rule(
    "FOREIGN_FUNCTION",
    summary="The query calls a well-known function of another engine.",
    reason="The engine rejects it, unless someone has defined a function of that name.",
    bad="-- SQLite\nSELECT YEAR(InvoiceDate) FROM Invoice",
    good="SELECT strftime('%Y', InvoiceDate) FROM Invoice",
    next_step="Use the engine's own function. If your database does have this one, validate with --database.",
    cannot_detect=("Other functions that the engine lacks. `--database` finds them all.",),
)
def foreign_function(plan: "Plan") -> Iterator[Finding]:
    return _rejected(plan, "function")


@query_rule(
    "BARE_COLUMN",
    summary="A grouped query reads a column that is neither grouped nor aggregated, and that no key settles.",
    reason="A group has several values of it. Most engines reject the query, and SQLite takes the value from any row.",
    bad="SELECT BillingCity, SUM(Total) FROM Invoice GROUP BY BillingCountry",
    good="SELECT BillingCity, SUM(Total) FROM Invoice GROUP BY BillingCountry, BillingCity",
    next_step="Add the column to GROUP BY for a row for each of its values, or aggregate it to keep the groups.",
    cannot_detect=("A column that a key settles, in an engine that wants it in GROUP BY all the same.",),
)
def bare_column(plan: "Plan") -> Iterator[Finding]:
    is_allowed = (plan.dialect or "").lower() in _ALLOW_BARE_COLUMNS or is_accepted(plan)
    for bare in plan.bare_columns:
        rows = f"the rows with one {', '.join(bare.keys)}" if bare.keys else "all rows"
        message = f"{bare.sql}, in {bare.clause}, is neither grouped nor aggregated"
        evidence = {"column": bare.sql, "group_by": list(bare.keys)}
        if bare.is_likely_one and is_allowed:
            yield Finding(f"{message}. It is right only if {rows} agree on it.", evidence, severity=Severity.WARN)
        else:
            yield Finding(f"{message}, and {rows} can differ in it.", evidence)
