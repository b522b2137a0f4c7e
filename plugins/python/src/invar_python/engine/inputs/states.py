"""Reading an object's state without running any of its code."""

import ast
import inspect
from collections import OrderedDict, deque
from collections.abc import Callable
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import cache
from itertools import count
from types import CodeType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from invar_core import digest
from invar_python.confinement.ownership import is_project_class
from invar_python.engine.inputs.function_source import definition_in_source

MAX_PARTS = 5000
MAX_DEPTH = 40

_SCALARS = (str, bytes, int, float, complex, Decimal)
_PRINTED = {*_SCALARS, bool, type(None), bytearray, date, time, timedelta, range}
_BASES = (*_SCALARS, OrderedDict, dict, list, tuple, set, frozenset, deque)

is_own_class: Callable[[type], bool] = cache(is_project_class)


class TooLarge(Exception):
    """The value has more than `MAX_PARTS` parts, or is nested more than `MAX_DEPTH` deep."""


def built_in_base(cls: type) -> Any:
    return next((base for base in _BASES if issubclass(cls, base)), object)


def built_in_content(value: Any) -> Any:
    """What an instance of a subclass of `dict` or `str`, say, holds as one of those. None for other objects."""
    base = built_in_base(type(value))
    if base is object:
        return None
    if base in _SCALARS:
        return Decimal(value) if base is Decimal else base(*base.__getnewargs__(value))
    if base.__len__(value) > MAX_PARTS:
        raise TooLarge
    return base(base.items(value) if issubclass(base, dict) else base.__iter__(value))


def stored_attributes(value: Any) -> dict[str, Any]:
    cls: Any = type(value)
    found = {}
    with suppress(AttributeError):
        found.update(object.__getattribute__(value, "__dict__"))
    for name, slot in _slots(cls):
        with suppress(AttributeError):
            found[name] = slot.__get__(value)
    return found


@cache
def _slots(cls: type) -> list[tuple[str, MemberDescriptorType]]:
    members = (item for base in cls.__mro__ if "__slots__" in vars(base) for item in vars(base).items())
    return [(name, member) for name, member in members if type(member) is MemberDescriptorType]


def state_of(value: Any) -> dict[str, int]:
    """A hash of each attribute, and under "" of its built-in content. Equal states hash alike within one process."""
    parts, seen = count(), {id(value): 0}

    def hashed(part: Any, depth: int) -> int:
        kind = type(part)
        if next(parts) > MAX_PARTS or depth > MAX_DEPTH:
            raise TooLarge
        if kind in _PRINTED:
            return hash((kind, part if kind in (str, bytes) else hex(part) if kind is int else repr(part)))
        if issubclass(kind, type | ModuleType | FunctionType | Enum):
            return id(part)
        if kind is not tuple:
            if id(part) in seen:
                return seen[id(part)]
            seen[id(part)] = len(seen)
        content = built_in_content(part)
        items = [item for pair in content.items() for item in pair] if isinstance(content, dict) else content
        if type(content) in _SCALARS:
            items = [content]
        attributes = stored_attributes(part).values() if is_own_class(kind) else ()
        return hash((kind, *(hashed(item, depth + 1) for item in (*(items or ()), *attributes))))

    whole = {"": built_in_content(value), **stored_attributes(value)}
    return {name: hashed(part, 0) for name, part in whole.items()}


@cache
def layout_of(cls: type, attributes: tuple[str, ...]) -> str:
    """It differs between two versions of a class if a copy of these attributes may mean something else to them."""
    members = [member for base in filter(is_project_class, cls.__mro__) for member in vars(base).values()]
    unwrapped = (getattr(member, "fget", member) for member in members)
    functions = [inspect.unwrap(member) for member in unwrapped if type(member) is FunctionType]
    codes = [function.__code__ for function in functions if type(function) is FunctionType]
    for code in codes:
        codes += [inner for inner in code.co_consts if type(inner) is CodeType]
    mentioned = {name for code in codes for name in code.co_names}
    constructors = [function for function in functions if function.__name__ in ("__init__", "__new__")]
    definitions = filter(None, map(definition_in_source, constructors))
    return digest(repr([sorted(mentioned & set(attributes)), *map(ast.dump, definitions)]))
