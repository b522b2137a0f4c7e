"""Changing a comparison's outcome by finding one operand in the input, and putting another value in its place."""

import random
from collections.abc import Iterator
from itertools import islice
from typing import Any

from invar_python.search import Many, Recipe, Shape, replaced, walk
from invar_verify_hypothesis.probes import Comparison, Relation
from invar_verify_hypothesis.variation import Part

_TEXTS = (str, bytes)
_OPERANDS = (int, *_TEXTS)
_COLLECTIONS = (tuple, list, set, frozenset, dict)
_MAX_SIZE = 300
_MAX_NUMBER = 10**30


def substituted(recipe: Recipe, parts: list[Part], comparison: Comparison, rng: random.Random) -> Iterator[Recipe]:
    for old, new in _exchanges(comparison, rng):
        for path, shape, value in parts:
            yield from (replaced(recipe, path, changed) for changed in _with_exchange(shape, value, old, new))
    if _is_lookup(comparison) and not is_met(comparison):
        yield from _with_member(recipe, parts, comparison.left, len(comparison.right))


def _is_lookup(comparison: Comparison) -> bool:
    _, _, left, right, relation = comparison
    is_in_collection = relation is Relation.MEMBERSHIP and type(right) in _COLLECTIONS
    return is_in_collection and type(left) in _OPERANDS and len(right) <= _MAX_SIZE


def _with_member(recipe: Recipe, parts: list[Part], sought: Any, size: int) -> Iterator[Recipe]:
    """Adds what was sought to each collection that is as large as the one that lacked it."""
    for path, shape, items in parts:
        if isinstance(shape, Many) and len(items) == size:
            item = shape.element.simplest()
            places = (place for place, _, value in walk(shape.element, item) if type(value) is type(sought))
            yield from (replaced(recipe, path, (*items, replaced(item, at, sought))) for at in islice(places, 1))


def is_met(comparison: Comparison) -> bool | None:
    """Whether texts are equal, a text is a number, or one operand holds the other. None for other comparisons."""
    _, _, left, right, relation = comparison
    if _is_lookup(comparison):
        return any(type(member) is type(left) and member == left for member in right)
    if type(left) not in _TEXTS:
        return None
    if relation is Relation.NUMERAL:
        return bool(left.isdigit())
    if type(left) is not type(right):
        return None
    return bool(left in right if relation is Relation.MEMBERSHIP else left == right)


def _exchanges(comparison: Comparison, rng: random.Random) -> list[tuple[Any, Any]]:
    """Pairs of a value and what should stand in its place. Only built-in values are touched, so no user's code runs."""
    _, _, left, right, relation = comparison
    if type(left) not in _OPERANDS or is_met(comparison):
        return []
    if relation is Relation.NUMERAL:
        return [(left, str(rng.choice((0, 1, 7, 100))))] if type(left) is str else []
    if relation is Relation.ORDER:
        return [(left, right), (right, left)] if type(left) is type(right) and left != right else []
    if type(left) is type(right) and type(left) in _TEXTS:
        return [(right, right + left), (right, left + right), (left, right[-1:])]
    if _is_lookup(comparison):
        members = sorted(member for member in right if type(member) is type(left))
        if members:
            return [(left, rng.choice(members)), (rng.choice(members), left)]
    return []


def _with_exchange(shape: Shape, value: Recipe, old: Any, new: Any) -> Iterator[Recipe]:
    if type(old) is int:
        is_sized = type(value) in _TEXTS or isinstance(shape, Many)
        if is_sized and value and len(value) == old and 0 <= new <= _MAX_SIZE:
            yield from ((value * size)[:size] for size in (new, new + 1))
        if type(value) is bytes and old in range(256) and new in range(256):
            yield from _with_one_replaced(value, bytes([old]), bytes([new]))
        elif type(value) is str and max(abs(old), abs(new)) < _MAX_NUMBER:
            yield from _with_one_replaced(value, str(old), str(new))
    elif type(value) is type(old) and len(value) + len(new) <= _MAX_SIZE:
        if old:
            yield from _with_one_replaced(value, old, new)
        else:
            yield from (value + new, new + value, value[:-1] + new + value[-1:])


def _with_one_replaced(text: Any, old: Any, new: Any) -> Iterator[Any]:
    """Case is ignored, since the code may have changed it before comparing."""
    lowered, sought = text[:_MAX_SIZE].lower(), old.lower()
    places = [at for at in range(len(lowered)) if lowered.startswith(sought, at)] if sought in lowered else []
    return (text[:at] + new + text[at + len(old) :] for at in dict.fromkeys([*places[:4], *places[-1:]]))
