"""Lets tools read the contracts of a function, and the invariants of a class."""

from collections.abc import Callable
from functools import cached_property
from types import MethodType
from typing import Any, NamedTuple

from invar_runtime._classes import is_public
from invar_runtime._clause import Clause
from invar_runtime._laws import LAWS, Law
from invar_runtime._layer import layer_of
from invar_runtime._visits import invariants_of

__all__ = ["Clause", "Contracts", "Law", "contracts_of", "invariants_of", "is_public", "laws_of"]

# Ends the walk on a `__wrapped__` cycle, or on a proxy that invents every attribute.
_MAX_WRAPPERS = 200


class Contracts(NamedTuple):
    """All that is declared on a function, with the clauses in checking order."""

    function: Callable[..., Any]
    preconditions: tuple[Clause, ...]
    postconditions: tuple[Clause, ...]
    raises: tuple[type[BaseException], ...]
    problems: tuple[str, ...]


def contracts_of(obj: object) -> Contracts | None:
    """The contracts of a function, method or property getter, through any other decorators."""
    layers = []
    function: Any = obj
    for _ in range(_MAX_WRAPPERS):
        if layer := layer_of(function):
            layers.append(layer)
        inner = _inside(function)
        if inner is None:
            break
        function = inner
    if not layers:
        return None
    return Contracts(
        function,
        tuple(clause for layer in layers for clause in layer.preconditions),
        # A result passes through the innermost wrapper first.
        tuple(clause for layer in reversed(layers) for clause in layer.postconditions),
        tuple(dict.fromkeys(declared for layer in layers for declared in layer.raises)),
        tuple(problem for layer in layers for problem in layer.problems),
    )


def laws_of(obj: object) -> tuple[Law, ...]:
    """The laws of a function, method or property getter, through any other decorators."""
    laws: list[Law] = []
    for _ in range(_MAX_WRAPPERS):
        declared = getattr(obj, LAWS, ())
        # `functools.wraps` copies those of the function below.
        laws += [law for law in declared if law not in laws] if isinstance(declared, tuple) else []
        if (obj := _inside(obj)) is None:
            break
    return tuple(laws)


def _inside(obj: object) -> object:
    if isinstance(obj, staticmethod | classmethod | MethodType):
        return obj.__func__
    if isinstance(obj, property):
        return obj.fget
    if isinstance(obj, cached_property):
        return obj.func
    return getattr(obj, "__wrapped__", None)
