"""Recipes from values, and to and from text."""

import json
import pickle
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from inspect import Parameter
from typing import Any

from attrs import evolve

from invar_python.engine.inputs.captured import Captured, Invocation, Made
from invar_python.engine.inputs.shapes import (
    OMITTED,
    Builder,
    Choice,
    Field,
    Many,
    Misfit,
    OneOf,
    Recipe,
    Record,
    Scalar,
    Shape,
    builder_of,
    is_finite,
)

Constructions = Mapping[int, tuple[object, Mapping[str, Any]]]
"""Objects by id, with the arguments that their constructors were given."""

_COLLECTIONS = (list, tuple, set, frozenset, dict)

DOCTEST_TIE = object()
"""Ties the parameters that take their types from the same doctest."""


def recipe_of(shape: Shape, value: Any, made: Constructions | None = None) -> Recipe:
    """The recipe that builds `value`, or else something like it. Raises `Misfit`."""
    try:
        return _exact_recipe(shape, value)
    except Exception:  # comparing users' objects may raise anything
        return _similar_recipe(shape, value, made)


def is_exactly_of(shape: Shape, value: Any) -> bool:
    with suppress(Exception):
        return shape.fits(_exact_recipe(shape, value))
    return False


def _exact_recipe(shape: Shape, value: Any) -> Recipe:
    """Types are kept, and nothing is left out or made up."""
    kind = type(value)
    match shape:
        case Scalar() if shape.fits(value):
            return value
        case Choice():
            return _similar_recipe(shape, value, None)
        case OneOf():
            for index, member in enumerate(shape.members):
                with suppress(Exception):
                    return (index, _exact_recipe(member, value))
        case Many() if shape.container is kind and kind in _COLLECTIONS:
            items = value.items() if kind is dict else sorted(value, key=repr) if kind in (set, frozenset) else value
            return tuple(_exact_recipe(shape.element, item) for item in items)
        case Record(style="tuple") if kind is tuple:
            return tuple(_exact_recipe(field.shape, item) for field, item in zip(shape.fields, value, strict=True))
        case Record(style="dict") if kind is dict and list(value) == [field.name for field in shape.fields]:
            return tuple(_exact_recipe(field.shape, value[field.name]) for field in shape.fields)
        case Record() if kind is Made:
            return _made_recipe(shape, value, _exact_recipe)
        case Many() | Record() if builder_of(shape) or _is_standard(shape, kind):
            if repr(shape.build(recipe := _similar_recipe(shape, value, None))) == repr(value):
                return recipe
    raise Misfit


def _is_standard(shape: Shape, kind: type) -> bool:
    """Whether the shape is for this very type, and building it runs none of the project's code."""
    makes = isinstance(shape, Record) and isinstance(shape.factory, type) and issubclass(kind, shape.factory)
    return makes and kind.__module__.partition(".")[0] in sys.stdlib_module_names


def bound(parameters: Iterable[Parameter | Field], call: Invocation) -> dict[str, Any]:
    """The arguments that it gives, by name. Raises `TypeError`."""
    positional, named, arguments = list(call.positional), dict(call.named), dict[str, Any]()
    for parameter in parameters:
        if parameter.kind is Parameter.VAR_POSITIONAL:
            arguments[parameter.name], positional = tuple(positional), []
        elif parameter.kind is Parameter.VAR_KEYWORD:
            arguments[parameter.name], named = named, {}
        elif positional and parameter.kind is not Parameter.KEYWORD_ONLY:
            arguments[parameter.name] = positional.pop(0)
        elif parameter.name in named:
            arguments[parameter.name] = named.pop(parameter.name)
    if positional or named:
        raise TypeError("too many arguments")
    return arguments


def _made_recipe(shape: Record, value: Made, fitted: Callable[[Shape, Any], Recipe]) -> Recipe:
    def arguments(fields: tuple[Field, ...], call: Invocation) -> Recipe:
        given = bound(fields, call)
        return tuple(
            field.default
            if field.name not in given and field.default is not OMITTED
            else fitted(field.shape, given.get(field.name, OMITTED))
            for field in fields
        )

    def step(options: tuple[Any, ...], call: Invocation) -> Recipe:
        for index, option in enumerate(options):
            if option.factory.name == call.callee:
                with suppress(Misfit, TypeError):
                    return (index, arguments(option.fields, call))
        return None

    if shape.style == "history":
        start, steps = (field.shape for field in shape.fields)
        assert isinstance(steps, Many) and isinstance(steps.element, OneOf)
        recipes = tuple(step(steps.element.members, call) for call in value.steps)
        if None in recipes and fitted is _exact_recipe:
            raise Misfit
        return (fitted(start, evolve(value, steps=())), tuple(filter(None, recipes))[: steps.max_size])
    if shape.style != "call" or shape.factory != value.start.callee or (value.steps and fitted is _exact_recipe):
        raise Misfit
    return arguments(shape.fields, value.start)


def _similar_recipe(shape: Shape, value: Any, made: Constructions | None) -> Recipe:
    if type(value) is Made and isinstance(shape, Record):
        return _made_recipe(shape, value, recipe_of)
    if type(value) is Made and isinstance(shape, Many) and len(value.start.positional) == 1:
        return _items(shape, value.start.positional[0], made)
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
        return (first == second) is True or (
            not isinstance(first, Captured) and pickle.dumps(first) == pickle.dumps(second)
        )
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
    has_fitted = False
    for choice, members in enumerate(zip(*(field.shape.members for field in tied.values()), strict=True)):
        values = (arguments.get(field.name, OMITTED) for field in tied.values())
        pairs = list(zip(members, values, strict=True))
        is_exact = all(is_exactly_of(member, value) for member, value in pairs)
        fitted = [recipe_or_none(member, value, made) for member, value in pairs if is_exact or not has_fitted]
        if fitted and all(part is not None for part in fitted):
            has_fitted = True
            for index, part in zip(tied, fitted, strict=True):
                parts[index] = (choice, part)
        if is_exact:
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
