"""What sums, products, quotients and choices do to lineage, units and integer types."""

from collections.abc import Iterator, Sequence
from typing import Literal

from attrs import evolve
from sqlglot import exp

from invar_semantic.catalog.model import Role
from invar_semantic.plan import names
from invar_semantic.plan.lineage import MAX_TERMS, Term, Trace, Traced, Unfollowed, unique
from invar_semantic.plan.model import Column, Division
from invar_semantic.plan.tables import number_type


def either(trace: Trace, operator: str, node: exp.Expr, attribute: int, values: Sequence[Traced]) -> Traced:
    """A sum of `values`, or a choice among them: each keeps its own terms."""
    variable = [value for value in values if value.columns]
    for value in variable[1:]:
        trace.combine(operator, variable[0], value, node)
    units = {value.unit for value in variable}
    terms = tuple(dict.fromkeys(term for value in values for term in _addends(trace, value)))
    if operator == "+" and _are_one_rate(values):
        trace.added_rates.append(trace.text(node))
    moving = [value for value in values if not value.is_constant]
    return Traced(
        attribute,
        tuple(term for term in terms if term.rows) or terms,
        number=_number(values),
        unit=units.pop() if len(units) == 1 else None,
        core=moving[0].essence if operator == "choice" and len(moving) == 1 else None,
    )


def _addends(trace: Trace, value: Traced) -> Sequence[Term]:
    is_null = value.attribute == trace.facts.computed(repr(None), ())
    return [evolve(term, is_zero=True) for term in value.terms] if is_null or value.literal == 0 else value.terms


def _are_one_rate(values: Sequence[Traced]) -> bool:
    """Whether each value is the same rate or average, of other rows than the rest."""
    if not all(len(value.terms) == 1 for value in values):
        return False
    first, *others = terms = [value.terms[0] for value in values]
    is_indicator = [column.variable.role for column in first.columns] == [Role.INDICATOR]
    if not (first.columns and (first.derived or is_indicator)) or any(term.is_negated for term in terms):
        return False
    return all(
        term != first
        and list(map(str, term.columns)) == list(map(str, first.columns))
        and (term.divisor is None or term.divisor != first.divisor)
        for term in others
    )


def subtract(trace: Trace, node: exp.Expr, attribute: int, left: Traced, right: Traced) -> Traced:
    """A stock less its own LAG or LEAD is a change, and changes do add up over time."""
    result = either(trace, "-", node, attribute, [left, right.negated()])
    if trace.shifted.get(right.essence) != left.essence and trace.shifted.get(left.essence) != right.essence:
        return result
    terms = (
        evolve(term, axes=tuple(axis for axis in term.axes if axis.name != axis.source.definition.time))
        for term in result.terms
    )
    return evolve(result, terms=tuple(terms))


def multiply(trace: Trace, node: exp.Expr, attribute: int, left: Traced, right: Traced) -> Traced:
    trace.combine("*", left, right, node)
    number = _number([left, right])
    for value, factor in ((left, right), (right, left)):
        if factor.is_constant:
            unit = value.unit if factor.literal in (1, -1) else None
            is_negative = isinstance(factor.literal, int | float) and factor.literal < 0
            scaled = value.negated() if is_negative else value
            return Traced(attribute, scaled.terms, number=number, unit=unit, core=value.essence)
    terms = tuple(_weighted(trace, a, left, b, right) for a, b in _pairs(left, right))
    units = [value.unit for value in (left, right) if value.unit]
    # A price times a bare count keeps its unit. Times anything else, it may have been converted.
    is_counted = len(units) == 1 and all(value.unit or value.number for value in (left, right))
    return Traced(attribute, terms, number=number, unit=units[0] if is_counted else None)


def divide(trace: Trace, node: exp.Expr, attribute: int, left: Traced, right: Traced) -> Traced:
    trace.combine("/", left, right, node)
    number = _number([left, right]) if trace.divides_integers else None
    if number and isinstance(node, exp.Div) and _loses_a_remainder(node, left, right):
        trace.divisions.append(Division(trace.text(node), right.is_constant, node))
    if right.is_constant:
        return Traced(attribute, left.terms, number=number, unit=left.unit if right.literal == 1 else None)
    terms = []
    for above, below in _pairs(left, right):
        term = evolve(_merged(above, below), total_of=frozenset(), factor_of=frozenset())
        are_totals = bool(above.made_by and below.made_by)
        if are_totals and _span_the_same_periods(trace, above, below):
            trace.in_ratios.update(above.made_by, below.made_by)
        if are_totals and above.is_weighted and not below.is_weighted and not _is_the_base(below, above):
            trace.misweighted.update(above.made_by)
        # A division by another table's figure converts or allocates, and its results can be added.
        if are_totals or above.rows == below.rows or _pair_up(trace, above, below):
            term = evolve(term, derived="ratio", divisor=right.essence, made_by=())
        elif left.is_constant and not term.derived:
            term = evolve(term, divisor=right.essence)
        elif _may_be_a_ratio(above, below):
            term = evolve(term, is_quotient=True, divisor=right.essence)
        terms.append(term)
    return Traced(attribute, tuple(terms), number=number)


