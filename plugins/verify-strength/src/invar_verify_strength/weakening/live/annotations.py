"""Whether a value is of a type. Where that cannot be told, it is taken to be, so that no alarm is false."""

import dataclasses
import operator
import re
import types
import typing
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Annotated, Any, Literal, get_args, get_origin

import attrs

from invar_core import read_annotations

_Resolve = Callable[[Any], Any]
_WIDER: dict[Any, Any] = {float: (int, float), complex: (int, float, complex), bytes: (bytes, bytearray, memoryview)}
# The names of annotated-types, which Pydantic's `Field` also uses.
_BOUNDS: dict[str, Callable[[Any, Any], object]] = {
    **{name: getattr(operator, name) for name in ("ge", "gt", "le", "lt")},
    "min_length": lambda value, bound: len(value) >= bound,
    "max_length": lambda value, bound: len(value) <= bound,
    "multiple_of": lambda value, bound: value % bound == 0,
    "pattern": lambda value, bound: re.search(bound, value),
    "allow_inf_nan": lambda value, bound: bound or value - value == 0,
    "func": lambda value, bound: bound(value),
}


def conforms(value: Any, annotation: Any, resolve: _Resolve) -> bool:
    annotation = unaliased(resolve(annotation))
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if annotation is None:
        return value is None
    if origin is Annotated:
        is_within = (value is None or _BOUNDS[name](value, bound) for name, bound in _bounds(arguments[1:]))
        return conforms(value, arguments[0], resolve) and all(is_within)
    if origin in (typing.Union, types.UnionType):
        return any(conforms(value, argument, resolve) for argument in arguments)
    if origin is Literal:
        return any(isinstance(value, type(argument)) and value == argument for argument in arguments)
    if isinstance(origin, typing.TypeVar):
        return any(conforms(value, bound, resolve) for bound in origin.__constraints__ or [origin.__bound__ or Any])
    if typing.is_typeddict(origin):
        return isinstance(value, dict) and _keys_conform(value, origin, resolve)
    if (
        not isinstance(origin, type)
        or origin.__module__ in ("typing", "inspect")
        or getattr(origin, "_is_protocol", False)
    ):
        return True
    if not isinstance(value, _WIDER.get(origin, origin)):
        return False
    fields = (conforms(getattr(value, name), field, resolve) for name, field in _fields(origin) if hasattr(value, name))
    return _items_conform(value, origin, arguments, resolve) and all(fields)


def limits_in(annotation: Any, resolve: _Resolve, depth: int = 0) -> Iterator[Any]:
    """The bounds and literals that it mentions, for a search to try."""
    annotation = unaliased(resolve(annotation))
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        yield from (bound for _, bound in _bounds(arguments[1:]))
    if origin is Literal:
        yield from arguments
    elif depth < 5:
        for argument in arguments[:1] if origin is Annotated else arguments:
            yield from limits_in(argument, resolve, depth + 1)


def unaliased(annotation: Any) -> Any:
    while hasattr(annotation, "__supertype__") or type(annotation).__name__ == "TypeAliasType":
        annotation = getattr(annotation, "__supertype__", None) or annotation.__value__
    alias: Any = get_origin(annotation)
    if type(alias).__name__ != "TypeAliasType":
        return annotation
    given, value = dict(zip(alias.__type_params__, get_args(annotation), strict=False)), alias.__value__
    free = getattr(value, "__parameters__", ())
    return unaliased(
        value[tuple(given.get(variable, variable) for variable in free)] if free else given.get(value, value)
    )


def _bounds(metadata: Collection[Any]) -> Iterator[tuple[str, Any]]:
    for item in metadata:
        yield from _bounds(item.metadata) if isinstance(getattr(item, "metadata", None), list) else ()
        for name in _BOUNDS:
            # Pydantic's validators have a `func` too, which gives a value and no verdict.
            if (bound := getattr(item, name, None)) is not None and (name != "func" or "Predicate" in str(type(item))):
                yield name, bound


def _fields(cls: type) -> list[tuple[str, Any]]:
    """Those that a dataclass, an attrs class or a named tuple takes on trust."""
    if dataclasses.is_dataclass(cls):
        return [(field.name, field.type) for field in dataclasses.fields(cls) if field.init]
    if attrs.has(cls):
        return [(field.name, field.type or Any) for field in attrs.fields(cls) if field.init]
    return list(read_annotations(cls).items()) if issubclass(cls, tuple) else []


def _keys_conform(value: dict[str, Any], kind: Any, resolve: _Resolve) -> bool:
    for name, written in read_annotations(kind).items():
        annotation = resolve(written)
        # `__required_keys__` does not see the mark in a postponed annotation.
        origin: Any = get_origin(annotation)
        mark = origin if origin in (typing.Required, typing.NotRequired) else None
        is_required = mark is typing.Required if mark else name in kind.__required_keys__
        if name not in value:
            if is_required and not isinstance(annotation, str):
                return False
        elif not conforms(value[name], get_args(annotation)[0] if mark else annotation, resolve):
            return False
    return True


def _items_conform(value: Any, origin: type, arguments: tuple[Any, ...], resolve: _Resolve) -> bool:
    is_standard = origin.__module__ in ("builtins", "collections", "collections.abc")
    if not (arguments and is_standard and isinstance(value, Collection)):
        return True
    if origin is tuple and arguments[-1] is not ...:
        pairs = zip(value, arguments, strict=False)
        return len(value) == len(arguments) and all(conforms(item, pair, resolve) for item, pair in pairs)
    if isinstance(value, Mapping) and not all(
        conforms(v, argument, resolve) for argument in arguments[1:] for v in value.values()
    ):
        return False
    return all(conforms(item, arguments[0], resolve) for item in value)
