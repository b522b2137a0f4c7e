"""Selections as SQL. Names are always quoted, and values reach a database only as parameters."""

from collections.abc import Callable, Sequence
from functools import cache

import sqlglot
from attrs import evolve, frozen
from sqlglot import exp

from invar_semantic.catalog.model import Crosswalk, Value
from invar_semantic.requests.model import Aggregation, Filter, values_of
from invar_semantic.requests.selections import Selection

GATE_DIALECT = "duckdb"

Binder = Callable[[Value], exp.Expr]

_FUNCTIONS = {"SUM": exp.Sum, "AVG": exp.Avg, "MEAN": exp.Avg, "MIN": exp.Min, "MAX": exp.Max, "COUNT": exp.Count}
_ORDERINGS = {"<": exp.LT, "<=": exp.LTE, ">": exp.GT, ">=": exp.GTE}
# The first day of the period of `t`, for engines without DATE_TRUNC. A week starts on Monday.
_PERIOD_STARTS = {
    "sqlite": {
        "day": "DATE(t)",
        "week": "DATE(t, '-6 days', 'weekday 1')",
        "month": "DATE(t, 'start of month')",
        "quarter": "DATE(t, 'start of month', '-' || ((STRFTIME('%m', t) - 1) % 3) || ' months')",
        "year": "DATE(t, 'start of year')",
    },
    "mysql": {
        "day": "DATE(t)",
        "week": "DATE_SUB(DATE(t), INTERVAL (WEEKDAY(t)) DAY)",
        "month": "DATE_SUB(DATE(t), INTERVAL (DAYOFMONTH(t) - 1) DAY)",
        "quarter": "DATE_ADD(MAKEDATE(YEAR(t), 1), INTERVAL (QUARTER(t) - 1) QUARTER)",
        "year": "MAKEDATE(YEAR(t), 1)",
    },
}


@frozen
class Axis:
    """A dimension, or the period of a time column."""

    column: str
    time_grain: str | None = None


def sql_for_gate(selections: Sequence[Selection]) -> str:
    """The whole request as one statement, with its values in sight so that rules can read them. It is never run."""
    sides = [_side_for_gate(selection) for selection in selections]
    if len(sides) == 1:
        return sides[0].sql(GATE_DIALECT)
    first, second = selections
    keys = [
        (column_of(left, "a"), column_of(right, "b"))
        for left, right in zip(first.dimensions, second.dimensions, strict=True)
    ]
    columns = [
        *(exp.Coalesce(this=left.copy(), expressions=[right.copy()]).as_(left.name, True) for left, right in keys),
        *(
            column_of(name, alias).as_(f"{alias}_{name}", True)
            for alias, side in zip("ab", sides, strict=True)
            for name in side.named_selects[len(keys) :]
        ),
    ]
    on = exp.and_(*(left.eq(right) for left, right in keys)) if keys else None
    joined = exp.select(*columns).from_(sides[0].subquery("a"))
    return joined.join(sides[1].subquery("b"), on=on, join_type="full" if keys else "cross").sql(GATE_DIALECT)


def _side_for_gate(selection: Selection) -> exp.Select:
    """A recomputed indicator is named too, so that its own levels, time grains and method are judged."""
    select = _select(evolve(selection, crosswalks=()), None, exp.convert)
    for name, aggregation in selection.measures.items():
        if aggregation == Aggregation.RECOMPUTE:
            select.select(exp.Max(this=column_of(name, selection.name)).as_(f"stored {name}", True), copy=False)
    return select


def statement_to_run(selection: Selection, dialect: str) -> tuple[exp.Select, dict[str, Value]]:
    """Its columns are the dimensions, the measures and, if the product hides small cells, a cell's size and rows."""
    select, parameters = _bound(selection, dialect)
    if suppression := selection.product.suppression:
        size: exp.Expr = column_of(suppression.count, selection.name) if suppression.count else exp.Literal.number(1)
        if suppression.count and {Aggregation.MIN, Aggregation.MAX} & {*selection.measures.values()}:
            size = exp.Min(this=size)  # an extreme is the figure of one row, which may be the smallest
        elif selection.is_aggregated:
            size = _sum(size, selection)
        rows = exp.Count(this=exp.Star()) if selection.is_aggregated else exp.Literal.number(1)
        select.select(size.as_("cell_size"), rows.as_("cell_rows"), copy=False)
    return in_order(select, len(selection.dimensions), dialect), parameters


