"""The values at which bugs gather: a shape's limits, the code's own constants, and each type's awkward cases."""

import calendar
import math
import random
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from itertools import islice, pairwise
from typing import Any

from invar_python.search import Choice, Many, OneOf, Recipe, Record, Scalar, Shape, recipe_or_none
from invar_verify_hypothesis.clock_changes import near_clock_changes
from invar_verify_hypothesis.matches import Matches

_INTEGERS = (
    *(0, 1, -1, 2, 3, 10, 100, -2, 7, 255, 256, 1000, -100, 65_536, 10**6),
    # Past these, machine words overflow and floats round.
    *(2**31, 2**53 + 1, 10**18 - 1, 2**63, -(2**63)),
)
_FRACTIONS = (
    *("0", "1", "-1", "0.5", "0.1", "2.5", "100", "0.005", "1.005", "0.999", "0.3", "-0.5", "-0", "1e-20", "-1e-20"),
    *("1e9", "1e16", "inf", "-inf", "nan"),
)
_EXTREMES = {
    float: ("5e-324", "-5e-324", "1e308", "-1e308"),
    # Past the 28 digits of the default precision, and forms that `str` writes with an exponent or keeps zeros in.
    Decimal: ("1e26", "1e28", "-1e28", "9" * 29, "0." + "3" * 30, "1e-30", "1e2", "1e-7", "0.00", "1.10"),
}
LETTERS = (
    # Blank and separating characters.
    *"a 0A-_.,/:\n\t@+%\\'\"9z\x00\u00a0\u2028",
    # Characters that change length with their case, count as digits, or combine.
    *"ßİéΣǅﬁ²٣½中\u0301\U0001f600\u0131ς\u212a",
    # Full width, no width, and the rarer ends of a line.
    *"\uff21\uff11\u3000\u200b\ufeff\r\x0b\x1c\x85",
    # Syntax, in patterns, templates, markup and URLs.
    *"()[{}*?$&<=#;",
)
# The letters that trip up code which makes these calls.
_SUSPECT_LETTERS = (
    ({"lower", "upper", "casefold", "title", "capitalize", "swapcase", "IGNORECASE"}, "İßǅﬁΣ\u0131\u212a"),
    ({"isdigit", "isnumeric", "isdecimal", "isalnum"}, "²٣½"),
    ({"east_asian_width", "normalize", "combining", "ljust", "rjust", "center"}, "中\uff21\u0301\u200bﬁ"),
    ({"encode", "ord", "isalpha"}, "é中\U0001f600"),
    ({"splitlines", "split", "strip", "isspace"}, "\n\r\x0b\u2028\u00a0"),
)
_TEXTS = ("", *LETTERS, "  ", "a b", " a", "a ", "a\n", "aa", "Ab", "1", "-1", "00", "1.5", "1e3", "..", "a,b", "\r\n")
# Text that a parser accepts, by the name of the parser.
_FORMATS = {
    "fromisoformat": ("2024-02-29", "2023-12-31", "2023-12-31T23:59:59", "2024-01-01T00:00:00+05:30", "23:59"),
    "loads": ("{}", "[]", "null", '{"a": 1}', '[1, "a"]', '{"a": {"b": [null]}}', '"a"'),
    "ZoneInfo": ("UTC", "Europe/Berlin", "America/New_York", "Asia/Kolkata"),
    "UUID": ("12345678-1234-4234-8234-123456789abc",),
    **dict.fromkeys(("ip_address", "IPv4Address"), ("10.0.0.1", "255.255.255.255", "::1")),
    **dict.fromkeys(("ip_network", "IPv4Network"), ("10.0.0.0/24", "10.0.0.1/32")),
    **dict.fromkeys(("urlparse", "urlsplit"), ("https://example.com", "http://a:b@example.com:80/a/?b=1&b=2#c")),
}
_MAX_LENGTH = 5000
_SMALL_RANGE = 128
_LEAST_UNIT = 60
_LEAST_CARRYING_UNIT = 12
_MATCHES = 12
# What `\d`, `\w` and `\s` also match.
_BEYOND_ASCII = (("[0-9]", "٣"), ("[a-z]", "é"), (" ", "\u00a0"))
_CARRY = Decimal("0.9999999999")
_MONTH_ENDS = (
    *((2024, month, calendar.monthrange(2024, month)[1]) for month in range(1, 13)),
    *((2023, 1, 29), (2024, 1, 30), (2024, 3, 1), (2023, 3, 1), (2100, 1, 31), (2096, 2, 29), (1969, 12, 31)),
)
_MAX_TOKEN = 12


