"""The constraints in `Annotated`, as annotated-types and Pydantic write them. Neither is imported here."""

import datetime as dt
import re
import sys
import typing
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from inspect import Parameter
from typing import Any

from attrs import evolve

from invar_python.engine.inputs.annotations import Scope, Unsupported, describe, shape_of
from invar_python.engine.inputs.limits import (
    Limit,
    at_least,
    at_most,
    demanding,
    in_steps,
    limited,
    resembling,
    scalar_with,
    sized,
)
from invar_python.engine.inputs.narrowing import narrowed_by_checks
from invar_python.engine.inputs.shapes import Choice, Field, Record, Scalar, Shape

_LIMITS: dict[str, Callable[[Any], Limit]] = {
    "ge": at_least,
    "le": at_most,
    "gt": lambda bound: at_least(bound, strictly=True),
    "lt": lambda bound: at_most(bound, strictly=True),
    "min_length": sized,
    "max_length": lambda size: sized(0, size),
    "multiple_of": in_steps,
    "decimal_places": lambda places: in_steps(Decimal(1).scaleb(-places)),
    "allow_inf_nan": lambda allowed: scalar_with(allows_nan=allowed, allows_infinity=allowed),
    "pattern": lambda pattern: resembling(re.compile(pattern)),
    "uuid_version": lambda version: lambda shape: _with_uuid_version(shape, version),
}
# A limit alone may let a value through: a set that loses its duplicates, say, or a Decimal at a strict bound.
_TESTS: dict[str, Callable[[Any, Any], object]] = {
    "ge": lambda value, bound: value >= bound,
    "le": lambda value, bound: value <= bound,
    "gt": lambda value, bound: value > bound,
    "lt": lambda value, bound: value < bound,
    "min_length": lambda value, size: len(value) >= size,
    "max_length": lambda value, size: len(value) <= size,
    "multiple_of": lambda value, step: value % step == 0,
}
_EXACT_FOR = (int, float, str, bytes)


def annotated_shape(annotation: Any, metadata: Sequence[Any], scope: Scope) -> Shape:
    """Nothing checks a parameter's constraints at run time, so here each is a demand as well as a limit."""
    shape = constrained_shape(annotation, metadata, scope)
    if scope.enclosing and hasattr(scope.owner, "__pydantic_validator__"):
        return shape
    items = list(_flattened(metadata))
    if any(_library_of(item) == "pydantic" for item in items):
        return limited(shape, (), demanding(_validator(annotation, metadata, scope)))
    for item in items:
        for limit in _demands(item):
            shape = limited(shape, (), limit)
    return shape


def constrained_shape(annotation: Any, metadata: Sequence[Any], scope: Scope) -> Shape:
    """Most of its values meet the constraints."""
    items = list(_flattened(metadata))
    has_zones = scope.has_zones or any(getattr(item, "tz", None) is not None for item in items)
    shape = shape_of(annotation, evolve(scope, has_zones=has_zones))
    for item in items:
        for attribute, limit_for in _LIMITS.items():
            if (value := getattr(item, attribute, None)) is not None:
                with suppress(re.error, TypeError):  # Pydantic's patterns are Rust's
                    shape = limited(shape, (), limit_for(value))
        if type(item).__name__ == "AfterValidator" and (names := getattr(item.func, "__code__", None)):
            checked = narrowed_by_checks(Record((Field("0", shape),)), item.func, {names.co_varnames[0]: ("0",)})
            shape = checked.fields[0].shape
    return shape


def _flattened(metadata: Iterable[Any]) -> Iterator[Any]:
    for item in metadata:
        if isinstance(getattr(item, "metadata", None), list):
            yield from _flattened(item.metadata)
        elif getattr(item, "__is_annotated_types_grouped_metadata__", False):
            yield from _flattened(item)
        elif not isinstance(item, str | type):
            yield item


def _library_of(item: object) -> str:
    return type(item).__module__.partition(".")[0]


def _demands(item: Any) -> Iterator[Limit]:
    for attribute in _TESTS:
        if (bound := getattr(item, attribute, None)) is not None:
            yield _test_of(attribute, bound)
    if _library_of(item) == "annotated_types" and hasattr(item, "func"):
        yield demanding(item.func)
    elif _library_of(item) == "annotated_types" and hasattr(item, "tz"):
        yield demanding(lambda value: _is_in_zone(value, item.tz))


def _test_of(attribute: str, bound: Any) -> Limit:
    demand = demanding(lambda value: _TESTS[attribute](value, bound))
    is_exact = attribute != "multiple_of" and type(bound) in _EXACT_FOR and not isinstance(bound, str | bytes)
    return lambda shape: shape if is_exact and isinstance(shape, Scalar) and shape.kind in _EXACT_FOR else demand(shape)


def _is_in_zone(value: dt.datetime, zone: Any) -> bool:
    if zone is ...:
        return value.tzinfo is not None
    return bool(str(value.tzinfo) == zone if isinstance(zone, str) else value.tzinfo == zone)


def _validator(annotation: Any, metadata: Sequence[Any], scope: Scope) -> Callable[[Any], bool]:
    """Pydantic is the judge of its own constraints. A value that it would change is not yet of the type."""
    pydantic, annotated = sys.modules["pydantic"], typing.cast(Any, typing.Annotated)
    try:
        adapter = pydantic.TypeAdapter(annotated[scope.substituted(annotation), *metadata])
    except Exception as error:
        raise Unsupported(
            f"{describe(annotation)}, whose constraints Pydantic refuses ({type(error).__name__})"
        ) from None
    return lambda value: (valid := adapter.validate_python(value)) == value or valid != valid


def _with_uuid_version(shape: Shape, version: int) -> Shape:
    if not (isinstance(shape, Record) and shape.factory is uuid.UUID):
        return shape
    return evolve(shape, fields=(*shape.fields, Field("version", Choice((version,)), Parameter.KEYWORD_ONLY)))
