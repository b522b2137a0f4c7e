"""Keeps a predicate from using up an iterator that it takes from an attribute, as in `sum(self.rows)`.

If a predicate reads nothing of an argument but attributes, it cannot tell that argument from a view of it. So the
iterators in those attributes are spared as arguments are, and their stand-ins reach the predicate through a view.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import FunctionType, MemberDescriptorType
from typing import Any

from invar_runtime._bytecode import attributes_read
from invar_runtime._iterators import PLAIN_TYPES, evaluate_sparing, is_iterator_type

# What slots and the fields of a named tuple are. Reading one runs no code of the user's.
_FIELD_TYPES = (MemberDescriptorType, type(inspect.Attribute.name))


def sparing_attributes(predicate: Callable[..., object]) -> Callable[..., object]:
    """The predicate itself, unless it reads attributes of its positional arguments."""
    if not isinstance(predicate, FunctionType):
        return predicate
    code = predicate.__code__
    places = [
        (position, name)
        for position, parameter in enumerate(code.co_varnames[: code.co_argcount])
        for name in sorted(attributes_read(code, parameter) or ())
    ]
    if not places:
        return predicate

    def call(*args: Any, **kwargs: Any) -> object:
        held = {}
        for position, name in places:
            if position < len(args) and (kind := type(args[position])) not in PLAIN_TYPES and _is_stored(kind, name):  # type: ignore[arg-type]
                try:
                    value = object.__getattribute__(args[position], name)
                except AttributeError:
                    continue
                if type(value) not in PLAIN_TYPES and is_iterator_type(type(value)):  # type: ignore[arg-type]
                    held[position, name] = value
        return _through_views(predicate, args, kwargs, held) if held else predicate(*args, **kwargs)

    return call


@functools.lru_cache(maxsize=1024)
def _is_stored(kind: type, name: str) -> bool:
    """False for a property or a method."""
    declared = inspect.getattr_static(kind, name, None)
    return isinstance(declared, _FIELD_TYPES) or not hasattr(type(declared), "__get__")


def _through_views(
    predicate: Callable[..., object], args: tuple[Any, ...], kwargs: dict[str, Any], held: dict[tuple[int, str], Any]
) -> object:
    def call(*stand_ins: object) -> object:
        views = list(args)
        for (position, name), stand_in in zip(held, stand_ins, strict=True):
            views[position] = _View(views[position], name, stand_in)
        return predicate(*views, **kwargs)

    return evaluate_sparing(call, list(held.values()), {})


class _View:
    """An object with one attribute replaced."""

    def __init__(self, holder: object, name: str, stand_in: object) -> None:
        self.parts = holder, name, stand_in

    def __getattribute__(self, asked: str) -> Any:
        holder, name, stand_in = object.__getattribute__(self, "parts")
        return stand_in if asked == name else getattr(holder, asked)
