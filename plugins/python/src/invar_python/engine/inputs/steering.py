"""Limits that the user states outright, with `@strategy`."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from attrs import evolve

from invar_core import nearest
from invar_python.engine.inputs.limits import EACH, Limit, at_least, at_most, limited, resembling, scalar_with, sized
from invar_python.engine.inputs.scope import BadStrategy, Scope, plugin_shape
from invar_python.engine.inputs.shapes import Choice, Field, OneOf, Shape

_NO_LIMIT = (None, math.inf, -math.inf)


def _matching(pattern: Any) -> Limit:
    compiled = re.compile(pattern)
    return lambda shape: scalar_with(must_match=compiled)(resembling(compiled)(shape))


_KEYS: dict[str, Callable[[Any], Limit]] = {
    "min_value": at_least,
    "max_value": at_most,
    "min_size": sized,
    "max_size": lambda size: sized(0, size),
    "allow_nan": lambda allowed: scalar_with(allows_nan=allowed),
    "allow_infinity": lambda allowed: scalar_with(allows_infinity=allowed),
    "alphabet": lambda letters: _matching(f"[{re.escape(''.join(letters))}]*"),
    "regex": _matching,
    "pattern": _matching,
}


def strategies_of(*holders: Any) -> dict[str, Any]:
    """By parameter, what `@strategy` says on the given classes and functions. The last wins."""
    return {name: value for holder in holders for name, value in getattr(holder, "__invar_strategies__", {}).items()}


def strategy_shape(strategy: Any, scope: Scope) -> Shape | None:
    """For a `@strategy` value that needs no annotation: a list of values, or an object that an input type knows."""
    if isinstance(strategy, list | tuple | range) and strategy:
        return Choice(tuple(strategy[:10_000]), is_complete=False)
    return None if strategy is None or isinstance(strategy, Mapping) else plugin_shape("shape", strategy, scope)


def steered(field: Field, options: Any) -> Field:
    if not isinstance(options, Mapping):
        raise BadStrategy(f"`{field.name}` needs a dict of limits, a list of values, or a strategy that a plugin knows")
    return evolve(field, shape=_with_options(field.shape, options, field.name))


def _with_options(shape: Shape, options: Mapping[str, Any], name: str) -> Shape:
    for key, value in options.items():
        if key == "elements" and isinstance(value, Mapping):
            shape = limited(shape, (EACH,), lambda element: _with_options(element, options["elements"], name))
        elif key not in _KEYS:
            raise BadStrategy(
                f"`{name}` has the unknown key {key!r}. {nearest(str(key), [*_KEYS, 'elements'])}".strip()
            )
        else:
            try:
                limit = _KEYS[key](value)
                members = shape.members if isinstance(shape, OneOf) else (shape,)
                if all(limited(member, (), limit) is member for member in members) and value not in _NO_LIMIT:
                    raise TypeError("it does not apply to this type. Use `elements` for items, or list the values")
                shape = limited(shape, (), limit)
            except (TypeError, re.error) as error:
                raise BadStrategy(f"`{name}` has an unusable {key}: {error}") from None
    return shape
