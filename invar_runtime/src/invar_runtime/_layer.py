"""Fuses adjacent contract decorators into one layer with one wrapper."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

from invar_runtime._binding import Form
from invar_runtime._clause import Clause, name_of
from invar_runtime._errors import ContractDefinitionError
from invar_runtime._signatures import signature_of
from invar_runtime._wrapper import build_wrapper

# These live on the type of an `lru_cache` wrapper, where `update_wrapper` does not look.
_CACHE_METHODS = ("cache_info", "cache_clear")


class Layer(NamedTuple):
    """What one wrapper checks around the callable that it wraps."""

    wrapped: Callable[..., Any]
    signature: inspect.Signature
    preconditions: tuple[Clause, ...] = ()
    postconditions: tuple[Clause, ...] = ()
    raises: tuple[type[BaseException], ...] = ()
    problems: tuple[str, ...] = ()


def layer_of(obj: object) -> Layer | None:
    """The layer of one of our own wrappers; None for anything else."""
    if not isinstance(obj, FunctionType):
        return None
    # Each wrapper has globals of its own and, unlike `__dict__`, no decorator copies them.
    layer: Layer | None = obj.__globals__.get("<layer>")
    return layer


def add_clauses(
    function: Callable[..., Any],
    form: Form,
    predicates: tuple[Callable[..., object], ...],
    message: str,
    exceptions: tuple[type[BaseException], ...],
) -> Callable[..., Any]:
    """A new wrapper that checks these clauses before those that `function` already has."""
    if isinstance(function, type) or not callable(function):
        raise ContractDefinitionError(
            f"contracts go on functions and methods, not on {type(function).__name__!r} objects; "
            "write the decorator with parentheses; for a class put it on __init__ or __post_init__, or use @invariant"
        )
    name = name_of(function)
    layer = layer_of(function) or Layer(function, signature_of(function))
    clauses = tuple(Clause(form, predicate, message, name, layer.signature) for predicate in predicates)
    valid = tuple(exception for exception in exceptions if _is_exception_class(exception))
    problems = [clause.problem for clause in clauses if clause.problem] + [
        f"@raises of {name} takes exception classes, not {exception!r}"
        for exception in exceptions
        if exception not in valid
    ]
    if message and not isinstance(message, str):
        problems.append(f"the message of a contract of {name} has to be a string, not {message!r}")
    layer = layer._replace(
        preconditions=(clauses if form == "pre" else ()) + layer.preconditions,
        postconditions=(() if form == "pre" else clauses) + layer.postconditions,
        raises=valid + layer.raises,
        problems=(*problems, *layer.problems),
    )

    wrapper = build_wrapper(layer)
    wrapper.__globals__["<layer>"] = layer
    functools.update_wrapper(wrapper, function)
    vars(wrapper)["__wrapped__"] = layer.wrapped
    for method in _CACHE_METHODS:
        if hasattr(function, method):
            setattr(wrapper, method, getattr(function, method))
    return wrapper


def _is_exception_class(obj: object) -> bool:
    return isinstance(obj, type) and issubclass(obj, BaseException)
