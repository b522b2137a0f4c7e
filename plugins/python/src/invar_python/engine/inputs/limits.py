"""Tightening one shape. A limit that does not apply to a shape leaves it as it is."""

import datetime as dt
import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

from attrs import evolve, frozen

from invar_python.engine.inputs.recipes import recipe_or_none
from invar_python.engine.inputs.shapes import Choice, Many, OneOf, Record, Scalar, Shape, is_finite

Limit: TypeAlias = Callable[[Shape], Shape]
Route: TypeAlias = tuple[str, ...]
"""The way to a part of a shape: field names, tuple positions, `EACH` for a collection's items or a text's
letters, `SOME` for a slice, and `SPLIT` followed by a separator for a text's pieces."""

EACH = "*"
SOME = ":"
SPLIT = "split:"
_ANCHORS = re.compile(r"^(?:\^|\\A)|(?<!\\)(?:\$|\\Z)$")
_GROUP_NAME = re.compile(r"\(\?P<\w+>")
_MAX_SIZE = 10_000
_ORDERED = (dt.date, dt.datetime, dt.time, dt.timedelta, Fraction)


@frozen
class Advice:
    """A limit that shuts no value out, and so may follow from a guess."""

    apply: Limit

    def __call__(self, shape: Shape) -> Shape:
        return self.apply(shape)


def constrained(shape: Shape, **constraints: Any) -> Shape:
    """Most of the new shape's values meet the constraints, and all pass the `test`. `_CONSTRAINTS` has their names.

    One that is None, or does not apply to the shape, changes nothing.
    """
    for name, value in constraints.items():
        if value is not None:
            with suppress(re.error, TypeError):  # a library's patterns may not be Python's
                shape = limited(shape, (), _CONSTRAINTS[name](value))
    return shape


def limited(shape: Shape, route: Route, limit: Limit) -> Shape:
    if isinstance(shape, OneOf):
        return evolve(shape, members=tuple(limited(member, route, limit) for member in shape.members))
    if isinstance(shape, Record) and shape.is_wrapper:
        return _in_field(shape, shape.fields[0].name, route, limit)
    if not route:
        return limit(shape)
    step, rest = route[0], route[1:]
    is_advice = isinstance(limit, Advice)
    if step == SOME:
        return limited(shape, rest, limit) if is_advice else shape
    if isinstance(shape, Scalar):
        return _in_text(shape, step, rest, limit) if shape.kind is str else shape
    if isinstance(shape, Many) and (step in (EACH, "values()", "items()") or is_advice):
        is_mapping = isinstance(shape.container, type) and issubclass(shape.container, dict)
        if step.isdecimal() and not is_mapping:
            place = (int(step), limited(shape.element_at(int(step)), rest, limit))
            return evolve(shape, places=(*shape.places, place))
        inside = {EACH: ("0",), "items()": ()}.get(step, ("1",)) if is_mapping else ()
        places = tuple((index, limited(place, rest, limit)) for index, place in shape.places)
        return evolve(shape, element=limited(shape.element, (*inside, *rest), limit), places=places)
    if isinstance(shape, Record) and is_advice and shape.style == "history":
        return _in_field(shape, shape.fields[0].name, route, limit)
    if isinstance(shape, Record) and is_advice and step == EACH and len(shape.fields) == 1:
        return _in_field(shape, shape.fields[0].name, route, limit)
    if isinstance(shape, Record) and (shape.is_transparent or is_advice):
        return _in_field(shape, step.lstrip("_") if is_advice else step, rest, limit)
    return shape


def _in_field(shape: Record, name: str, route: Route, limit: Limit) -> Record:
    fields = (
        evolve(field, shape=limited(field.shape, route, limit)) if field.name == name else field
        for field in shape.fields
    )
    return evolve(shape, fields=tuple(fields))


def _in_text(shape: Scalar, step: str, route: Route, limit: Limit) -> Scalar:
    """What each letter or piece must look like tells what the whole looks like."""
    if step != EACH and not step.startswith(SPLIT):
        return shape
    piece = limited(Scalar(str), route, limit)
    patterns = [_any_of(piece.values)] if isinstance(piece, Choice) else getattr(piece, "patterns", ())
    for pattern in patterns:
        one = _GROUP_NAME.sub("(?:", _ANCHORS.sub("", pattern.pattern))
        separator = re.escape(step.removeprefix(SPLIT))
        # A test of one letter, such as `isdigit`, comes as a run of them already.
        letters = one if one.endswith(("]+", "]*")) else f"(?:{one})*"
        with suppress(re.error):
            whole = re.compile(letters if step == EACH else f"(?:{one})(?:{separator}(?:{one}))*", pattern.flags)
            shape = evolve(shape, patterns=(*shape.patterns, whole))
    return shape


def _any_of(texts: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, texts)))


def at_least(bound: Any, *, strictly: bool = False) -> Limit:
    return _bounded(bound, strictly, +1)


def at_most(bound: Any, *, strictly: bool = False) -> Limit:
    return _bounded(bound, strictly, -1)


