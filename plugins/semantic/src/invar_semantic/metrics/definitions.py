"""A metric's definition, unfolded into aggregates of single products and one formula over those."""

import sqlglot
from attrs import evolve, frozen
from sqlglot import exp
from sqlglot.errors import SqlglotError

from invar_core import nearest
from invar_semantic.catalog.model import Catalog, Metric, MetricInput
from invar_semantic.metrics.refusals import invalid
from invar_semantic.metrics.spans import Span, read_span
from invar_semantic.requests.selections import spelled

MAX_USES = 200
"""Of metrics in one request, with those that formulas use."""

MAX_CHARACTERS = 20_000
_NOT_OF_ONE_ROW = (exp.Query, exp.AggFunc, exp.Window, exp.Star, exp.Placeholder, exp.Parameter, exp.Alias)


@frozen
class Part:
    """One aggregate of one product, with the filters and offsets of the formulas that led to it, outermost first."""

    name: str
    metric: Metric
    filters: tuple[str, ...] = ()
    offsets: tuple[Span, ...] = ()

    @property
    def product(self) -> str:
        return str(self.metric.product)


class Unfolding:
    """In the formulas that it gives, each of `parts` is the column that `value_name` names."""

    def __init__(self, catalog: Catalog) -> None:
        self.parts: list[Part] = []
        self._catalog = catalog
        self._uses = 0

    def formula(self, name: str) -> exp.Expr:
        """Raises `Unanswerable`."""
        return self._unfolded(Part(name, self._catalog.metrics[name]), ())

    def _unfolded(self, part: Part, users: tuple[str, ...]) -> exp.Expr:
        name, metric = part.name, part.metric
        self._uses += 1
        if name in users:
            raise invalid(f"{name} is defined by itself: {' uses '.join((*users, name))}")
        if self._uses > MAX_USES:
            raise invalid(f"more than {MAX_USES} metrics are used, with those in formulas", "Ask for fewer at a time.")
        _require_complete(name, metric, self._catalog)
        part = evolve(part, filters=(*part.filters, *filter(None, [metric.filter])))
        if metric.formula is None:
            if part not in self.parts:
                self.parts.append(part)
            return with_default(exp.column(value_name(self.parts.index(part))), metric.default)

        formula = exp.paren(read_expression(metric.formula, self._catalog))
        if not (columns := list(formula.find_all(exp.Column, bfs=False))):
            raise invalid(f"the formula of {name} uses no metric")
        for division in list(formula.find_all(exp.Div)):
            _keep_fraction(division)
        for column in columns:
            column.replace(self._unfolded(self._input(part, dotted(column)), (*users, name)))
        return formula

    def _input(self, user: Part, word: str) -> Part:
        inputs, metrics = user.metric.inputs, self._catalog.metrics
        used = inputs.get(spelled(word, inputs) or "", MetricInput(metric=word))
        if (name := spelled(used.metric, metrics)) is None:
            advice = nearest(used.metric, metrics) or "Define it, or correct the name."
            raise invalid(f"{user.name} uses {used.metric!r}, which is not among the metrics", advice)
        filters = (*user.filters, *filter(None, [used.filter]))
        return Part(name, metrics[name], filters, (*user.offsets, *map(read_span, filter(None, [used.offset]))))


def value_name(index: int) -> str:
    return f"value_{index}"


def with_default(value: exp.Expr, default: float | None) -> exp.Expr:
    return value if default is None else exp.Coalesce(this=value, expressions=[exp.convert(default)])


def dotted(column: exp.Column) -> str:
    return ".".join(part.name for part in column.parts)


def read_expression(sql: str, catalog: Catalog) -> exp.Expr:
    """It can read nothing but the names in it, so no table gets past the gate. Raises `Unanswerable`."""
    if len(sql) > MAX_CHARACTERS:
        raise invalid(f"an expression is longer than {MAX_CHARACTERS:,} characters")
    try:
        found = sqlglot.parse_one(sql, catalog.dialect, into=exp.Condition)
    except (SqlglotError, RecursionError):
        raise invalid(f"{sql!r} cannot be parsed as one SQL expression") from None
    for node in found.walk():
        node.pop_comments()
        # SQLite's MAX(a, b) is of one row.
        if isinstance(node, (exp.Block, *_NOT_OF_ONE_ROW)) and not (
            isinstance(node, exp.Min | exp.Max) and node.expressions
        ):
            raise invalid(f"{sql!r} holds a subquery, an aggregate, a window or a parameter")
    return found


def _keep_fraction(division: exp.Div) -> None:
    """The same in every engine: no remainder is dropped, and a division by 0 gives NULL."""
    division.set("this", exp.Cast(this=division.this, to=exp.DataType.build("DOUBLE")))
    division.set("expression", exp.Nullif(this=division.expression, expression=exp.Literal.number(0)))
    division.set("typed", True)
    division.set("safe", False)


def _require_complete(name: str, metric: Metric, catalog: Catalog) -> None:
    if metric.formula is not None:
        if evolve(metric, description="", formula=None, inputs={}, filter=None) != Metric():
            raise invalid(f"{name} has a `formula`, beside which only `inputs`, `filter` and `description` may stand")
    elif metric.product is None or metric.aggregation is None or metric.inputs:
        raise invalid(f"{name} needs either a `product` and an `aggregation`, or a `formula` for its `inputs`")
    elif metric.product not in catalog.data_products:
        advice = nearest(metric.product, catalog.data_products) or "Add it, or correct the name."
        raise invalid(f"{name} reads {metric.product!r}, which is not among the data products", advice)
    elif metric.sql is None and metric.aggregation != "count":
        raise invalid(f"{name} needs `sql`, the column or expression to aggregate")
    elif metric.aggregation.endswith("percentile") != (metric.percentile is not None):
        raise invalid(f"{name} needs both a `percentile` and an `aggregation` that is one, or neither")
    elif not 0 <= (metric.percentile or 0) <= 1:
        raise invalid(f"the `percentile` of {name} is not between 0 and 1")
    elif metric.non_additive and metric.cumulative:
        raise invalid(f"{name} cannot be both non-additive and cumulative")