def in_order(select: exp.Select, columns: int, dialect: str) -> exp.Select:
    """By its first columns, with NULL where the engine puts it."""
    order = [
        exp.Ordered(this=exp.Literal.number(index + 1), nulls_first=dialect in ("sqlite", "mysql"))
        for index in range(columns)
    ]
    return select.order_by(*order, copy=False) if order else select


def distinct_values(selection: Selection, axes: Sequence[Axis], dialect: str) -> exp.Select:
    """The number of the product's rows, then of the values on each axis."""
    counts = (exp.Count(this=exp.Distinct(expressions=[value])) for value in _values(selection, axes, dialect))
    return exp.select(exp.Count(this=exp.Star()), *counts).from_(table_of(selection.product.table, selection.name))


def atoms_of_product(selection: Selection, axes: Sequence[Axis], dialect: str) -> exp.Select:
    """All of the product, whatever was asked: the values on the axes, then their size and their number of rows."""
    count = selection.product.suppression and selection.product.suppression.count
    size = exp.Sum(this=column_of(count, selection.name) if count else exp.Literal.number(1))
    select = exp.Select().from_(table_of(selection.product.table, selection.name))
    return _grouped(select, _values(selection, axes, dialect), size)


def atoms_of_cells(selection: Selection, axes: Sequence[Axis], dialect: str) -> tuple[exp.Select, dict[str, Value]]:
    """The request's dimensions and the values on the axes, then the weight of their rows and their number."""
    select, parameters = _bound(evolve(selection, measures={}), dialect)
    return _grouped(select, _values(selection, axes, dialect), _sum(exp.Literal.number(1), selection)), parameters


def _values(selection: Selection, axes: Sequence[Axis], dialect: str) -> list[exp.Expr]:
    columns = ((column_of(axis.column, selection.name), axis.time_grain) for axis in axes)
    return [period_start(column, grain, dialect) if grain else column for column, grain in columns]


def _grouped(select: exp.Select, values: Sequence[exp.Expr], total: exp.Expr) -> exp.Select:
    places = [exp.Literal.number(place + 1) for place in range(len(select.expressions) + len(values))]
    select.select(*values, total, exp.Count(this=exp.Star()), copy=False)
    return select.group_by(*places, copy=False) if places else select


def _bound(selection: Selection, dialect: str) -> tuple[exp.Select, dict[str, Value]]:
    parameters: dict[str, Value] = {}
    return _select(selection, dialect, binder(parameters)), parameters


def binder(parameters: dict[str, Value]) -> Binder:
    """Puts each value in `parameters`, and gives its placeholder."""

    def bind(value: Value) -> exp.Expr:
        parameters[name := f"p{len(parameters)}"] = value
        return exp.Placeholder(this=name)

    return bind


def codes_that_do_not_add_up(crosswalk: Crosswalk) -> exp.Select:
    """The codes whose shares do not come to 1, so that converting would add to the figures or take from them."""
    code = column_of(crosswalk.from_column, "step")
    share = column_of(crosswalk.weight, "step") if crosswalk.weight else exp.Literal.number(1)
    # A missing weight counts as 2, so that it fails too.
    total = exp.Sum(this=exp.Coalesce(this=share, expressions=[exp.Literal.number(2)]))
    is_off = exp.Abs(this=total - 1) > 0.001
    return exp.select(code).from_(table_of(crosswalk.table, "step")).group_by(code.copy()).having(is_off)


