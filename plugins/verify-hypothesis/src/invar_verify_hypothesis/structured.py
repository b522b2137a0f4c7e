"""Inputs with the order that preconditions ask for, and that chance seldom gives.

Rows are equally long, numbers rise or are all different, and a parameter names places or items in another.
"""

import random
from collections.abc import Callable
from typing import Any

from invar_python.search import Choice, Many, OneOf, Recipe, Record, Scalar, Shape, Verdict
from invar_verify_hypothesis.boundaries import Boundaries
from invar_verify_hypothesis.variation import Variation

_SIZES = (1, 2, 2, 3, 3, 3, 4, 4, 5, 6, 8)
_MAX_PARTS = 120
_REFERENCES = 3
_WORDS = ("a", "b", "c", "d", "e", "ab", "x1", "A")


class StructuredInputs:
    """Returns to the plans that gave valid inputs, and most to those that gave large ones."""

    def __init__(self, shape: Record, variation: Variation, boundaries: Boundaries, rng: random.Random) -> None:
        self._shape = shape
        self._variation = variation
        self._boundaries = boundaries
        self._rng = rng
        self._plans: list[int] = []
        self._weights: list[int] = []
        self._has_refusals = False

    def try_one(self, attempt: Callable[[Recipe], Verdict]) -> None:
        rng = self._rng
        is_repeat = self._plans and self._has_refusals and rng.random() < 0.5
        seed = rng.choices(self._plans, self._weights)[0] if is_repeat else rng.getrandbits(32)
        plan = _Plan(seed, self._variation, self._boundaries, rng)
        recipe = plan.arguments(self._shape)
        if attempt(recipe) == Verdict.REFUSED:
            self._has_refusals = True
            return
        if not is_repeat:
            self._plans.append(seed)
            self._weights.append(len(repr(recipe)) ** 2)
        for _ in range(_REFERENCES if self._has_refusals else 0):
            if (other := plan.with_other_references(self._shape, recipe)) != recipe:
                attempt(other)


class _Plan:
    """The choices that hold throughout one input. The `seed` decides those, and `rng` the rest."""

    def __init__(self, seed: int, variation: Variation, boundaries: Boundaries, rng: random.Random) -> None:
        self._seed = seed
        self._variation = variation
        self._boundaries = boundaries
        self._rng = rng
        choose = random.Random(seed).choice
        self._sizing = choose(("all alike", "rows alike", "rows alike", "free"))
        self._numbering = choose(("rising", "rising", "rising", "shuffled", "small", "free"))
        self._wording = choose(("names", "tokens", "rows"))
        self._repeats = choose((0, 0, 0, 0, 0, 0.6, 1))
        self._steps = choose(((1,), (0, 1), (0, 1, 2), (1, 2), (1, 2, 3), (1, 2, 3), range(1, 11)))
        self._number = choose((-1, 0, 0))
        self._borrows = choose((False, False, True))
        self._size = rng.choice(_SIZES)
        self._parts_left = rng.choice((_MAX_PARTS // 8, _MAX_PARTS // 3, _MAX_PARTS))
        self._sizes: dict[Shape, int] = {}
        self._orders: dict[tuple[str, ...], list[int]] = {}
        self._used: dict[type, list[Any]] = {}
        self._lent: dict[type, list[Any]] = {}
        self._shuffled: list[int] = []
        self._referring: list[int] = []
        variation.forget_ties()

    def arguments(self, shape: Record) -> Recipe:
        shapes = [field.shape for field in shape.fields]
        parts = {}
        for at, parameter in enumerate(shapes):
            if not isinstance(parameter, Scalar):
                parts[at] = self._part(parameter)
                self._lent = {kind: list(values) for kind, values in self._used.items()} if self._borrows else {}
        is_led = bool(parts)
        for at, parameter in enumerate(shapes):
            if isinstance(parameter, Scalar):
                parts[at] = self._reference(parameter) if is_led else self._part(parameter)
                self._referring += [at] if is_led else []
                is_led |= parameter.kind is str
        return tuple(parts[at] for at in range(len(shapes)))

    def with_other_references(self, shape: Record, recipe: Recipe) -> Recipe:
        return tuple(
            self._reference(field.shape) if isinstance(field.shape, Scalar) and at in self._referring else recipe[at]
            for at, field in enumerate(shape.fields)
        )

    def _reference(self, shape: Scalar) -> Recipe:
        rng = self._rng
        options = [self._part(shape), *rng.choices(self._used.get(shape.kind, [None]), k=2)]
        if shape.kind is int:
            options += [rng.randint(0, size) for size in rng.choices([*self._sizes.values(), 2], k=2)]
        return rng.choice([option for option in options if shape.fits(option)] or options[:1])

    def _part(self, shape: Shape) -> Recipe:
        self._parts_left -= 1
        if isinstance(shape, OneOf):
            index = self._variation.member_of(shape)
            if shape.tie is None:
                # The first member is a leaf, so trees grow while there is room and then stop.
                index = (index or self._variation.member_of(shape)) if self._parts_left > 0 else 0
            return (index, self._part(shape.members[index]))
        if isinstance(shape, Many):
            items: list[Recipe] = []
            for index in range(self._size_of(shape)):
                is_repeat = items and not shape.places and self._rng.random() < self._repeats
                items.append(self._rng.choice(items) if is_repeat else self._part(shape.element_at(index)))
            return tuple(items)
        if isinstance(shape, Record) and not shape.hints:
            parts = {at: self._part(shape.fields[at].shape) for at in self._order(shape)}
            return tuple(parts[at] for at in range(len(parts)))
        if isinstance(shape, Choice | Record) or shape.kind is bytes:
            return self._variation.fresh(shape)
        if shape.kind in self._lent and not shape.patterns:
            value = self._rng.choice(self._lent[shape.kind])
        elif shape.kind is str:
            value = self._text(shape)
        else:
            value = shape.on_step(shape.kind(self._next_number(shape)))
        value = value if shape.fits(value) else self._variation.fresh(shape)
        self._used.setdefault(shape.kind, []).append(value)
        return value

    def _order(self, shape: Record) -> list[int]:
        """Numbers rise along it. In a search tree, the key comes between the branches."""
        names = tuple(field.name for field in shape.fields)
        if names not in self._orders:
            order = list(range(len(names)))
            chance = random.Random(self._seed + len(self._orders) + 1)
            self._orders[names] = order if chance.random() < 0.3 else chance.sample(order, len(order))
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
            self._number += rng.choice(self._steps)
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
            letters = [text for text in self._boundaries.texts if len(text) == 1][:8] or ["a", "b", "c"]
            return "".join(rng.choices(letters, k=self._size_of(shape)))
        return rng.choice(("", "", " ")).join(self._token() for _ in range(rng.choice(_SIZES)))

    def _token(self) -> str:
        """Something that a parser in the code may know."""
        rng, known = self._rng, self._boundaries
        if known.patterns and rng.random() < 0.4:
            return str(self._variation.matches.of(rng.choice(known.patterns)))
        return rng.choice(rng.choice((known.tokens or _WORDS, known.tokens or _WORDS, _WORDS, ("0", "1", "2", "10"))))
