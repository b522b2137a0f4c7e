"""Where a query and the catalog may be at odds, though the query can be followed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_semantic.plan.names import IS_FACTOR, IS_QUANTITY
from invar_semantic.rules.declaring import Finding, query_rule

if TYPE_CHECKING:
    from invar_semantic.plan.model import Aggregate, Column, Operand, Plan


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
        if not _is_factor(column, operand)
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


def _is_factor(column: "Column", operand: "Operand") -> bool:
    """A price or a discount that multiplies a quantity gives an amount, whichever role it has."""
    others = [other for other in operand.columns if other != column]
    return not operand.derived and bool(IS_FACTOR(column.name)) and any(IS_QUANTITY(it.name) for it in others)


def _counts_rows(aggregate: "Aggregate") -> bool:
    return aggregate.function in ("SUM", "AVG", "COUNT") and not aggregate.is_distinct
