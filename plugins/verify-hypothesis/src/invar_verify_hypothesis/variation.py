"""Small changes to a valid input. They stay valid far more often than new inputs do when a precondition is narrow."""

import random
import re
import string
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

from invar_python.search import Choice, Many, OneOf, Path, Recipe, Record, Scalar, Shape, replaced, walk
from invar_verify_hypothesis.boundaries import LETTERS, Boundaries
from invar_verify_hypothesis.matches import Matches

Part = tuple[Path, Shape, Recipe]

_DIGITS = re.compile("[0-9]+")
_CLASSES = ("0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
_MAX_PARTS = 30
_MAX_LENGTH = 6000
_MAX_INTEGER = 2**70


def _is_dated(shape: Shape) -> bool:
    return isinstance(shape, Record) and shape.factory in (date, datetime)


class Variation:
    def __init__(self, shape: Record, boundaries: Boundaries, rng: random.Random) -> None:
        self._shape = shape
        self._boundaries = boundaries
        self._rng = rng
        self._ties: dict[object, int] = {}
        self.matches = Matches(boundaries.words, rng)

    def member_of(self, shape: OneOf) -> int:
        index = self._rng.randrange(len(shape.members))
        if isinstance(member := shape.members[index], Choice) and len(member.values) == 1:
            index = self._rng.randrange(len(shape.members))  # a lone value, such as `None`, needs fewer tries
        return index if shape.tie is None else self._ties.setdefault(shape.tie, index) % len(shape.members)

    def forget_ties(self) -> None:
        """Lets the next input give its type variables other types."""
        self._ties.clear()

    def fresh(self, shape: Shape) -> Recipe:
        rng = self._rng
        if isinstance(shape, Choice):
            return rng.randrange(len(shape.values))
        if isinstance(shape, OneOf):
            index = self.member_of(shape)
            return (index, self.fresh(shape.members[index]))
        if isinstance(shape, Record):
            is_hint = shape.hints and rng.random() < 0.3
            return rng.choice(shape.hints) if is_hint else tuple(self.fresh(field.shape) for field in shape.fields)
        if isinstance(shape, Many):
            size = shape.min_size + min(rng.randint(0, shape.usual_size), rng.randint(0, shape.usual_size))
            return tuple(self.fresh(shape.element_at(index)) for index in range(size))[: shape.max_size]
        if shape.patterns and rng.random() < 0.9:
            return self.matches.for_shape(shape)
        if (limits := [limit for limit in (shape.low, shape.high) if limit is not None]) and rng.random() < 0.2:
            return shape.on_step(rng.choice(limits))
        roll = rng.random()
        if roll < 0.2 and shape.kind is str and shape.fits(token := rng.choice(self._boundaries.tokens or "ab")):
            return token
        if roll < 0.4:
            return rng.choice(self._boundaries.of(shape))
        if shape.kind in (str, bytes):
            text = self._random_text(shape)
            return text if shape.fits(text) else rng.choice(self._boundaries.of(shape))
        if roll < 0.47 and (near_round := self._boundaries.near_round(shape)):
            return rng.choice(near_round)
        return shape.on_step(self._number_in_range(shape))

    def _random_text(self, shape: Scalar) -> str | bytes:
        """Of a few pieces, so that they repeat and meet."""
        rng, known = self._rng, self._boundaries
        size = shape.min_size + rng.choice((1, 1, 2, 3, 4, 6, 9))
        if shape.kind is bytes and rng.random() < 0.5:
            return rng.randbytes(size)
        sources = (known.tokens or LETTERS, known.suspect_letters or LETTERS, LETTERS, string.printable, "ab ")
        pieces = [rng.choice(rng.choice(sources)) for _ in range(rng.randint(2, 4))]
        text = "".join(rng.choices(pieces, k=size))[: shape.max_size]
        return text if shape.kind is str else text.encode(errors="replace")

    def with_duplicates(self, shape: Shape) -> Recipe:
        """An input made of very few different values, so that keys, references and duplicates meet."""
        rng = self._rng
        if isinstance(shape, OneOf):
            index = self.member_of(shape)
            return (index, self.with_duplicates(shape.members[index]))
        if isinstance(shape, Record) and not shape.hints:
            return tuple(self.with_duplicates(field.shape) for field in shape.fields)
        if isinstance(shape, Many):
            size = shape.min_size + rng.randint(0, min(shape.usual_size, 3))
            return tuple(self.with_duplicates(shape.element_at(index)) for index in range(size))[: shape.max_size]
        if isinstance(shape, Scalar) and shape.kind is not bytes and not shape.patterns:
            words = self._boundaries.texts[:4] if rng.random() < 0.7 else ()
            value = rng.choice(words or "ab") if shape.kind is str else shape.simplest() + rng.randrange(3)
            if shape.fits(value):
                return value
        return self.fresh(shape)

    def vary(self, recipe: Recipe) -> Recipe:
        if self._shape.has_ties:
            self._ties = {
                union.tie: part[0] for _, union, part in walk(self._shape, recipe) if isinstance(union, OneOf)
            }
        for _ in range(self._rng.choice((1, 1, 1, 2, 3))):
            by_parameter = [
                list(islice(walk(field.shape, recipe[index], (index,)), _MAX_PARTS))
                for index, field in enumerate(self._shape.fields)
            ]
            # Chosen by parameter first, or a long list would get all the attention.
            with suppress(ArithmeticError, IndexError, TypeError, ValueError):
                part = self._rng.choice(self._rng.choice(by_parameter))
                changed = self._changed(recipe, part, [piece for parts in by_parameter for piece in parts])
                pairs = zip(self._shape.fields, changed, recipe, strict=True)
                recipe = changed if all(new is old or field.shape.fits(new) for field, new, old in pairs) else recipe
        return recipe

    def _changed(self, recipe: Recipe, part: Part, parts: list[Part]) -> Recipe:
        rng, (path, shape, value) = self._rng, part
        roll = rng.random()
        if roll < 0.15 and (alike := [other for at, _, other in parts if at != path and shape.fits(other)]):
            return replaced(recipe, path, rng.choice(alike))
        if _is_dated(shape) and roll < 0.8:
            return self._with_dates_moved(recipe, part, parts)
        if roll < 0.35 or isinstance(shape, Choice | OneOf | Record):
            return replaced(recipe, path, self.with_duplicates(shape) if rng.random() < 0.3 else self.fresh(shape))
        if isinstance(shape, Many):
            return replaced(recipe, path, self._collection(shape, value, parts))
        if shape.kind in (str, bytes):
            text = self._text(shape, value if shape.kind is str else value.decode("latin-1"), parts)[:_MAX_LENGTH]
            return replaced(recipe, path, text if shape.kind is str else text.encode("latin-1", "replace"))
        peers = [
            peer for peer in parts if peer[0] != path and isinstance(peer[1], Scalar) and peer[1].kind is shape.kind
        ]
        if peers and roll < 0.5:
            # Both move, which keeps a sum or a difference that the precondition may fix.
            other_path, _, other = rng.choice(peers)
            step = self._step(shape, value)
            return replaced(replaced(recipe, path, value + step), other_path, other + rng.choice((step, -step)))
        number = shape.on_step(shape.kind(self._number(shape, value, [peer[2] for peer in peers], parts)))
        return replaced(recipe, path, number) if shape.kind is not int or abs(number) < _MAX_INTEGER else recipe

    def _with_dates_moved(self, recipe: Recipe, part: Part, parts: list[Part]) -> Recipe:
        """One date goes near another, or all go near a turn of the calendar and keep their distances."""
        rng, shape = self._rng, part[1]
        dated = [other for other in parts if _is_dated(other[1])]
        is_alone = rng.random() < 0.5
        assert isinstance(shape, Record)
        anchor = rng.choice(dated)[2] if is_alone else rng.choice(shape.hints)
        shift = date(*anchor[:3]) - date(*part[2][:3]) + timedelta(rng.choice((0, 1, -1, rng.randint(-40, 40))))
        for path, _, value in [part] if is_alone else dated:
            day = date(*value[:3]) + shift
            recipe = replaced(recipe, path, (day.year, day.month, day.day, *value[3:]))
        return recipe

    def _number_in_range(self, shape: Scalar) -> Any:
        rng = self._rng
        reach = 10 ** rng.choice((1, 1, 2, 2, 3, 4, 6))
        start = int(shape.simplest())
        low = max(start - reach, int(shape.low)) if shape.low is not None else start - rng.choice((reach, 0))
        high = min(start + reach, int(shape.high)) if shape.high is not None else start + reach
        if shape.low is not None and shape.high is not None and rng.random() < 0.5:
            low, high = int(shape.low), int(shape.high)
        places = 0 if shape.kind is int else rng.choice((0, 1, 2, 2, 3))
        number = rng.randint(low * 10**places, max(low, high) * 10**places)
        return number if shape.kind is int else shape.kind(Decimal(number).scaleb(-places))

    def _step(self, shape: Scalar, value: Any) -> Any:
        rng = self._rng
        size = rng.choice(
            (1, 1, rng.randint(2, 10), rng.randint(1, 100), rng.randint(1, 2 + int(min(abs(value), 10**9))))
        )
        step = shape.kind(size * rng.choice((1, -1)))
        return step if shape.kind is int else step / rng.choice((1, 1, 10, 100))

    def _number(self, shape: Scalar, value: Any, peers: list[Any], parts: list[Part]) -> Any:
        rng = self._rng
        constant = shape.kind(rng.choice(self._boundaries.numbers or [10]))
        other = rng.choice(peers or [value])
        nudge = rng.choice((0, 0, 1, -1))
        options: tuple[Callable[[], Any], ...] = (
            lambda: value + self._step(shape, value),
            lambda: value + self._step(shape, value),
            lambda: rng.choice((value * 2, value // 2, -value, value * 10)),
            lambda: other * rng.randint(1, 4) + nudge,
            lambda: rng.choice((other + constant, other - constant, constant - other, other * constant)) + nudge,
            lambda: other // constant + nudge,
            lambda: value // constant * constant + nudge,
            lambda: constant * rng.randint(1, 12) + nudge,
            lambda: constant - sum(peers),
            lambda: sum(peers) + nudge,
            lambda: self._some_length(parts) + nudge,
        )
        return rng.choice(options)()

    def _some_length(self, parts: list[Part]) -> int:
        sized = [value for _, shape, value in parts if isinstance(shape, Many) or isinstance(value, str | bytes)]
        return len(self._rng.choice(sized or [""]))

    def _some_size(self, shape: Scalar | Many, parts: list[Part]) -> int:
        rng = self._rng
        numbers = [value for _, of, value in parts if isinstance(of, Scalar) and of.kind is int and 0 <= value <= 200]
        if numbers and (isinstance(shape, Scalar) or shape.usual_size >= 8) and rng.random() < 0.5:
            return max(int(rng.choice(numbers)) + rng.choice((0, 1, -1)), 0)
        sizes = [size for size in self._boundaries.sizes(shape) if size <= max(200, shape.min_size)]
        return rng.choice([*sizes, min(self._some_length(parts), 20)])

    def _collection(self, shape: Many, items: tuple[Recipe, ...], parts: list[Part]) -> Recipe:
        rng = self._rng
        at = rng.randint(0, len(items))

        def resized() -> Recipe:
            size = self._some_size(shape, parts)
            return (*items, *(self.fresh(shape.element) for _ in range(size - len(items))))[:size]

        options: tuple[Callable[[], Recipe], ...] = (
            lambda: (*items[:at], self.fresh(shape.element), *items[at:]),
            lambda: (*items[:at], *items[at - 1 : at], *items[at:]),
            lambda: items[:at] + items[at + 1 :],
            lambda: tuple(sorted(items)),
            lambda: tuple(sorted(set(items))),
            lambda: items[::-1],
            lambda: tuple(rng.sample(items, len(items))),
            lambda: items[at - 1 : at] * len(items),
            lambda: (*items, *(item + 1 for item in items[-1:])),
            # The same total in one more share.
            lambda: (sum(items) / (len(items) + 1),) * (len(items) + 1),
            resized,
        )
        return rng.choice(options)()

    def _text_of_the_code(self) -> str:
        """A match of one of the code's patterns, or one of its words, perhaps with a separator."""
        rng, known = self._rng, self._boundaries
        if known.patterns and rng.random() < 0.6:
            word = self.matches.of(rng.choice(known.patterns))
        else:
            word = rng.choice(known.texts or string.printable)
        separator = rng.choice(("", " ", "\n", rng.choice(known.tokens or ",")))
        return str(rng.choice((separator + word, word + separator)))

    def _text(self, shape: Scalar, text: str, parts: list[Part]) -> str:
        rng = self._rng
        at = rng.choice((0, len(text), rng.randint(0, len(text)), rng.randint(0, len(text))))
        others = [value for _, _, value in parts if isinstance(value, str)]
        sources = (self._boundaries.texts, self._boundaries.texts, self._boundaries.suspect_letters, (), others)
        word = rng.choice(rng.choice(sources) or LETTERS)

        def same_class(letter: str) -> str:
            letters = next((group for group in _CLASSES if letter in group), letter)
            return rng.choice((letters[0], letters[-1], rng.choice(letters)))

        def other_digits(match: re.Match[str]) -> str:
            width = len(match[0])
            constant = abs(rng.choice(self._boundaries.integers or [0]) + rng.choice((0, 1, -1)))
            choices = (match[0], "9" * width, "0" * width, str(constant), str(constant).zfill(width))
            return rng.choice((*choices, str(rng.randrange(10**width)).zfill(width)))

        options: tuple[Callable[[], str], ...] = (
            lambda: text[:at] + word + text[at:],
            lambda: text[:at] + word + text[at:],
            lambda: text[:at] + word + text[at + len(word) :],
            lambda: text[:at] + text[at + 1 :],
            lambda: rng.choice((text[:at], text[at:])),
            lambda: text[:at] + text[max(at - 1, 0) : at] + text[at:],
            lambda: "".join(same_class(letter) if rng.random() < 0.3 else letter for letter in text),
            lambda: _DIGITS.sub(other_digits, text),
            lambda: text[:at] + self._text_of_the_code() + text[at:],
            lambda: rng.choice((text.upper(), text.lower(), text + text, text[::-1])),
            lambda: ((text or "a") * 200)[: self._some_size(shape, parts)],
        )
        if shape.patterns and shape.kind is str and rng.random() < 0.5:
            options = (
                lambda: "".join(rng.sample(text, len(text))),
                lambda: text[:at] + self.matches.for_shape(shape, len(text))[at:],
                lambda: text[:at] + rng.choice(text) + text[at + 1 :],
                lambda: self.matches.for_shape(shape, len(text)),
                lambda: _DIGITS.sub(lambda run: rng.choice((run[0], str(rng.randint(0, 12)))), text),
            )
        return rng.choice(options)()
