"""A short cut between plain data and our own records, for runs that should not wait for cattrs to load.

Importing cattrs and generating its converters is a fifth of a cached run, and each worker would repeat it. Anything
but the exact form that we write is left to `conversion`, which also words the errors.
"""

from collections.abc import Callable
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

import attrs

T = TypeVar("T")

_SCALARS = frozenset((str, int, float, bool, NoneType))

TRANSIENT = {"is_transient": True}
"""The metadata of a field that is no part of a record's JSON."""


class NotPlain(Exception):
    pass


def to_plain(value: Any) -> Any:
    """The JSON data for an attrs instance, such as a job's payload or result."""
    kind: type = type(value)
    if kind in _SCALARS:
        return value
    if kind is tuple or kind is list:
        return [to_plain(item) for item in value]
    if kind is dict:
        return {to_plain(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, Enum):
        return value.value
    if (names := _field_names(kind)) is not None:
        return {name: to_plain(getattr(value, name)) for name in names}
    from invar_core.conversion import unstructure

    return unstructure(value)


def from_plain(data: Any, model: type[T], *, where: str = "") -> T:
    """What `to_plain` was given. Unknown keys are ignored, and data that does not fit is a `UsageError`."""
    kind: Any = model
    try:
        value: T = _reader(kind)(data)
    except (NotPlain, KeyError, TypeError, ValueError, OverflowError):
        from invar_core.conversion import structure

        return structure(data, model, where=where, ignore_unknown=True)
    return value


def json_fields(kind: Any) -> list["attrs.Attribute[Any]"]:
    return [field for field in attrs.fields(kind) if field.metadata != TRANSIENT]


@cache
def _field_names(kind: type) -> tuple[str, ...] | None:
    return tuple(field.name for field in json_fields(kind)) if attrs.has(kind) else None


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return lambda data: data
    if kind is float:
        return lambda data: float(data if type(data) is int else _exactly(data, float))
    if kind in _SCALARS or kind == dict[str, Any]:
        return lambda data: _exactly(data, origin or kind)
    if origin is UnionType and arguments[1:] == (NoneType,):
        return lambda data: None if data is None else _reader(arguments[0])(data)
    if origin is tuple and arguments[-1] is ...:
        return lambda data: tuple(map(_reader(arguments[0]), _exactly(data, list)))
    if origin is list:
        return lambda data: list(map(_reader(arguments[0]), _exactly(data, list)))
    if origin is dict and arguments[0] is str:
        return lambda data: {key: _reader(arguments[1])(item) for key, item in _exactly(data, dict).items()}
    if attrs.has(kind):
        fields: list[Any] = json_fields(kind)
        readers = [(field.name, _reader(field.type)) for field in fields if field.init]
        return lambda data: kind(**{name: read(data[name]) for name, read in readers})
    if origin is None and issubclass(kind, Enum):
        return lambda data: kind(data)
    return _refuse


def _exactly(data: Any, kind: type) -> Any:
    return data if type(data) is kind else _refuse(data)


def _refuse(_: Any) -> Any:
    raise NotPlain
