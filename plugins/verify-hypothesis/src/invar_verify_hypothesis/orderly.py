"""Inputs with the order that preconditions ask for, and that chance seldom gives.

Rows are equally long, numbers rise or are all different, and a parameter names a place or an item in another.
"""

import random
from typing import Any

from invar_python.search import Choice, Many, OneOf, Recipe, Record, Scalar, Shape
from invar_verify_hypothesis.boundaries import Boundaries
from invar_verify_hypothesis.variation import Variation

_SIZES = (1, 2, 2, 3, 3, 3, 4, 4, 5, 6, 8)
_MAX_PARTS = 120
_WORDS = ("a", "b", "c", "d", "e", "ab", "x1", "A")


def orderly(shape: Record, variation: Variation, boundaries: Boundaries, rng: random.Random) -> Recipe:
    return _Plan(variation, boundaries, rng).arguments(shape)


class _Plan:
    """The choices that hold throughout one input."""

    def __init__(self, variation: Variation, boundaries: Boundaries, rng: random.Random) -> None:
        self._variation = variation
        self._boundaries = boundaries
        self._rng = rng
        self._sizing = rng.choice(("all alike", "rows alike", "rows alike", "free"))
        self._numbering = rng.choice(("rising", "rising", "shuffled", "small", "free"))
        self._wording = rng.choice(("names", "tokens", "rows"))
        self._size = rng.choice(_SIZES)
        self._stride = rng.choice((1, 2, 3, 3, 10))
        self._least_step = rng.choice((0, 1, 1))
        self._number = rng.choice((-1, 0, 0))
        self._parts_left = rng.choice((_MAX_PARTS // 8, _MAX_PARTS // 3, _MAX_PARTS))
        self._sizes: dict[Shape, int] = {}
        self._orders: dict[tuple[str, ...], list[int]] = {}
        self._used: dict[type, list[Any]] = {}
        self._shuffled: list[int] = []
        variation.forget_ties()

    def arguments(self, shape: Record) -> Recipe:
        shapes = [field.shape for field in shape.fields]
        parts = {at: self._part(each) for at, each in enumerate(shapes) if not isinstance(each, Scalar)}
        is_led = bool(parts)
        for at, each in enumerate(shapes):
            if isinstance(each, Scalar):
                parts[at] = self._reference(each) if is_led else self._part(each)
                is_led |= each.kind is str
        return tuple(parts[at] for at in range(len(shapes)))

    def _reference(self, shape: Scalar) -> Recipe:
        rng = self._rng
        options = [self._part(shape), *rng.choices(self._used.get(shape.kind, [None]), k=2)]
        if shape.kind is int:
            options += [rng.randint(0, size) for size in rng.choices([*self._sizes.values(), 2], k=2)]
        return rng.choice([each for each in options if shape.fits(each)] or options[:1])

    def _part(self, shape: Shape) -> Recipe:
        self._parts_left -= 1
        if isinstance(shape, OneOf):
            index = self._variation.member_of(shape)
            if shape.tie is None:
                # The first member is a leaf, so trees grow while there is room and then stop.
                index = (index or self._variation.member_of(shape)) if self._parts_left > 0 else 0
            return (index, self._part(shape.members[index]))
        if isinstance(shape, Many):
            return tuple([self._part(shape.element) for _ in range(self._size_of(shape))])
        if isinstance(shape, Record) and not shape.hints:
            parts = {at: self._part(shape.fields[at].shape) for at in self._order(shape)}
            return tuple(parts[at] for at in range(len(parts)))
        if isinstance(shape, Choice | Record) or shape.kind is bytes:
            return self._variation.fresh(shape)
        value = self._text(shape) if shape.kind is str else shape.on_step(shape.kind(self._next_number(shape)))
        value = value if shape.fits(value) else self._variation.fresh(shape)
        self._used.setdefault(shape.kind, []).append(value)
        return value

    def _order(self, shape: Record) -> list[int]:
        """Numbers rise along it. In a search tree, the key comes between the branches."""
        names = tuple(field.name for field in shape.fields)
        if names not in self._orders:
            order = list(range(len(names)))
            self._orders[names] = order if self._rng.random() < 0.4 else self._rng.sample(order, len(order))
        return self._orders[names]

    def _size_of(self, shape: Many | Scalar) -> int:
        if shape not in self._sizes or self._sizing == "free":
            size = self._size if self._sizing == "all alike" else self._rng.choice(_SIZES)
            size = max(size if self._parts_left > 0 else min(size, 1), shape.min_size)
            self._sizes[shape] = size if shape.max_size is None else min(size, shape.max_size)
        is_overgrown = self._parts_left < -_MAX_PARTS
        return shape.min_size if is_overgrown else self._sizes[shape]

    def _next_number(self, shape: Scalar) -> Any:
        rng = self._rng
        if self._numbering == "rising":
            self._number += rng.randint(self._least_step, self._stride)
            return self._number
        if self._numbering == "shuffled":
            if not self._shuffled:
                start = max(self._number + 1, 0)
                self._shuffled = rng.sample(range(start, start + self._size), self._size)
                self._number = start + self._size - 1
            return self._shuffled.pop()
        return rng.randint(0, self._size) if self._numbering == "small" else self._variation.fresh(shape)

    def _text(self, shape: Scalar) -> str:
        rng = self._rng
        if str in self._used and self._wording == "names" and rng.random() < 0.4:
            return str(rng.choice(self._used[str]))
        if shape.patterns:
            is_row = self._wording == "rows"
            return str(self._variation.matches.for_shape(shape, self._size_of(shape) if is_row else None))
        if self._wording == "names":
            return rng.choice(_WORDS)
        if self._wording == "rows":
            letters = [each for each in self._boundaries.texts if len(each) == 1][:8] or ["a", "b", "c"]
            return "".join(rng.choices(letters, k=self._size_of(shape)))
        return rng.choice(("", "", " ")).join(self._token() for _ in range(rng.choice(_SIZES)))

    def _token(self) -> str:
        """Something that a parser in the code may know."""
        rng, known = self._rng, self._boundaries
        if known.patterns and rng.random() < 0.4:
            return str(self._variation.matches.of(rng.choice(known.patterns)))
        return rng.choice(rng.choice((known.tokens or _WORDS, known.tokens or _WORDS, _WORDS, ("0", "1", "2", "10"))))