def inverse_power(trace: Trace, node: exp.Expr, attribute: int, base: Traced, exponent: Traced) -> Traced:
    """`POWER(b, -n)` is `1.0 / POWER(b, n)`."""
    below = base if exponent.literal == -1 else blend(attribute, [base])
    return divide(trace, node, attribute, Traced(exponent.attribute), below)


def logarithm(attribute: int, values: Sequence[Traced]) -> Traced:
    terms = blend(attribute, values).terms
    return Traced(attribute, tuple(evolve(term, is_logarithm=True, is_negated=False) for term in terms))


def exponential(trace: Trace, node: exp.Expr, attribute: int, exponent: Traced) -> Traced:
    """`EXP(LN(a) - LN(b))` is `a / b`."""
    logarithms = [term for term in exponent.terms if term.is_logarithm]
    above, below = (
        [Traced(trace.facts.computed(term, [attribute]), (term,)) for term in logarithms if term.is_negated == side]
        for side in (False, True)
    )
    if not (above and below):
        return Traced(attribute, tuple(evolve(term, is_logarithm=False) for term in exponent.terms))
    return divide(trace, node, attribute, blend(attribute, above), blend(below[0].attribute, below))


def blend(attribute: int, values: Sequence[Traced]) -> Traced:
    """Any other function: one term that belongs to the rows of all its arguments."""
    moving = [value for value in values if not value.is_constant]
    if len(moving) == 1:
        return Traced(attribute, moving[0].terms)
    result = Traced(attribute)
    for value in moving:
        result = Traced(attribute, tuple(dict.fromkeys(_merged(a, b) for a, b in _pairs(result, value))))
    return result


def _number(values: Sequence[Traced]) -> Literal["integer", "bigint"] | None:
    kinds = {value.number for value in values}
    return None if None in kinds else "bigint" if "bigint" in kinds else "integer"


def _loses_a_remainder(node: exp.Expr, left: Traced, right: Traced) -> bool:
    if isinstance(node.parent, exp.Floor):
        return False
    if not right.is_constant:
        return True
    if isinstance(left.literal, int) and isinstance(right.literal, int):
        return bool(right.literal and left.literal % right.literal)
    # `year / 10` makes buckets on purpose.
    return any(column.variable.role != Role.DIMENSION for column in left.columns) or not left.columns


def _may_be_a_ratio(above: Term, below: Term) -> bool:
    """One table's figure over another's, where the second is not named as a rate of conversion."""
    if above.derived or below.derived or not len(above.columns) == len(below.columns) == 1:
        return False
    is_measured = all(term.columns[0].variable.role == Role.MEASURE for term in (above, below))
    return is_measured and not names.IS_FACTOR(below.columns[0].name)


def _pair_up(trace: Trace, a: Term, b: Term) -> bool:
    """Whether two readings of one product are joined one to one, and so make a single row."""
    if not (a.columns and b.columns) or len({column.product for column in a.columns + b.columns}) > 1:
        return False
    return all(trace.facts.closure(y.rows, a.guards, b.guards).covers(x.rows) for x, y in ((a, b), (b, a)))


def _is_the_base(below: Term, weighted: Term) -> bool:
    bases = {(column.product, column.variable.denominator) for column in weighted.columns}
    return len(below.columns) == 1 and (below.columns[0].product, below.columns[0].name) in bases


def _span_the_same_periods(trace: Trace, above: Term, below: Term) -> bool:
    def over_time(index: int) -> bool:
        aggregate = trace.aggregates[index]
        if aggregate.function == "COUNT" and not aggregate.is_distinct:
            return True
        if aggregate.function not in ("SUM", "COUNT"):
            return False
        columns = aggregate.columns if aggregate.function == "COUNT" else aggregate.collapsed
        return any(column.name == column.source.definition.time for column in columns)

    return all(over_time(index) for index in (*above.made_by, *below.made_by))


