"""Tightening one shape. A limit that does not apply to a shape leaves it as it is."""

import datetime as dt
import math
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

from attrs import evolve

from invar_python.inputs.recipes import recipe_or_none
from invar_python.inputs.shapes import Choice, Many, OneOf, Record, Scalar, Shape, is_finite

Limit: TypeAlias = Callable[[Shape], Shape]
Route: TypeAlias = tuple[str, ...]
"""The way to a part of a shape: field names, tuple positions, and `EACH` for a collection's items."""

EACH = "*"
_MAX_SIZE = 10_000
_ORDERED = (dt.date, dt.datetime, dt.time, dt.timedelta, Fraction)


def limited(shape: Shape, route: Route, limit: Limit) -> Shape:
    if isinstance(shape, OneOf):
        return evolve(shape, members=tuple(limited(member, route, limit) for member in shape.members))
    if not route:
        return limit(shape)
    step, rest = route[0], route[1:]
    if isinstance(shape, Many) and step in (EACH, "values()", "items()"):
        is_mapping = isinstance(shape.container, type) and issubclass(shape.container, dict)
        inside = {EACH: ("0",), "values()": ("1",), "items()": ()}[step] if is_mapping else ()
        return evolve(shape, element=limited(shape.element, (*inside, *rest), limit))
    if isinstance(shape, Record) and shape.is_transparent:
        fields = (
            evolve(each, shape=limited(each.shape, rest, limit)) if each.name == step else each for each in shape.fields
        )
        return evolve(shape, fields=tuple(fields))
    return shape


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
        ceilings = [each for each in (most, shape.max_size) if each is not None]
        return evolve(shape, min_size=max(min(least, _MAX_SIZE), shape.min_size), max_size=min(ceilings, default=None))

    return limit


def among(values: Iterable[Any]) -> Limit:
    def limit(shape: Shape) -> Shape:
        ordered = sorted(values, key=repr)
        is_exact = isinstance(shape, Scalar) and shape.kind in (int, str, bytes)
        if ordered and is_exact and isinstance(shape, Scalar) and all(type(each) is shape.kind for each in ordered):
            return Choice(tuple(ordered))
        return shape

    return limit


def scalar_with(**changes: Any) -> Limit:
    return lambda shape: evolve(shape, **changes) if isinstance(shape, Scalar) else shape


def resembling(pattern: re.Pattern[Any]) -> Limit:
    def limit(shape: Shape) -> Shape:
        if isinstance(shape, Scalar) and shape.kind is type(pattern.pattern):
            return evolve(shape, patterns=(*shape.patterns, pattern))
        return shape

    return limit
