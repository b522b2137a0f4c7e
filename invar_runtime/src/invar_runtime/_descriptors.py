"""Lets a decorator stand above `@staticmethod`, `@classmethod` or `@property`."""

from collections.abc import Callable
from functools import cached_property
from typing import Any


def decorate_inside(obj: Any, decorate: Callable[[Any], Any]) -> Any:
    """Apply `decorate` to the function that `obj` is or holds, keeping the descriptor."""
    if isinstance(obj, staticmethod | classmethod):
        return type(obj)(decorate_inside(obj.__func__, decorate))
    if isinstance(obj, cached_property):
        return type(obj)(decorate(obj.func))
    if isinstance(obj, property):
        # Above `@name.setter` the property has a getter too; the newest accessor is meant.
        accessors: list[tuple[Any, Any]] = [(obj.fdel, obj.deleter), (obj.fset, obj.setter), (obj.fget, obj.getter)]
        accessor, replace = max(accessors, key=lambda pair: _first_line(pair[0]))
        return replace(decorate(accessor))
    return decorate(obj)


def _first_line(accessor: Any) -> int:
    from inspect import unwrap

    if accessor is None:
        return -1
    code = getattr(unwrap(accessor), "__code__", None)
    return code.co_firstlineno if code else 0