def _pairs(left: Traced, right: Traced) -> Iterator[tuple[Term, Term]]:
    """Terms from different arms of one union never share a row."""
    if len(left.terms) * len(right.terms) > MAX_TERMS * 20:
        raise Unfollowed(f"an expression has more than {MAX_TERMS:,} terms")
    for a in left.terms:
        arms = dict(a.branches)
        yield from ((a, b) for b in right.terms if all(arms.get(union, arm) == arm for union, arm in b.branches))


def _merged(a: Term, b: Term) -> Term:
    return Term(
        columns=unique(a.columns + b.columns),
        rows=a.rows | b.rows,
        atoms=a.atoms | b.atoms,
        total_of=a.total_of | b.total_of,
        factor_of=a.factor_of | b.factor_of,
        guards=a.guards | b.guards,
        axes=unique(a.axes + b.axes),
        branches=tuple(dict.fromkeys(a.branches + b.branches)),
        made_by=a.made_by + b.made_by,
        derived=a.derived or b.derived,
        divisor=a.divisor if a.derived else b.divisor,
        is_weighted=a.is_weighted or b.is_weighted,
        # A figure that was a group's key stands for that whole group once it meets one of its totals.
        is_deduplicated=(a.is_deduplicated and not b.is_aggregated) or (b.is_deduplicated and not a.is_aggregated),
        is_aggregated=a.is_aggregated or b.is_aggregated,
    )


def _weighted(trace: Trace, a: Term, left: Traced, b: Term, right: Traced) -> Term:
    """A rate times its own denominator, or an average times its own count, is a total again."""
    term = _merged(a, b)
    for rate, weight, value in ((a, b, right), (b, a, left)):
        is_count = any(trace.aggregates[index].function == "COUNT" for index in weight.made_by)
        if rate.divisor == value.essence or (rate.derived == "average" and is_count and rate.rows == weight.rows):
            term = evolve(term, derived=None, divisor=None)
        elif rate.is_quotient and weight.columns:
            term = evolve(term, divisor=None)
        elif rate.divisor is not None and not rate.derived and rate.rows == weight.rows:
            # `a * (1.0 / b)` is `a / b`.
            term = evolve(term, derived="ratio", divisor=rate.divisor)
        elif rate.derived == "ratio" and _is_applied_to(trace, rate, weight):
            term = evolve(term, derived=None, divisor=None)
        is_coarser = _is_coarser_measure(trace, rate, weight)
        if is_coarser and _multiplies_a_total(rate.columns[0], weight.columns[0]):
            term = evolve(term, total_of=term.total_of | rate.rows)
        elif is_coarser and not any(names.IS_FACTOR(column.name) for column in term.columns):
            term = evolve(term, factor_of=term.factor_of | rate.rows)
        indicators = [column for column in rate.columns if column.variable.role == Role.INDICATOR]
        if len(indicators) == len(weight.columns) == 1 and rate.rows == weight.rows and not weight.derived:
            (indicator,), (column,) = indicators, weight.columns
            if column.source is indicator.source and column.name == indicator.variable.denominator:
                term = evolve(term, is_weighted=True)
    if a.divisor is None and b.divisor is None:
        return term
    return evolve(term, total_of=frozenset(), factor_of=frozenset())


def _is_applied_to(trace: Trace, ratio: Term, figure: Term) -> bool:
    """An order's discount times a line's price is that line's part of it."""
    if figure.derived or not figure.columns or any(column.variable.role != Role.MEASURE for column in figure.columns):
        return False
    guards = ratio.guards | figure.guards
    is_finer = trace.facts.closure(figure.rows, guards).covers(ratio.rows)
    return is_finer and not trace.facts.closure(ratio.rows, guards).covers(figure.rows)


def _is_coarser_measure(trace: Trace, figure: Term, factor: Term) -> bool:
    """Whether both are measures, and one row of `figure` may meet several of `factor`."""
    roles = [[column.variable.role for column in term.columns] for term in (figure, factor)]
    if roles != [[Role.MEASURE], [Role.MEASURE]] or figure.rows == factor.rows:
        return False
    return not trace.facts.closure(figure.rows, figure.guards, factor.guards).covers(factor.rows)


def _multiplies_a_total(total: Column, factor: Column) -> bool:
    """A count, or a figure in the total's own unit, neither converts a total nor shares it out.

    The catalog does not tell a total from a price for each item, so the name must.
    """
    if not names.IS_TOTAL(total.name):
        return False
    if names.IS_QUANTITY(factor.name) and not names.IS_FACTOR(factor.name):
        return True
    unit = factor.variable.unit
    return unit == total.variable.unit if unit else number_type(factor.variable) is not None
