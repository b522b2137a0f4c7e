"""Shapes say what values a parameter can take. A recipe is one such value, as plain nested tuples.

Searchers make recipes and never objects. So every object comes from its constructor, every input is new for each call,
and any input can be shrunk, stored and written out as source, whichever searcher found it.
"""

from __future__ import annotations

import copy
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cached_property
from inspect import Parameter
from typing import Any, ClassVar, Literal, TypeAlias

from attrs import frozen

Recipe: TypeAlias = Any
Path: TypeAlias = tuple[int, ...]
Demands: TypeAlias = tuple[Callable[[Any], object], ...]
"""Tests that a built value must pass, or else its recipe is discarded."""

OMITTED: Any = type("Omitted", (), {"__repr__": lambda _: "OMITTED"})()
"""The value of a parameter or key that is left out."""

BUILDING = object()
"""In the memo of a deep copy that is an argument, and not a part of another shape."""

MAX_INTEGER = 10**100
_MAX_STEPPED = 10**15
_SURROGATE = re.compile("[\ud800-\udfff]")


class Misfit(Exception):
    """The value is not one of the shape's."""


class Builder(ABC):
    """Makes a library's value from plain parts, as the `container` of a `Many` or the `factory` of a `Record`.

    Searchers vary and shrink the parts. Different parts may give the same value, and the solver never sees inside.
    """

    @property
    def constants(self) -> tuple[Any, ...]:
        """What other arguments may have to equal, such as the names of a frame's columns."""
        return ()

    @abstractmethod
    def __call__(self, *parts: Any) -> Any:
        """A new value. If it raises, the input is discarded."""

    @abstractmethod
    def source(self, renderer: Any, *parts: Any) -> str:
        """An expression for that value, in the names that `renderer.name` and `renderer.literal` give."""

    def parts_of(self, value: Any) -> tuple[Any, ...]:
        """The parts of a value from a doctest, so that the search can start there. It raises for any other value."""
        raise Misfit


@frozen(eq=False)
class Scalar:
    """An int, float, Decimal, str or bytes; its recipe is the value.

    `patterns`, `hints` and `step`, of which valid numbers are multiples, only advise a searcher.
    """

    has_ties: ClassVar[bool] = False

    kind: Any
    low: Any = None
    high: Any = None
    min_size: int = 0
    max_size: int | None = None
    allows_nan: bool = True
    allows_infinity: bool = True
    must_match: re.Pattern[Any] | None = None
    patterns: tuple[re.Pattern[Any], ...] = ()
    hints: tuple[Recipe, ...] = ()
    step: Any = None
    demands: Demands = ()

    def build(self, recipe: Recipe) -> Any:
        return _checked(recipe, self.demands)

    def on_step(self, number: Any) -> Recipe:
        """A multiple of `step` near the number."""
        if not self.step or not is_finite(number) or abs(number) > _MAX_STEPPED:
            return number
        below = number // self.step * self.step
        return below if self.low is None or below >= self.low else below + self.step

    def fits(self, recipe: Recipe) -> bool:
        if type(recipe) is not self.kind:
            return False
        if isinstance(recipe, str | bytes):
            if isinstance(recipe, str) and not recipe.isascii() and _SURROGATE.search(recipe):
                return False
            return _has_size(recipe, self) and (not self.must_match or bool(self.must_match.fullmatch(recipe)))
        if not is_finite(recipe):
            if recipe.is_nan() if isinstance(recipe, Decimal) else math.isnan(recipe):
                return self.allows_nan and self.low is None and self.high is None
            if not self.allows_infinity:
                return False
        elif self.kind is int and not -MAX_INTEGER <= recipe <= MAX_INTEGER:
            return False
        return (self.low is None or recipe >= self.low) and (self.high is None or recipe <= self.high)

    def simplest(self) -> Recipe:
        if self.kind in (str, bytes):
            return "a" * self.min_size if self.kind is str else b"a" * self.min_size
        if self.low is not None and self.low > 0:
            return self.low
        return self.high if self.high is not None and self.high < 0 else self.kind(0)


