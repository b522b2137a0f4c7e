"""Where a query and the catalog may be at odds, though the query can be followed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity, nearest
from invar_semantic.rules.declaring import Finding, query_rule

if TYPE_CHECKING:
    from invar_semantic.catalog.model import Catalog, Value
    from invar_semantic.plan.model import Aggregate, Column, Plan

_MAX_NAMED = 5


@query_rule(
    "UNCONFIRMED_GUESS",
    summary="The verdict rests on a part of the catalog that is marked as a guess, or on a guess at a table's name.",
    reason="A draft tells a rate from a measure by its name. Where it guessed wrong, a wrong query passes.",
    bad="-- score: {role: measure, is_guess: true}\nSELECT SUM(score) FROM reviews",
    good="-- score: {role: measure}\nSELECT SUM(score) FROM reviews",
    next_step="Confirm or correct the entry in the catalog, and remove its `is_guess` or `guessed` mark.",
    needs_acceptance="that change to the catalog",
    severity=Severity.WARN,
    regulated_severity=Severity.ACK,
)
def unconfirmed_guess(plan: "Plan") -> Iterator[Finding]:
    yield from map(Finding, plan.guessed_names)
    # Whether a number is a rate matters only where several rows of it are added up.
    added = [
        column
        for aggregate in plan.aggregates
        for operand in aggregate.operands
        if aggregate.function in ("SUM", "AVG") and not operand.is_single_row
        for column in operand.columns
    ]
    guesses = [str(column) for column in added if column.variable.is_guess]
    counts_joined_rows = plan.joins and any(_counts_rows(aggregate) for aggregate in plan.aggregates)
    for name, product in plan.products.items():
        if product.is_guess and (added or counts_joined_rows or plan.grain):
            guesses.append(name)
        if "grain" in product.guessed and (counts_joined_rows or plan.grain):
            guesses.append(f"the grain of {name}")
        if "time" in product.guessed and any(it.product == name and not it.variable.additive_over_time for it in added):
            guesses.append(f"the time of {name}")
    if guesses := list(dict.fromkeys(guesses)):
        yield Finding(f"What the catalog says of {', '.join(guesses)} is a guess.", {"guesses": guesses})


def _counts_rows(aggregate: "Aggregate") -> bool:
    return aggregate.function in ("SUM", "AVG", "COUNT") and not aggregate.is_distinct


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
        if plan.dialect == "mysql":  # its collations ignore letter case by default
            folded = {str(value).casefold() for value in listed}
            strange = [value for value in strange if str(value).casefold() not in folded]
        for value in strange[:_MAX_NAMED] if listed and condition.column not in united else ():
            hint = nearest(str(value), [str(other) for other in listed])
            evidence = {"variable": condition.column.name, "data_product": condition.column.product, "value": value}
            yield Finding(f"{condition.column} is never {value!r}. {hint}".strip(), evidence)


def _listed(catalog: "Catalog", column: "Column") -> "tuple[Value, ...]":
    levels, domain = column.source.definition.levels, column.variable.domain
    if levels and levels.column == column.name:
        return levels.order
    return (domain.values or catalog.code_lists.get(domain.code_list or "", ())) if domain else ()