def _bounded(bound: Any, strictly: bool, inward: int) -> Limit:
    is_number = type(bound) in (int, float, Decimal) and is_finite(bound) and abs(bound) < 2**1000

    def limit(shape: Shape) -> Shape:
        if isinstance(shape, Record) and shape.factory in _ORDERED:
            return _bounded_record(shape, bound, strictly, inward)
        if not (isinstance(shape, Scalar) and shape.kind in (int, float, Decimal) and is_number):
            return shape
        edge: Any = (math.ceil if inward > 0 else math.floor)(bound) if shape.kind is int else shape.kind(bound)
        if strictly and edge == bound and shape.kind is not Decimal:
            edge = edge + inward if shape.kind is int else math.nextafter(edge, inward * math.inf)
        if inward > 0:
            return evolve(shape, low=edge if shape.low is None else max(edge, shape.low))
        return evolve(shape, high=edge if shape.high is None else min(edge, shape.high))

    return limit


def _bounded_record(shape: Record, bound: Any, strictly: bool, inward: int) -> Shape:
    if (edge := recipe_or_none(shape, bound)) is None or type(bound) is not shape.factory:
        return shape

    def is_within(value: Any) -> bool:
        return bool((value > bound if inward > 0 else value < bound) or (not strictly and value == bound))

    bounded = evolve(shape, hints=(edge, *shape.hints), demands=(*shape.demands, is_within))
    if isinstance(bound, dt.date) and not getattr(bound, "tzinfo", None):
        return limited(bounded, ("year",), _bounded(bound.year, False, inward))
    return bounded


def sized(least: int = 0, most: int | None = None) -> Limit:
    def limit(shape: Shape) -> Shape:
        if not (isinstance(shape, Many) or (isinstance(shape, Scalar) and shape.kind in (str, bytes))):
            return shape
        ceilings = [size for size in (most, shape.max_size) if size is not None]
        return evolve(shape, min_size=max(min(least, _MAX_SIZE), shape.min_size), max_size=min(ceilings, default=None))

    return limit


def among(values: Iterable[Any]) -> Limit:
    def limit(shape: Shape) -> Shape:
        ordered = sorted(values, key=repr)
        is_exact = isinstance(shape, Scalar) and shape.kind in (int, str, bytes)
        if ordered and is_exact and isinstance(shape, Scalar) and all(type(value) is shape.kind for value in ordered):
            return Choice(tuple(ordered))
        return shape

    return limit


def demanding(test: Callable[[Any], object]) -> Limit:
    """`None` is spared, since the constraints on an optional value are about the other values."""

    def limit(shape: Shape) -> Shape:
        if not isinstance(shape, Choice):
            return shape if isinstance(shape, OneOf) else evolve(shape, demands=(*shape.demands, test))
        kept = []
        for value in shape.values:
            with suppress(Exception):
                kept += [value] if value is None or test(value) else []
        # A choice cannot be empty, so there a number that never passes stands in.
        return evolve(shape, values=tuple(kept)) if kept else Scalar(int, demands=(lambda _: False,))

    return limit


def in_steps(step: Any) -> Limit:
    def limit(shape: Shape) -> Shape:
        if not (isinstance(shape, Scalar) and shape.kind in (int, float, Decimal) and step > 0):
            return shape
        return evolve(shape, step=Decimal(str(step)) if shape.kind is Decimal else shape.kind(step))

    return Advice(limit)


def scalar_with(**changes: Any) -> Limit:
    return lambda shape: evolve(shape, **changes) if isinstance(shape, Scalar) else shape


def as_pattern(value: Any) -> re.Pattern[Any] | None:
    """A compiled pattern of `re`, or one of the `regex` package that `re` can follow."""
    if type(value).__name__ == "Pattern" and type(value).__module__.lstrip("_").partition(".")[0] == "regex":
        with suppress(re.error, TypeError):
            return re.compile(_GROUP_NAME.sub("(", value.pattern), value.flags & (re.I | re.M | re.S | re.X))
    return value if isinstance(value, re.Pattern) else None


def resembling(pattern: re.Pattern[Any]) -> Limit:
    def limit(shape: Shape) -> Shape:
        if isinstance(shape, Scalar) and shape.kind is type(pattern.pattern) and pattern not in shape.patterns:
            return evolve(shape, patterns=(*shape.patterns, pattern))
        return shape

    return Advice(limit)


def made_of(values: Iterable[Any]) -> Limit:
    """For one letter or word, which is among the values."""
    return resembling(_any_of(sorted(value for value in values if isinstance(value, str))))


_CONSTRAINTS: dict[str, Callable[[Any], Limit]] = {
    "ge": at_least,
    "le": at_most,
    "gt": lambda bound: at_least(bound, strictly=True),
    "lt": lambda bound: at_most(bound, strictly=True),
    "min_length": sized,
    "max_length": lambda size: sized(0, size),
    "multiple_of": in_steps,
    "decimal_places": lambda places: in_steps(Decimal(1).scaleb(-places)),
    "allow_nan": lambda allowed: scalar_with(allows_nan=allowed),
    "allow_inf_nan": lambda allowed: scalar_with(allows_nan=allowed, allows_infinity=allowed),
    "pattern": lambda pattern: resembling(re.compile(pattern)),
    "among": among,
    "test": demanding,
}