@frozen(eq=False)
class Choice:
    """One of a few values; its recipe is an index. It `is_complete` if the parameter can take no other.

    With a `gap`, the values only stand in for a type that cannot be generated, and the text says why not.
    """

    has_ties: ClassVar[bool] = False

    values: tuple[Any, ...]
    is_complete: bool = True
    gap: str = ""

    def build(self, recipe: Recipe) -> Any:
        value = self.values[recipe]
        return value if self.is_complete or value is OMITTED else copy.deepcopy(value, {BUILDING: None})  # type: ignore[dict-item]

    def fits(self, recipe: Recipe) -> bool:
        return type(recipe) is int and 0 <= recipe < len(self.values)

    def simplest(self) -> Recipe:
        return 0


@frozen(eq=False)
class OneOf:
    """A union; its recipe is (index of the member, that member's recipe).

    Within one input, unions with the same `tie` take the same member, as the uses of a type variable must.
    """

    members: tuple[Shape, ...]
    is_complete: bool = True
    tie: object = None

    @cached_property
    def has_ties(self) -> bool:
        return self.tie is not None or any(member.has_ties for member in self.members)

    def build(self, recipe: Recipe) -> Any:
        return self.members[recipe[0]].build(recipe[1])

    def fits(self, recipe: Recipe) -> bool:
        if type(recipe) is not tuple or len(recipe) != 2 or recipe[0] not in range(len(self.members)):
            return False
        return type(recipe[0]) is int and self.members[recipe[0]].fits(recipe[1])

    def simplest(self) -> Recipe:
        return (0, self.members[0].simplest())


@frozen(eq=False)
class Many:
    """A collection, made by `container(items)`; its recipe is the items' recipes. A mapping's items are pairs.

    `usual_size` keeps nested collections small, and `places` say what some positions should hold. Neither is a limit.
    """

    container: Callable[..., Any]
    element: Shape
    min_size: int = 0
    max_size: int | None = None
    usual_size: int = 8
    demands: Demands = ()
    places: tuple[tuple[int, Shape], ...] = ()

    def element_at(self, index: int) -> Shape:
        return dict(self.places).get(index, self.element) if self.places else self.element

    @property
    def has_ties(self) -> bool:
        return self.element.has_ties

    def build(self, recipe: Recipe) -> Any:
        items = [self.element.build(part) for part in recipe]
        return _checked(items if self.container is list else self.container(items), self.demands)

    def fits(self, recipe: Recipe) -> bool:
        return type(recipe) is tuple and _has_size(recipe, self) and all(map(self.element.fits, recipe))

    def simplest(self) -> Recipe:
        return (self.element.simplest(),) * self.min_size if self.min_size else ()


@frozen(eq=False)
class Field:
    """`default` is the recipe of the value that the field has when it is left out, if there is such a recipe."""

    name: str
    shape: Shape
    kind: Any = Parameter.POSITIONAL_OR_KEYWORD
    default: Recipe = OMITTED


