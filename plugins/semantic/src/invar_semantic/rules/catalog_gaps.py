"""Where a query and the catalog may be at odds, though the query can be followed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity, nearest
from invar_semantic.rules.declaring import Finding, query_rule

if TYPE_CHECKING:
    from invar_semantic.catalog.model import Catalog, Value
    from invar_semantic.plan.model import Column, Plan

_MAX_NAMED = 5


@query_rule(
    "UNCONFIRMED_GUESS",
    summary="The verdict rests on an entry of the catalog that is marked `is_guess`.",
    reason="A draft tells a rate from a measure by its name. Where it guessed wrong, a wrong query passes.",
    bad="-- score: {role: measure, is_guess: true}\nSELECT SUM(score) FROM reviews",
    good="-- score: {role: measure}\nSELECT SUM(score) FROM reviews",
    next_step="Confirm or correct the entry in the catalog, and remove `is_guess`.",
    needs_acceptance="that change to the catalog",
    severity=Severity.WARN,
    regulated_severity=Severity.ACK,
)
def unconfirmed_guess(plan: "Plan") -> Iterator[Finding]:
    columns = [column for aggregate in plan.aggregates for column in aggregate.columns]
    products = [name for name, product in plan.products.items() if product.is_guess and plan.aggregates]
    if guesses := [*products, *dict.fromkeys(str(column) for column in columns if column.variable.is_guess)]:
        yield Finding(f"What the catalog says of {', '.join(guesses)} is a guess.", {"guesses": guesses})


@query_rule(
    "VALUE_OUTSIDE_DOMAIN",
    summary="A filter names a value that is not among a column's levels or listed values.",
    reason="It matches no row, so the query gives nothing, or keeps what it meant to leave out.",
    bad="SELECT SUM(employed) FROM unemp WHERE year = 2019 AND level = 'County'",
    good="SELECT SUM(employed) FROM unemp WHERE year = 2019 AND level = 'county'",
    next_step="Spell the value as the catalog does, or add it there.",
    severity=Severity.WARN,
    pack="standard",
)
def value_outside_domain(plan: "Plan") -> Iterator[Finding]:
    # An arm of a union may lack a value that another arm has.
    united = {
        column
        for combination in plan.combinations
        if combination.operator == "union"
        for column in (*combination.left, *combination.right)
    }
    for condition in plan.filters:
        listed = _listed(plan.catalog, condition.column) if condition.operator in ("in", "not in") else ()
        known = {spelling: None for value in listed for spelling in (value, str(value))}
        strange = [value for value in condition.values if value not in known and str(value) not in known]
        for value in strange[:_MAX_NAMED] if listed and condition.column not in united else ():
            hint = nearest(str(value), [str(other) for other in listed])
            evidence = {"variable": condition.column.name, "data_product": condition.column.product, "value": value}
            yield Finding(f"{condition.column} is never {value!r}. {hint}".strip(), evidence)


def _listed(catalog: "Catalog", column: "Column") -> "tuple[Value, ...]":
    levels, domain = column.source.definition.levels, column.variable.domain
    if levels and levels.column == column.name:
        return levels.order
    return (domain.values or catalog.code_lists.get(domain.code_list or "", ())) if domain else ()
