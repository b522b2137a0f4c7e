"""Rates, ratios and averages cannot be added or averaged again."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.remedies import remedy

if TYPE_CHECKING:
    from invar_core import Remediation
    from invar_semantic.plan.model import Aggregate, Column, Operand, Plan


def _added(plan: "Plan") -> "Iterator[tuple[Aggregate, Operand]]":
    for aggregate in plan.aggregates:
        if aggregate.function in ("SUM", "AVG"):
            yield from ((aggregate, operand) for operand in aggregate.operands if not operand.is_single_row)


def _may_mean_each_alike(plan: "Plan", aggregate: "Aggregate", operand: "Operand") -> bool:
    """The mean of a figure for each thing, such as each shop's rating, is a statistic in its own right.

    Not so over periods, nor where the catalog confirms that the figures add up, which defines the figure of the whole.
    """
    if operand.derived == "quotient":
        return True
    if aggregate.function != "AVG" or all(_is_confirmed_measure(column) for column in operand.columns):
        return False
    if any(axis.name == axis.source.definition.time in axis.source.definition.grain for axis in operand.collapsed):
        return False
    term = aggregate.node.terms[aggregate.operands.index(operand)]
    keys = [key for index in term.made_by for key in plan.aggregates[index].group_keys]
    return any(map(_identifies_a_thing, keys)) or not term.is_aggregated


def _is_confirmed_measure(column: "Column") -> bool:
    return column.variable.role == "measure" and not column.variable.is_guess


def _identifies_a_thing(column: "Column") -> bool:
    product = column.source.definition
    is_key = (column.name,) in product.unique_keys or bool(product.targets(column.name))
    return column.name != product.time and (is_key or column.name.lower().endswith("_id"))


def _keep() -> "Remediation":
    return remedy("KEEP_QUERY", "If each is meant to count the same, keep the query.")


def _is_allowed(aggregate: "Aggregate", operand: "Operand", column: "Column") -> bool:
    allowed = {name.upper().replace("MEAN", "AVG") for name in column.variable.allowed_aggregations}
    if column.variable.policy in (None, "allow_list") and aggregate.function in allowed:
        return True
    return operand.is_weighted and column.variable.is_recomputable


@query_rule(
    "INDICATOR_AGG_NOT_ALLOWED",
    summary="An indicator is summed or averaged.",
    reason="A mean of rates gives a village the weight of a city, and a sum of rates is no figure at all.",
    bad="SELECT AVG(unemployment_rate) FROM unemp WHERE level = 'county' AND year = 2019",
    good="SELECT 100.0 * SUM(unemployed) / SUM(labor_force) FROM unemp WHERE level = 'county' AND year = 2019",
    next_step="Sum the numerator and the denominator, then divide.",
)
def indicator_aggregated(plan: "Plan") -> Iterator[Finding]:
    found = [
        (aggregate, column)
        for aggregate, operand in _added(plan)
        for column in operand.columns
        if column.variable.role == "indicator" and not _is_allowed(aggregate, operand, column)
    ]
    sql = None
    if recomputable := [aggregate for aggregate, column in found if column.variable.is_recomputable]:
        from invar_semantic.plan.repairs import with_recomputed_indicators

        sql = with_recomputed_indicators(plan, recomputable)
    for aggregate, column in found:
        variable, name = column.variable, column.name
        remedies = []
        if column.variable.is_recomputable:
            formula = f"{variable.scale:g} * SUM({variable.numerator}) / SUM({variable.denominator})"
            parts = {"numerator": variable.numerator, "denominator": variable.denominator, "scale": variable.scale}
            remedies.append(remedy("RECOMPUTE_INDICATOR", f"Compute {formula}.", sql=sql, variable=name, **parts))
        elif not (variable.numerator and variable.denominator):
            advice = f"Name the numerator and the denominator of {name} in the catalog, so that it can be recomputed."
            remedies.append(remedy("DEFINE_NUMERATOR_DENOMINATOR", advice, variable=name, data_product=column.product))
        if allowed := list(variable.allowed_aggregations):
            remedies.append(remedy("CHANGE_AGG", f"Use {' or '.join(allowed)}.", variable=name, allowed=allowed))
        if not column.variable.is_recomputable:
            remedies.append(remedy("USE_NONE_AGGREGATION", f"Show {name} row by row.", variable=name))
        yield Finding(
            f"{aggregate.sql} aggregates the indicator {column}, whose rows have different bases.",
            {"variable": name, "role": "INDICATOR", "aggregation": aggregate.function, "data_product": column.product},
            tuple(remedies),
        )


@query_rule(
    "AVERAGE_OF_RATIOS",
    summary="A ratio that the query computes is summed or averaged.",
    reason="Each ratio counts the same, whatever its denominator, so the result is not the ratio of the whole.",
    bad="SELECT AVG(100.0 * unemployed / labor_force) FROM unemp WHERE level = 'county' AND year = 2019",
    good="SELECT 100.0 * SUM(unemployed) / SUM(labor_force) FROM unemp WHERE level = 'county' AND year = 2019",
    next_step="Sum the numerator and the denominator, then divide.",
    cannot_detect=("A division by another table's price, rate or factor is taken for a conversion, and passes.",),
)
def ratios_aggregated(plan: "Plan") -> Iterator[Finding]:
    found = [(aggregate, operand) for aggregate, operand in _added(plan) if operand.derived in ("ratio", "quotient")]
    if not found:
        return
    from invar_semantic.plan.repairs import with_ratio_of_totals

    is_open = {id(operand): _may_mean_each_alike(plan, aggregate, operand) for aggregate, operand in found}
    for are_open in dict.fromkeys(is_open.values()):
        alike = [(aggregate, operand) for aggregate, operand in found if is_open[id(operand)] == are_open]
        # Summed on its own, the figure of a coarser table would be repeated.
        repairable = [aggregate for aggregate, operand in alike if operand.derived == "ratio"]
        advice = "For the ratio of the whole, sum the numerator and the denominator, then divide."
        fix = remedy("RECOMPUTE_RATIO", advice, sql=with_ratio_of_totals(plan, repairable) if repairable else None)
        for aggregate, _ in alike:
            evidence = {"aggregation": aggregate.function, "variables": [str(column) for column in aggregate.columns]}
            message = f"{aggregate.sql} gives every ratio the same weight, whatever its base."
            yield Finding(
                message, evidence, (_keep(), fix) if are_open else (fix,), Severity.WARN if are_open else None
            )


@query_rule(
    "AVERAGE_OF_AVERAGES",
    summary="An average is averaged or summed.",
    reason="Each group counts the same, whatever its size, so the result is not the average of the rows.",
    bad="SELECT AVG(mean) FROM (SELECT AVG(Total) AS mean FROM Invoice GROUP BY CustomerId) AS customers",
    good="SELECT AVG(Total) FROM Invoice",
    next_step="Average the rows themselves, or weight each average by its COUNT.",
)
def averages_aggregated(plan: "Plan") -> Iterator[Finding]:
    for aggregate, operand in _added(plan):
        # The mean stocks of several places do add up to the mean stock of them all.
        is_stock = any(not column.variable.additive_over_time for column in operand.columns)
        if operand.derived == "average" and not (is_stock and aggregate.function == "SUM"):
            evidence = {"aggregation": aggregate.function, "variables": [str(column) for column in operand.columns]}
            message = f"{aggregate.sql} gives every average the same weight, whatever its count."
            if _may_mean_each_alike(plan, aggregate, operand):
                pooled = remedy("REWRITE_QUERY", "For the average of the rows, average the rows themselves.")
                yield Finding(message, evidence, (_keep(), pooled), Severity.WARN)
            else:
                yield Finding(message, evidence)


@query_rule(
    "RATES_ADDED",
    summary="Two values of one rate or average are added to each other.",
    reason="Half of that sum gives both the same weight, so it is not the rate of the two together.",
    bad="SELECT (a.unemployment_rate + b.unemployment_rate) / 2 FROM unemp a JOIN unemp b ON a.year = b.year",
    good="SELECT 100.0 * (a.unemployed + b.unemployed) / (a.labor_force + b.labor_force)"
    " FROM unemp a JOIN unemp b ON a.year = b.year",
    next_step="Add the numerators and the denominators, then divide. If both are meant to count the same, keep it.",
    severity=Severity.WARN,
)
def rates_added(plan: "Plan") -> Iterator[Finding]:
    for sql in plan.added_rates:
        yield Finding(f"{sql} gives both rates the same weight, whatever their bases.", {"expression": sql})


@query_rule(
    "INTEGER_DIVISION",
    summary="Integers are divided, in a dialect that drops the remainder. A division by a constant only warns.",
    reason="PostgreSQL, SQLite and SQL Server give 0 for 37 / 1000, and the last does so in AVG too.",
    bad="SELECT SUM(unemployed) / SUM(labor_force) FROM unemp WHERE level = 'county' AND year = 2019",
    good="SELECT 1.0 * SUM(unemployed) / SUM(labor_force) FROM unemp WHERE level = 'county' AND year = 2019",
    next_step="Multiply by 1.0 before dividing. To drop the remainder on purpose, put FLOOR around the division.",
    cannot_detect=("A column is an integer only where the catalog gives its type.", "One date less another."),
)
def integers_divided(plan: "Plan") -> Iterator[Finding]:
    # A division by a constant may make buckets on purpose, so the repair of another leaves it alone.
    for is_by_constant in (False, True):
        divisions = [division for division in plan.integer_divisions if division.is_by_constant == is_by_constant]
        if not divisions:
            continue
        from invar_semantic.plan.repairs import with_exact_division

        sql = with_exact_division(plan, divisions)
        fixes = [remedy("USE_EXACT_DIVISION", "To keep the remainder, multiply by 1.0 before dividing.", sql=sql)]
        if is_by_constant:
            fixes.append(remedy("KEEP_QUERY", "If whole numbers are meant, keep the query, or say so with FLOOR."))
        for division in divisions:
            yield Finding(
                f"{division.sql} divides integers, and {plan.dialect or 'many a database'} drops the remainder.",
                {"expression": division.sql, "dialect": plan.dialect},
                tuple(fixes),
                Severity.WARN if is_by_constant else None,
            )
