"""Making a failing input as simple as it can be while it still fails.

The search is greedy. It walks the recipe from the outside in, and proposes simpler versions of each part: an earlier
member of a union, a shorter list, a rounder number. The first proposal that still fails becomes the recipe, and the
walk starts again, until none fails. No recipe is tried twice, and the number of attempts is limited.

A precondition often ties parts together, so that changing one alone makes the input invalid. Hence a change is also
proposed for all parts that look alike at once: equal values, lists of equal length, and unions with the same tie.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial, reduce
from itertools import product
from operator import getitem
from typing import Any

from invar_python.engine.inputs.shapes import (
    Choice,
    Many,
    OneOf,
    Path,
    Recipe,
    Record,
    Scalar,
    Shape,
    is_finite,
    replaced,
    simplest_of,
    walk,
)

MAX_ATTEMPTS = 3000
_MODULUS = 60


def shrunk(
    shape: Shape, recipe: Recipe, still_fails: Callable[[Recipe], bool], may_go_on: Callable[[], bool]
) -> Recipe:
    tried = {repr(recipe)}
    while True:
        for candidate in _candidates(shape, recipe):
            if (key := repr(candidate)) in tried or not shape.fits(candidate):
                continue
            if len(tried) > MAX_ATTEMPTS or not may_go_on():
                return recipe
            tried.add(key)
            if still_fails(candidate):
                recipe = candidate
                break
        else:
            return recipe


def _candidates(shape: Shape, recipe: Recipe) -> Iterator[Recipe]:
    parts = list(walk(shape, recipe))
    alike: dict[object, list[Path]] = defaultdict(list)
    for path, part_shape, part in parts:
        alike[_likeness(part_shape, part)].append(path)
    for path, part_shape, part in parts:
        likeness = _likeness(part_shape, part)
        group = alike[likeness] if likeness is not None and alike[likeness][0] == path else []
        if isinstance(part_shape, OneOf):
            # A tree gives way to one of its branches.
            below = ((other, value) for other, inner, value in parts if isinstance(inner, OneOf) and other != path)
            yield from (replaced(recipe, path, value) for other, value in below if other[: len(path)] == path)
            if part[0]:
                yield _all_changed(recipe, group or [path], _as_first_member)
        for simpler in _simpler(part_shape, part):
            yield replaced(recipe, path, simpler)
            if len(group) > 1 and isinstance(part_shape, Scalar):
                yield _all_changed(recipe, group, partial(_swapped_for, simpler))
        if len(group) > 1 and isinstance(part_shape, Many):
            peers = [other for other in group if len(other) == len(path) and other != path]
            for paths, kept in product(([path, *peers], group), _shorter(tuple(range(len(part))))):
                yield _all_changed(recipe, paths, partial(_items_at, kept))


def _likeness(shape: Shape, recipe: Recipe) -> object:
    """The same for parts that may have to change together, and None for any other."""
    if isinstance(shape, OneOf):
        return shape.tie
    return repr(recipe) if isinstance(shape, Scalar) else len(recipe) if isinstance(shape, Many) else None


def _all_changed(recipe: Recipe, paths: list[Path], change: Callable[[Recipe], Recipe]) -> Recipe:
    for path in sorted(paths, reverse=True):  # inner parts first, while the paths to them still hold
        recipe = replaced(recipe, path, change(reduce(getitem, path, recipe)))
    return recipe


def _as_first_member(recipe: Recipe) -> Recipe:
    return (0, recipe[1])


def _swapped_for(new: Recipe, _: Recipe) -> Recipe:
    return new


def _items_at(indexes: tuple[int, ...], items: Recipe) -> Recipe:
    return tuple(items[index] for index in indexes)


def _simpler(shape: Shape, recipe: Recipe) -> Iterator[Recipe]:
    if isinstance(shape, Choice):
        yield from range(recipe)
    elif isinstance(shape, OneOf):
        yield from ((index, shape.members[index].simplest()) for index in range(recipe[0]))
    elif isinstance(shape, Many):
        yield from _shorter(recipe)
        yield from _narrower(shape, recipe)
    elif isinstance(shape, Record):
        yield shape.simplest()
        yield from (replaced(recipe, (index,), simplest_of(field)) for index, field in enumerate(shape.fields))
    elif isinstance(recipe, str | bytes):
        yield from _shorter(recipe)
        yield from _plainer(recipe)
    elif shape.kind is int:
        yield from _towards(shape.simplest(), recipe)
    else:
        yield from _rounder(shape, recipe)


def _shorter(items: Any) -> Iterator[Any]:
    size = len(items)
    while size:
        yield from (items[:start] + items[start + size :] for start in reversed(range(0, len(items), size)))
        size //= 2


def _narrower(shape: Many, rows: Recipe) -> Iterator[Recipe]:
    """Rows that must stay equally long can only lose a column together."""
    has_rows = len(rows) > 1 and (isinstance(shape.element, Many) or isinstance(rows[0], str | bytes))
    if has_rows and len(set(map(len, rows))) == 1:
        for column in reversed(range(len(rows[0]))):
            yield tuple(row[:column] + row[column + 1 :] for row in rows)


def _plainer(text: Any) -> Iterator[Any]:
    plain = ["a", "0", "1", "A", " "] if isinstance(text, str) else [b"a", b"0", b"\x00"]
    yield plain[0] * len(text)
    for index in range(len(text)):
        current = text[index : index + 1]
        for letter in plain[: plain.index(current)] if current in plain else plain:
            yield text[:index] + letter + text[index + 1 :]


def _towards(target: int, value: int) -> Iterator[int]:
    """Small values first: where a call is slow, those cost the least to try."""
    sign, distance = (1 if value > target else -1), abs(value - target)
    if distance:
        yield target
    if value < 0:
        yield -value
    yield from (target + sign * 2**power for power in range(max(distance - 1, 0).bit_length()))
    # A precondition may ask for an odd number, say, which no power of two is.
    alike = (2**power // _MODULUS * _MODULUS + distance % _MODULUS for power in range(5, distance.bit_length()))
    yield from (target + sign * other for other in alike if other < distance)
    yield from (value - sign * (distance >> shift) for shift in range(2, distance.bit_length()))
    if distance > 1:
        yield value - sign


def _rounder(shape: Scalar, value: Any) -> Iterator[Any]:
    options = [shape.kind(text) for text in ("0", "1", "-1", "0.5", "-0.5", "0.1")]
    if not is_finite(value):
        yield from options
        return
    options.append(abs(value))
    if abs(value) < 1e15:
        options += [shape.kind(whole) for whole in _towards(0, math.trunc(value))]
        options += [shape.kind(whole) for whole in (math.floor(value), math.ceil(value))]
        options += [round(value, places) for places in range(1, 7)]
    exponent = Decimal(str(value)).adjusted()
    sign = "-" if value < 0 else ""
    options += [shape.kind(f"{sign}1e{power}") for power in (*_towards(0, exponent), exponent, exponent + 1)]
    options += [shape.kind(f"{value:.{digits}e}") for digits in range(4)]
    yield from (option for option in options if is_finite(option) and _plainness(option) < _plainness(value))


def _plainness(value: Any) -> tuple[int, float, bool]:
    number = Decimal(str(value)).normalize()
    is_whole = number == number.to_integral_value() and number.adjusted() < 15
    return (
        0 if is_whole else len(number.as_tuple().digits),
        abs(number.adjusted()) * 10 + float(abs(number).scaleb(-number.adjusted())) if number else 0,
        value < 0,
    )