@frozen(eq=False)
class Record:
    """Fixed fields; its recipe holds one recipe for each.

    The `style` makes them a call of `factory`, a tuple, a dict, the attributes of an "object", or the results of a
    "function", which picks one by its arguments. A "history" is an object and the "step"s, or method calls, made on
    it since. A record `is_transparent` when it is nothing but its fields, each of which can be read back unchanged.
    It `is_wrapper` when what it builds behaves as its first field, like a subclass of `str`. `title` names a
    typed dict, and `gap` says which of an object's states cannot be reached. `checks` are the functions that judge it
    as it is built.
    """

    fields: tuple[Field, ...]
    style: Literal["call", "tuple", "dict", "object", "function", "history", "step"] = "call"
    factory: Any = None
    is_transparent: bool = True
    hints: tuple[Recipe, ...] = ()
    demands: Demands = ()
    is_wrapper: bool = False
    title: str = ""
    gap: str = ""
    checks: tuple[Any, ...] = ()

    @cached_property
    def has_ties(self) -> bool:
        return any(field.shape.has_ties for field in self.fields)

    def build(self, recipe: Recipe) -> Any:
        values = self.values(recipe)
        if self.factory:
            positional, keywords = self.as_call(values)
            # `Template` refuses even an empty `**keywords`.
            made = self.factory(*positional, **keywords) if keywords else self.factory(*positional)
            return _checked(made, self.demands)
        if self.style == "function":
            return lambda *given, **_: self._result(recipe, given)
        if self.style == "object":
            return type("Stub", (), values)()
        return _checked(tuple(values.values()) if self.style == "tuple" else values, self.demands)

    def _result(self, recipe: Recipe, given: tuple[Any, ...]) -> Any:
        """New for each call, as it is in the function's source."""
        index = sum(repr(given).encode()) % len(recipe) if len(recipe) > 1 else 0
        return self.fields[index].shape.build(recipe[index])

    def values(self, recipe: Recipe) -> dict[str, Any]:
        built, has_gap = {}, False
        for field, part in zip(self.fields, recipe, strict=True):
            if (value := field.shape.build(part)) is OMITTED:
                has_gap = True
            elif has_gap and field.kind is Parameter.POSITIONAL_ONLY:
                raise ValueError("a positional-only argument cannot follow one that is left out")
            else:
                built[field.name] = value
        return built

    def as_call(self, values: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        positional: list[Any] = []
        keywords: dict[str, Any] = {}
        has_gap = False
        for field in self.fields:
            if field.name not in values:
                has_gap = True
            elif field.kind is Parameter.VAR_POSITIONAL:
                positional += [] if has_gap else values[field.name]
            elif field.kind is Parameter.VAR_KEYWORD:
                keywords.update(values[field.name])
            elif has_gap or field.kind is Parameter.KEYWORD_ONLY:
                keywords[field.name] = values[field.name]
            else:
                positional.append(values[field.name])
        return positional, keywords

    def fits(self, recipe: Recipe) -> bool:
        if type(recipe) is not tuple or len(recipe) != len(self.fields):
            return False
        if not all(field.shape.fits(part) for field, part in zip(self.fields, recipe, strict=True)):
            return False
        return not self.has_ties or _keeps_ties(self, recipe)

    def simplest(self) -> Recipe:
        return self.hints[0] if self.hints and self.fits(self.hints[0]) else tuple(map(simplest_of, self.fields))


Shape: TypeAlias = Scalar | Choice | OneOf | Many | Record


def builder_of(shape: Shape) -> Builder | None:
    maker = shape.container if isinstance(shape, Many) else shape.factory if isinstance(shape, Record) else None
    return maker if isinstance(maker, Builder) else None


def has_builder(shape: Shape) -> bool:
    return any(map(builder_of, shapes_in(shape)))


def simplest_of(field: Field) -> Recipe:
    return field.default if field.shape.fits(field.default) else field.shape.simplest()


def walk(shape: Shape, recipe: Recipe, path: Path = ()) -> Iterator[tuple[Path, Shape, Recipe]]:
    """Every part of a recipe, outermost first."""
    yield path, shape, recipe
    if isinstance(shape, Record):
        for index, field in enumerate(shape.fields):
            yield from walk(field.shape, recipe[index], (*path, index))
    elif isinstance(shape, Many):
        for index, item in enumerate(recipe):
            yield from walk(shape.element, item, (*path, index))
    elif isinstance(shape, OneOf):
        yield from walk(shape.members[recipe[0]], recipe[1], (*path, 1))


def shapes_in(shape: Shape) -> list[Shape]:
    """The shape and all that it is made of, each once."""
    found, waiting = {shape: None}, [shape]
    while waiting:
        match waiting.pop():
            case Record(fields=fields):
                parts = [field.shape for field in fields]
            case OneOf(members=members):
                parts = list(members)
            case Many(element=element):
                parts = [element]
            case _:
                parts = []
        waiting += [part for part in parts if part not in found]
        found.update(dict.fromkeys(parts))
    return list(found)


def replaced(recipe: Recipe, path: Path, part: Recipe) -> Recipe:
    if not path:
        return part
    index = path[0]
    return (*recipe[:index], replaced(recipe[index], path[1:], part), *recipe[index + 1 :])


def is_finite(value: Any) -> bool:
    if type(value) is float:
        return math.isfinite(value)
    return type(value) is not Decimal or value.is_finite()


def _checked(value: Any, demands: Demands) -> Any:
    for demand in demands:
        if not demand(value):
            raise ValueError("it is out of bounds")
    return value


def _keeps_ties(shape: Shape, recipe: Recipe) -> bool:
    taken: dict[object, int] = {}
    return all(
        taken.setdefault(found.tie, part[0]) == part[0]
        for _, found, part in walk(shape, recipe)
        if isinstance(found, OneOf) and found.tie is not None
    )


def _has_size(value: Any, shape: Scalar | Many) -> bool:
    return shape.min_size <= len(value) and (shape.max_size is None or len(value) <= shape.max_size)