def _is_number(value: object) -> bool:
    return type(value) in (int, float, Decimal)


def _unintended(match: str) -> Iterator[str]:
    """Texts that a pattern may let through by mistake: `$` allows a last newline, and `re.match` any ending."""
    yield from (match + "\n", match + "x", match + " 1", "x" + match)
    yield from (re.sub(letters, foreign, match) for letters, foreign in _BEYOND_ASCII)


class Boundaries:
    def __init__(self, constants: Any) -> None:
        self._values: list[Any] = constants.values
        numbers = [value for value in self._values if _is_number(value)]
        self.numbers = [
            number for number in numbers if math.isfinite(min(number, 1e308) if type(number) is int else number)
        ][:60]
        self.integers = [int(number) for number in self.numbers if number == int(number) and abs(number) < 10**40]
        self.texts = [value for value in self._values if type(value) is str and value][:60]
        self.tokens = [text for text in self.texts if len(text) <= _MAX_TOKEN]
        self.words = [
            *self.tokens,
            *(str(number + step) for number in self.integers if number > 1 for step in (0, 1, -1)),
        ]
        self.patterns = [pattern for pattern in constants.patterns if isinstance(pattern.pattern, str)]
        self.suspect_letters = "".join(letters for calls, letters in _SUSPECT_LETTERS if calls & constants.names)
        self._matches = Matches(self.words, random.Random(0))
        self._parsable = [text for name, texts in _FORMATS.items() if name in constants.names for text in texts]
        for layout in self.texts if "strptime" in constants.names else ():
            with suppress(ValueError):
                self._parsable.append(datetime(2024, 2, 29, 23, 59, 59, tzinfo=UTC).strftime(layout))
        self._reads_timestamps = not constants.names.isdisjoint(("fromtimestamp", "utcfromtimestamp", "gmtime"))
        self._known: dict[Shape, list[Recipe]] = {}
        self._near_round: dict[Shape, list[Recipe]] = {}
        self._sizes: dict[Shape, list[int]] = {}

    def of(self, shape: Shape) -> list[Recipe]:
        """Never empty, with the likeliest first."""
        if shape not in self._known:
            fitting = {repr(recipe): recipe for recipe in self._candidates(shape) if shape.fits(recipe)}
            self._known[shape] = list(fitting.values()) or [shape.simplest()]
        return self._known[shape]

    def near_round(self, shape: Shape) -> list[Recipe]:
        """Numbers so near a round one that rounding, a logarithm or a float's precision takes them for it."""
        if not isinstance(shape, Scalar) or shape.kind in (str, bytes):
            return []
        if shape not in self._near_round:
            if shape.kind is int:
                near = [int(number) + step for number in self._round_numbers for step in (-1, 1)]
            else:
                near = [shape.kind(number * _CARRY) for number in self._round_numbers]
            signed = map(shape.on_step, (*near, *(-number for number in near[:12])))
            self._near_round[shape] = list(filter(shape.fits, dict.fromkeys(signed)))
        return self._near_round[shape]

    @cached_property
    def _round_numbers(self) -> list[Decimal]:
        units = [Decimal(str(number)) for number in self.numbers if _LEAST_CARRYING_UNIT <= number < 10**18][:6]
        largest = min(max((abs(number) for number in self.numbers if type(number) is int), default=0), 10**100)
        return [
            *(Decimal(10) ** power for power in (3, 0, 1, 2, 6)),
            *(unit**power for power in (1, 2, 3) for unit in units),
            *(Decimal(10) ** power for power in (9, 12, 15, 16, 4, 5, -1, -2, -3, -4, 18, 21, 24, 27, 30, 33)),
            *(Decimal(10) ** power for power in range(36, len(str(largest)), 3)),
            *(Decimal(2) ** power for power in (10, 20, 30, 16, 24, 29, 31, 32, 40, 49, 53, 60, 63, 64)),
        ]

    def sizes(self, shape: Scalar | Many) -> list[int]:
        if shape not in self._sizes:
            self._sizes[shape] = self._new_sizes(shape)
        return self._sizes[shape]

    def _new_sizes(self, shape: Scalar | Many) -> list[int]:
        near = [number + step for number in self.integers if 1 < number < _MAX_LENGTH for step in (0, 1, -1)]
        ends = [shape.min_size, shape.min_size + 1, *([shape.max_size, shape.max_size - 1] if shape.max_size else [])]
        most = min(
            _MAX_LENGTH if shape.max_size is None else shape.max_size, max(self._room(shape), shape.min_size + 1)
        )
        return [size for size in dict.fromkeys([*ends, 2, 3, *near, 33]) if shape.min_size <= size <= most] or [0]

    def _room(self, shape: Scalar | Many) -> int:
        if isinstance(shape, Scalar):
            return _MAX_LENGTH
        is_flat = isinstance(shape.element, Scalar | Choice)
        return 1100 if is_flat and shape.usual_size >= 8 else 12 if shape.usual_size >= 8 else shape.usual_size

    def _candidates(self, shape: Shape) -> Iterator[Recipe]:
        if isinstance(shape, Choice):
            yield from range(len(shape.values))
        elif isinstance(shape, OneOf):
            lists = [self.of(member) for member in shape.members]
            for rank in range(max(map(len, lists))):
                yield from ((index, recipes[rank]) for index, recipes in enumerate(lists) if rank < len(recipes))
        elif isinstance(shape, Many):
            yield from self._collections(shape)
        elif isinstance(shape, Record):
            yield from self._records(shape)
        else:
            yield from shape.hints
            if shape.patterns:
                matches = sorted((self._matches.for_shape(shape) for _ in range(_MATCHES)), key=len)
                yield from matches
                yield from _unintended(matches[_MATCHES // 2]) if shape.kind is str else ()
            yield from self._texts(shape) if shape.kind in (str, bytes) else map(shape.on_step, self._numbers(shape))

    def _collections(self, shape: Many) -> Iterator[Recipe]:
        if shape.max_size == 0:
            yield ()
            return
        items = self.of(shape.element)
        first = items[0]
        for size in self.sizes(shape):
            options = (self.of(shape.element_at(index)) for index in range(size))
            yield tuple(recipes[index % len(recipes)] for index, recipes in enumerate(options))
            yield (items[min(1, len(items) - 1)],) * size
            if type(first) in (int, float):
                yield tuple(first + index for index in range(size))
                yield tuple(first + index for index in reversed(range(size)))
        for item in items[: 4 * shape.usual_size]:
            yield (item,) * max(shape.min_size, 1)
            yield (item,) * max(shape.min_size, 3)
        if isinstance(shape.element, Scalar) and shape.element.kind is str:
            # Code that numbers a duplicate may make a name that is already there.
            for before, after in islice(pairwise([*self.tokens, ""]), 3):
                yield from (("a", "a", f"a{before}{number}{end}") for number in (1, 2) for end in ("", after))

    def _records(self, shape: Record) -> Iterator[Recipe]:
        yield shape.simplest()
        yield from shape.hints
        if isinstance(shape.factory, type):
            yield from (recipe_or_none(shape, value) for value in self._values if isinstance(value, shape.factory))
        if shape.factory in (date, datetime):
            # Neighbouring constants may be a month and a day, which each year puts on another weekday.
            days = [(month, day) for month, day in pairwise(self.integers) if 1 <= month <= 12 and 1 <= day <= 31]
            clock = shape.simplest()[3:]
            yield from ((year, *day, *clock) for day in days[:4] for year in range(2020, 2029))
            yield from self._at_clock_changes(shape)
            yield from ((*day, *clock) for day in _MONTH_ENDS)
        lists = [self.of(field.shape) for field in shape.fields]
        for rank in range(8):
            yield tuple(recipes[rank % len(recipes)] for recipes in lists)

    def _at_clock_changes(self, shape: Record) -> Iterator[Recipe]:
        """In UTC, and by the zone's clock of the day before, which gives the hours that are skipped and repeated."""
        last = shape.fields[-1].shape
        zones = last.values if isinstance(last, Choice) else ()
        for moment, zone in near_clock_changes([*self._values, *zones]):
            local = moment + ((moment - timedelta(1)).astimezone(zone).utcoffset() or timedelta())
            for shown, shown_in in ((moment, UTC), (local, zone)):
                index = zones.index(shown_in) if shown_in in zones else 0
                yield (*shown.timetuple()[:6], 0, index)[: len(shape.fields)]

    def _numbers(self, shape: Scalar) -> Iterator[Recipe]:
        kind = shape.kind
        limits = [limit for limit in (shape.low, shape.high) if limit is not None]
        yield from limits
        yield from (kind(number) for number in (0, 1, -1))
        yield from (shape.step * number for number in (1, 2, 3, -1)) if shape.step else ()
        for number in (*limits, *self.numbers):
            if abs(number) < 1e300:
                value = kind(str(number)) if kind is Decimal else kind(number)
                yield from (value, value + 1, value - 1)
                if kind is float:
                    yield from (math.nextafter(value, math.inf), math.nextafter(value, -math.inf))
                elif kind is Decimal:
                    yield from (value + Decimal("0.01"), value - Decimal("0.01"), value + Decimal("0.005"))
        yield from _INTEGERS if kind is int else map(kind, _FRACTIONS)
        yield from map(kind, _EXTREMES.get(kind, ()))
        if self._reads_timestamps:
            moments = [moment for moment, _ in near_clock_changes(self._values)]
            moments += [datetime(*day, 23, 59, 59, tzinfo=UTC) for day in _MONTH_ENDS]
            yield from (kind(int(moment.timestamp())) for moment in moments)
        if kind is int:
            yield from (number * factor for number in self.integers for factor in (2, -1))
            # Units, such as 1024 or 60, turn over at their powers.
            units = [number for number in self.integers if number >= _LEAST_UNIT][:4]
            yield from (unit**power + step for unit in units for power in (2, 3) for step in (-1, 0))
            if len(limits) == 2:
                yield (shape.low + shape.high) // 2
                yield from range(shape.low, shape.high) if shape.high - shape.low <= _SMALL_RANGE else ()

    def _texts(self, shape: Scalar) -> Iterator[Recipe]:
        def typed(text: str) -> Any:
            return text if shape.kind is str else text.encode(errors="replace")

        words = [*_TEXTS[:4], *self._parsable, *self.texts, *_TEXTS[4:], *map(str, self.integers)]
        yield from (typed(word) for word in words)
        yield from (value for value in self._values if type(value) is bytes)
        yield from (typed(letter * size) for size in self.sizes(shape) for letter in "a9")
        if shape.min_size > 1:
            yield from (typed(word.ljust(shape.min_size, word[-1])) for word in words if word)
        yield from (typed(first + second) for first in islice(self.texts, 6) for second in islice(self.texts, 6))
        # Removing a word from inside itself makes it again.
        yield from (typed(word[:1] + word + word[1:]) for word in self.texts[:12])
        yield b"\xff"
