"""A request, as a program or a model writes it."""

import json
import math
from collections.abc import Iterable, Mapping, Set
from enum import StrEnum
from typing import Any, Literal, NewType, Self

from attrs import asdict, field, frozen

from invar_core import UsageError, parameter, structure
from invar_semantic.catalog.model import Value

DataProductId = NewType("DataProductId", str)
VariableId = NewType("VariableId", str)
Operator = Literal["=", "!=", "<", "<=", ">", ">=", "in", "not in"]

MAX_FILTER_VALUES = 10_000
_WITH_METRICS = ("metrics", "dimensions", "filters", "time_grain", "allow_incomparable")


class Aggregation(StrEnum):
    SUM = "SUM"
    AVG = "AVG"
    MEAN = "MEAN"
    MIN = "MIN"
    MAX = "MAX"
    COUNT = "COUNT"
    RECOMPUTE = "RECOMPUTE"
    NONE = "NONE"

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return cls.__members__.get(str(value).strip().upper())


@frozen
class Filter:
    variable: VariableId
    operator: Operator
    value: Value | tuple[Value | None, ...] | None = parameter("A list for `in` and `not in`. null stands for NULL.")


@frozen(kw_only=True)
class Comparison:
    """A second product, which is aggregated by the request's dimensions on its own."""

    data_product_id: DataProductId
    measures: tuple[VariableId, ...]
    aggregations: dict[VariableId, Aggregation] = field(factory=dict)
    filters: tuple[Filter, ...] = ()


@frozen(kw_only=True)
class QueryRequest:
    data_product_id: DataProductId | None = None
    metrics: tuple[str, ...] = parameter("In place of a product and measures.", default=())
    dimensions: tuple[VariableId, ...] = parameter("What to group by.", default=())
    measures: tuple[VariableId, ...] = parameter("Measures and indicators.", default=())
    aggregations: dict[VariableId, Aggregation] = field(factory=dict)
    filters: tuple[Filter, ...] = ()
    time_grain: str | None = parameter("Also group by day, week, month, quarter or year.", default=None)
    reference_version: str | int | None = parameter("Convert codes to this version of their system.", default=None)
    allow_incomparable: bool = parameter("Compare figures whose methods differ.", default=False)
    compare: Comparison | None = parameter("A second product, to set beside the first.", default=None)

    def to_dict(self) -> dict[str, Any]:
        """The request as JSON data, without the keys that it leaves at their defaults."""
        data = json.loads(json.dumps(asdict(self), default=_plain))
        return {key: value for key, value in data.items() if value is not False and value not in (None, [], {})}


def _plain(value: object) -> object:
    """A set or a range is a list of values, and a date or a decimal is text."""
    if isinstance(value, Set):
        return sorted(value, key=repr)
    return list(value) if isinstance(value, Iterable) else str(value)


def read_request(given: QueryRequest | Mapping[str, Any]) -> QueryRequest:
    """The request with every type checked, since Python checks none when one is made. Raises `UsageError`."""
    request = structure(given.to_dict() if isinstance(given, QueryRequest) else given, QueryRequest, where="request")
    filters = (*request.filters, *(request.compare.filters if request.compare else ()))
    values = [value for condition in filters for value in values_of(condition)]
    if len(values) > MAX_FILTER_VALUES:
        raise UsageError(f"The filters hold more than the limit of {MAX_FILTER_VALUES:,} values.", "Use a range.")
    if any(isinstance(value, float) and not math.isfinite(value) for value in values):
        raise UsageError("A filter's value is not a finite number.", "Give a number, or null for NULL.")
    for test in filters:
        if test.operator in ("in", "not in") and not values_of(test):
            raise UsageError(f"The filter on {test.variable} lists no value.", "Give at least one.")
        if test.operator not in ("in", "not in") and isinstance(test.value, tuple):
            raise UsageError(f"The filter on {test.variable} gives {test.operator} a list.", "Use `in` or `not in`.")
        if test.operator[0] in "<>" and test.value is None:
            raise UsageError(f"The filter on {test.variable} gives {test.operator} a null.", "Use = or != with null.")
    if request.metrics:
        if others := [key for key in request.to_dict() if key not in _WITH_METRICS]:
            raise UsageError(
                f"A request for metrics takes no `{others[0]}`.", "Leave it out: each metric says its own."
            )
    elif request.data_product_id is None:
        raise UsageError(
            "The request names nothing to compute.", "Give `metrics`, or `data_product_id` and `measures`."
        )
    elif not request.measures or (request.compare and not request.compare.measures):
        advice = "Give `measures`. To count rows, give a key with the aggregation COUNT."
        raise UsageError("The request names no measure.", advice)
    return request


def values_of(condition: Filter) -> tuple[Value | None, ...]:
    return condition.value if isinstance(condition.value, tuple) else (condition.value,)