def _select(selection: Selection, dialect: str | None, bind: Binder) -> exp.Select:
    select = exp.Select().from_(table_of(selection.product.table, selection.name), copy=False)
    use = selection.product.reference_system
    converted: dict[str, exp.Expr] = {}
    for index, step in enumerate(selection.crosswalks):
        assert use
        code = converted.get(use.column) or column_of(use.column, selection.name)
        on = code.eq(column_of(step.from_column, _step(index)))
        select.join(table_of(step.table, _step(index)), on=on, join_type="left", copy=False)
        converted[use.column] = column_of(step.to_column, _step(index))

    def value_of(name: str) -> exp.Expr:
        return converted[name].copy() if name in converted else column_of(name, selection.name)

    groups = []
    for name in selection.dimensions:
        is_period = selection.time_grain and name == selection.product.time
        groups.append(period_start(value_of(name), selection.time_grain, dialect) if is_period else value_of(name))
        select.select(groups[-1].as_(name, quoted=True), copy=False)
    for name, aggregation in selection.measures.items():
        select.select(_figure(selection, name, aggregation).as_(selection.label(name), quoted=True), copy=False)
        if aggregation == Aggregation.NONE:
            groups.append(value_of(name))
    if selection.filters:
        select.where(
            *(condition_of(value_of(condition.variable), condition, bind) for condition in selection.filters),
            copy=False,
        )
    return select.group_by(*groups, copy=False) if groups and selection.is_aggregated else select


def _figure(selection: Selection, name: str, aggregation: Aggregation) -> exp.Expr:
    column, variable = column_of(name, selection.name), selection.product.variables[name]
    if aggregation == Aggregation.NONE:
        return column
    if aggregation == Aggregation.SUM:
        return _sum(column, selection)
    if aggregation != Aggregation.RECOMPUTE:
        return _FUNCTIONS[aggregation](this=column)
    above, below = (
        _sum(column_of(str(part), selection.name), selection) for part in (variable.numerator, variable.denominator)
    )
    scaled = exp.cast(above, exp.DataType.Type.DOUBLE)
    return exp.Div(
        this=scaled if variable.scale == 1 else exp.Mul(this=exp.convert(variable.scale), expression=scaled),
        expression=exp.Nullif(this=below, expression=exp.Literal.number(0)),
        typed=True,
    )


def _sum(value: exp.Expr, selection: Selection) -> exp.Expr:
    for index, step in enumerate(selection.crosswalks):
        if step.weight:
            # A code that the crosswalk lacks keeps its whole figure, in the NULL group.
            share = exp.Coalesce(this=column_of(step.weight, _step(index)), expressions=[exp.Literal.number(1)])
            value = exp.Mul(this=value, expression=share)
    return exp.Sum(this=value)


def condition_of(column: exp.Expr, condition: Filter, bind: Binder) -> exp.Expr:
    """NULL is a value like any other here, so `!=` and `not in` keep it unless they name it."""
    values = [bind(value) for value in values_of(condition) if value is not None]
    if condition.operator in _ORDERINGS:
        return _ORDERINGS[condition.operator](this=column, expression=values[0])
    is_null, names_null = column.is_(exp.null()), None in values_of(condition)
    is_wanted = condition.operator in ("=", "in")
    if not values:
        return is_null if is_wanted else exp.not_(is_null)
    listed = column.eq(values[0]) if len(values) == 1 else exp.In(this=column, expressions=values)
    test = listed if is_wanted else exp.not_(listed)
    return exp.or_(test, is_null) if names_null == is_wanted else test


def period_start(column: exp.Expr, grain: str | None, dialect: str | None) -> exp.Expr:
    template = _period_template(str(grain), dialect)
    return template.transform(lambda node: column.copy() if isinstance(node, exp.Column) else node)


@cache
def _period_template(grain: str, dialect: str | None) -> exp.Expr:
    if dialect in _PERIOD_STARTS:
        return sqlglot.parse_one(_PERIOD_STARTS[dialect][grain], dialect)
    start = sqlglot.parse_one(f"DATE_TRUNC('{grain}', t)", "postgres")
    return exp.cast(start, exp.DataType.Type.DATE) if dialect else start


def _step(index: int) -> str:
    return f"crosswalk_step_{index}"


def column_of(name: str, table: str) -> exp.Column:
    return exp.column(name, table, quoted=True)


def table_of(name: str, alias: str) -> exp.Table:
    table, *outer = (exp.to_identifier(part.strip('"`'), quoted=True) for part in reversed(name.split(".")))
    place = dict(zip(("db", "catalog"), outer, strict=False))
    return exp.Table(this=table, **place, alias=exp.TableAlias(this=exp.to_identifier(alias, quoted=True)))
