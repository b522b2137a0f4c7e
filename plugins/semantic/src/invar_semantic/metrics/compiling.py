"""A request for metrics as one statement.

Each part is aggregated on its own product, so that no join repeats the rows of another. The results are stacked and
grouped again, which is a full join in which NULL meets NULL, in every engine. The formulas are computed last.
"""

from collections.abc import Sequence
from itertools import islice
from typing import get_args

from attrs import evolve, frozen
from sqlglot import exp

from invar_semantic.catalog.model import Catalog, TimeGrain, Value
from invar_semantic.metrics.aggregates import VALUE, aggregate_select, key_names
from invar_semantic.metrics.definitions import Unfolding, value_name
from invar_semantic.metrics.paths import METRIC_TIME, Paths, words_of
from invar_semantic.metrics.refusals import Unanswerable, invalid
from invar_semantic.metrics.rows import Asked
from invar_semantic.requests.compiling import binder, in_order
from invar_semantic.requests.model import QueryRequest
from invar_semantic.requests.selections import spelled, unknown_name

_MAX_LISTED = 200


@frozen
class Statement:
    select: exp.Select
    columns: tuple[str, ...]
    parameters: dict[str, Value]


def with_metrics_named(request: QueryRequest, catalog: Catalog) -> QueryRequest:
    """A request that gives a product's metrics as its `measures` asks for those metrics."""
    product = spelled(request.data_product_id or "", catalog.data_products)
    if not product or request.aggregations or request.compare or request.reference_version is not None:
        return request
    if all(spelled(name, catalog.data_products[product].variables) for name in request.measures):
        return request
    for given in request.measures:
        if (name := spelled(given, catalog.metrics)) is None or product not in products_of(name, catalog):
            return request
    return evolve(request, data_product_id=None, measures=(), metrics=request.measures)


def products_of(name: str, catalog: Catalog) -> list[str]:
    """Those that a metric aggregates. None, if its definition is wrong."""
    unfolding = Unfolding(catalog)
    try:
        unfolding.formula(name)
    except Unanswerable:
        return []
    return list(dict.fromkeys(part.product for part in unfolding.parts))


def dimensions_of(name: str, catalog: Catalog) -> list[str]:
    """The names that mean something to every product of a metric."""
    paths, products = Paths(catalog), products_of(name, catalog)

    def is_shared(dimension: str) -> bool:
        try:
            return all(paths.find(product, dimension, to_group=True) for product in products)
        except Unanswerable:
            return False

    names = dict.fromkeys(dimension for product in products for dimension in paths.dimensions(product))
    return list(filter(is_shared, islice(names, _MAX_LISTED)))


def compile_metrics(
    request: QueryRequest, catalog: Catalog, dialect: str | None, paths: Paths | None = None
) -> Statement:
    """Without a dialect it is for the gate, with its values in sight. Raises `Unanswerable`."""
    names = list(dict.fromkeys(_metric_name(given, catalog) for given in request.metrics))
    dimensions, unfolding = _dimensions(request), Unfolding(catalog)
    parameters: dict[str, Value] = {}
    bind = binder(parameters) if dialect else exp.convert
    asked = Asked(catalog, paths or Paths(catalog), list(dimensions.values()), request.filters, dialect, bind)
    try:
        formulas = [unfolding.formula(name).as_(f"metric_{index}") for index, name in enumerate(names)]
        parts = [aggregate_select(part, asked) for part in unfolding.parts]
    except RecursionError:
        raise invalid("a definition is nested too deeply") from None
    if dialect == "postgres":
        for call in [it for formula in formulas for it in formula.find_all(exp.Round)]:
            call.set("this", exp.Cast(this=call.this, to=exp.DataType.build("DECIMAL")))  # it rounds no float to places
    keys = key_names(len(dimensions))
    select = exp.select(*keys, *formulas).from_(_side_by_side(len(parts), keys, dialect).subquery("parts"), copy=False)
    for index, part in enumerate(parts):
        select.with_(_part_name(index), part, copy=False)
    return Statement(in_order(select, len(keys), dialect or ""), (*dimensions, *names), parameters)


def _metric_name(given: str, catalog: Catalog) -> str:
    if (name := spelled(given, catalog.metrics)) is None:
        raise Unanswerable(unknown_name("UNKNOWN_METRIC", "metric", given, catalog.metrics, " in the catalog"))
    return name


def _dimensions(request: QueryRequest) -> dict[str, str]:
    """By the name of its column in the result."""
    dimensions: dict[str, str] = {name: name for name in request.dimensions}
    if request.time_grain is not None:
        if (grain := request.time_grain.strip().lower()) not in get_args(TimeGrain):
            raise Unanswerable(unknown_name("INVALID_TIME_GRAIN", "time grain", grain, get_args(TimeGrain), ""))
        column = next((name for name in dimensions if words_of(name) == [METRIC_TIME]), METRIC_TIME)
        dimensions[column] = f"{METRIC_TIME}.{grain}"
    return dimensions


def _side_by_side(count: int, keys: Sequence[str], dialect: str | None) -> exp.Select:
    def cell(arm: int, index: int) -> exp.Expr:
        if arm == index:
            return exp.column(VALUE)
        if dialect == "postgres" and not arm:  # it would take a column that starts with two bare NULLs for text
            return exp.select(VALUE).from_(_part_name(index)).where(exp.false()).subquery()
        return exp.null()

    names = [value_name(index) for index in range(count)]
    arms = [
        exp.select(*keys, *(cell(arm, index).as_(name) for index, name in enumerate(names))).from_(_part_name(arm))
        for arm in range(count)
    ]
    if count == 1:
        return arms[0]
    stacked = exp.union(*arms, distinct=False, copy=False).subquery("stacked", copy=False)
    merged = exp.select(*keys, *(exp.Max(this=exp.column(name)).as_(name) for name in names)).from_(stacked, copy=False)
    return merged.group_by(*keys, copy=False) if keys else merged


def _part_name(index: int) -> str:
    return f"metric_part_{index}"
