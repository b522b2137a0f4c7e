"""Recipes from values, and to and from text."""

import json
import pickle
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from typing import Any

from invar_python.engine.inputs.shapes import (
    OMITTED,
    Builder,
    Choice,
    Many,
    Misfit,
    OneOf,
    Recipe,
    Record,
    Scalar,
    Shape,
    is_finite,
)

Constructions = Mapping[int, tuple[object, Mapping[str, Any]]]
"""Objects by id, with the arguments that their constructors were given."""

DOCTEST_TIE = object()
"""Ties the parameters that take their types from the same doctest."""


def recipe_of(shape: Shape, value: Any, made: Constructions | None = None) -> Recipe:
    """The recipe that builds something like `value`. Raises `Misfit`."""
    if isinstance(shape, Scalar):
        is_widened = type(value) is int and shape.kind in (float, Decimal) and abs(value) < 2**1000
        if is_widened or (isinstance(value, shape.kind) and not isinstance(value, bool | Enum)):
            return shape.kind(value)
    elif isinstance(shape, Choice):
        for index, candidate in enumerate(shape.values):
            if candidate is value or (type(candidate) is type(value) and _is_equal(candidate, value)):
                return index
    elif isinstance(shape, OneOf):
        # A base class would also take its subclasses' instances.
        exact_first = sorted(
            enumerate(shape.members), key=lambda indexed: getattr(indexed[1], "factory", 0) is not type(value)
        )
        for index, member in exact_first:
            if (recipe := recipe_or_none(member, value, made)) is not None:
                return (index, recipe)
    elif isinstance(shape, Many):
        return _items(shape, value, made)
    else:
        return _fields(shape, value, made)
    raise Misfit


def _is_equal(first: Any, second: Any) -> bool:
    """A copy of an array, or of an object with no `__eq__`, is told by its state."""
    with suppress(Exception):
        return (first == second) is True or pickle.dumps(first) == pickle.dumps(second)
    return False


def recipe_or_none(shape: Shape, value: Any, made: Constructions | None = None) -> Recipe | None:
    try:
        return recipe_of(shape, value, made)
    except Exception:  # comparing or reading users' objects may raise anything
        return None


def recipe_of_arguments(shape: Record, arguments: Mapping[str, Any], made: Constructions | None = None) -> Recipe:
    """An argument that does not fit gives way to the simplest, so that the others still serve as a starting point."""
    parts = [recipe_or_none(field.shape, arguments.get(field.name, OMITTED), made) for field in shape.fields]
    tied: dict[int, Any] = {
        index: field for index, field in enumerate(shape.fields) if getattr(field.shape, "tie", None) is DOCTEST_TIE
    }
    for choice, members in enumerate(zip(*(field.shape.members for field in tied.values()), strict=True)):
        values = (arguments.get(field.name, OMITTED) for field in tied.values())
        fitted = [recipe_or_none(member, value, made) for member, value in zip(members, values, strict=True)]
        if all(part is not None for part in fitted):
            for index, part in zip(tied, fitted, strict=True):
                parts[index] = (choice, part)
            break
    return tuple(
        part if part is not None else field.shape.simplest() if field.default is OMITTED else field.default
        for field, part in zip(shape.fields, parts, strict=True)
    )


def _items(shape: Many, value: Any, made: Constructions | None) -> Recipe:
    if isinstance(shape.container, Builder):
        [value] = shape.container.parts_of(value)
    is_mapping = isinstance(shape.container, type) and issubclass(shape.container, Mapping)
    if isinstance(value, str | bytes) or isinstance(value, Mapping) != is_mapping or not hasattr(value, "__len__"):
        raise Misfit
    items = value.items() if is_mapping else sorted(value, key=repr) if isinstance(value, set | frozenset) else value
    return tuple(recipe_of(shape.element, item, made) for item in items)


def _fields(shape: Record, value: Any, made: Constructions | None) -> Recipe:
    if isinstance(shape.factory, Builder):
        parts = zip(shape.fields, shape.factory.parts_of(value), strict=True)
        return tuple(recipe_of(field.shape, part, made) for field, part in parts)
    if shape.is_wrapper:
        return (recipe_of(shape.fields[0].shape, value, made),)
    if shape.style == "history":
        return (recipe_of(shape.fields[0].shape, value, made), ())
    if shape.style == "tuple" and isinstance(value, tuple | list) and len(value) == len(shape.fields):
        return tuple(recipe_of(field.shape, item, made) for field, item in zip(shape.fields, value, strict=True))
    if shape.style == "dict" and isinstance(value, dict):
        return tuple(recipe_of(field.shape, value.get(field.name, OMITTED), made) for field in shape.fields)
    if shape.style != "call" or not isinstance(value, shape.factory):
        raise Misfit
    if made and id(value) in made and not shape.is_transparent:
        return recipe_of_arguments(shape, made[id(value)][1], made)
    views = {"__str__": str(value)} if shape.fields and shape.fields[0].name == "__str__" else {}
    for field in shape.fields:
        views.setdefault(field.name, getattr(value, field.name, getattr(value, f"_{field.name}", value)))
    return recipe_of_arguments(shape, {name: view for name, view in views.items() if view is not value}, made)


def _tagged(value: Any) -> dict[str, str]:
    return {"bytes": value.hex()} if isinstance(value, bytes) else {"decimal": str(value)}


encode = json.JSONEncoder(default=_tagged, check_circular=False, separators=(",", ":")).encode


def decode(text: str) -> Recipe:
    """The inverse of `encode`. The text may be old, so check that the recipe still fits."""

    def restored(data: Any) -> Recipe:
        if isinstance(data, dict):
            return bytes.fromhex(data["bytes"]) if "bytes" in data else Decimal(data["decimal"])
        return tuple(map(restored, data)) if isinstance(data, list) else data

    return restored(json.loads(text))


def is_ordinary(recipe: Recipe) -> bool:
    """Whether it holds neither NaN nor an infinity."""
    return all(map(is_ordinary, recipe)) if type(recipe) is tuple else is_finite(recipe)


def magnitude(recipe: Recipe) -> float:
    """The largest number or length in a recipe."""
    if isinstance(recipe, tuple):
        return max([len(recipe), *map(magnitude, recipe)])
    if isinstance(recipe, str | bytes):
        return len(recipe)
    return float(abs(recipe)) if is_finite(recipe) else 0.0
