"""The constraints in `Annotated`, as annotated-types and Pydantic write them. Neither is imported here."""

import datetime as dt
import sys
import typing
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from inspect import Parameter
from typing import Any

from attrs import evolve

from invar_python.inputs import (
    Choice,
    Field,
    OneOf,
    Record,
    Scalar,
    Scope,
    Shape,
    Unsupported,
    constrained,
    narrowed_by_checks,
    shape_of,
)

_CONSTRAINTS = (
    "ge",
    "le",
    "gt",
    "lt",
    "min_length",
    "max_length",
    "multiple_of",
    "decimal_places",
    "allow_inf_nan",
    "pattern",
)
# A limit alone may let a value through: a set that loses its duplicates, say, or a Decimal at a strict bound.
_TESTS: dict[str, Callable[[Any, Any], object]] = {
    "ge": lambda bound, value: value >= bound,
    "le": lambda bound, value: value <= bound,
    "gt": lambda bound, value: value > bound,
    "lt": lambda bound, value: value < bound,
    "min_length": lambda size, value: len(value) >= size,
    "max_length": lambda size, value: len(value) <= size,
    "multiple_of": lambda step, value: value % step == 0,
}
_EXACT_FOR = (int, float, str, bytes)


def annotated_shape(annotation: Any, scope: Scope) -> Shape | None:
    """Nothing checks a parameter's constraints at run time, so here each is a test as well as a limit."""
    if typing.get_origin(annotation) is not typing.Annotated:
        return None
    inner, *metadata = typing.get_args(annotation)
    shape = constrained_shape(inner, metadata, scope)
    if scope.enclosing and hasattr(scope.owner, "__pydantic_validator__"):
        return shape
    items = list(_flattened(metadata))
    if any(_library_of(item) == "pydantic" for item in items):
        return constrained(shape, test=_validator(inner, metadata, scope))
    for item in items:
        shape = _tested(shape, item)
    return shape


def constrained_shape(annotation: Any, metadata: Sequence[Any], scope: Scope) -> Shape:
    """Most of its values meet the constraints."""
    items = list(_flattened(metadata))
    has_zones = scope.has_zones or any(getattr(item, "tz", None) is not None for item in items)
    shape = shape_of(annotation, evolve(scope, has_zones=has_zones))
    for item in items:
        shape = constrained(shape, **{name: getattr(item, name, None) for name in _CONSTRAINTS})
        if version := getattr(item, "uuid_version", None):
            shape = _with_uuid_version(shape, version)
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


def _tested(shape: Shape, item: Any) -> Shape:
    if isinstance(shape, OneOf):
        return evolve(shape, members=tuple(_tested(member, item) for member in shape.members))
    for name, test in _TESTS.items():
        bound = getattr(item, name, None)
        is_exact = name != "multiple_of" and type(bound) in (int, float)
        if bound is not None and not (is_exact and isinstance(shape, Scalar) and shape.kind in _EXACT_FOR):
            shape = constrained(shape, test=partial(test, bound))
    if _library_of(item) == "annotated_types" and hasattr(item, "func"):
        return constrained(shape, test=item.func)
    if _library_of(item) == "annotated_types" and hasattr(item, "tz"):
        return constrained(shape, test=lambda value: _is_in_zone(value, item.tz))
    return shape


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
        name = getattr(annotation, "__qualname__", annotation)
        raise Unsupported(f"{name}, whose constraints Pydantic refuses ({type(error).__name__})") from None
    return lambda value: (valid := adapter.validate_python(value)) == value or valid != valid


def _with_uuid_version(shape: Shape, version: int) -> Shape:
    if isinstance(shape, OneOf):
        return evolve(shape, members=tuple(_with_uuid_version(member, version) for member in shape.members))
    if not (isinstance(shape, Record) and shape.factory is uuid.UUID):
        return shape
    return evolve(shape, fields=(*shape.fields, Field("version", Choice((version,)), Parameter.KEYWORD_ONLY)))
