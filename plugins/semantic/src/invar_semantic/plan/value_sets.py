"""Finds conditions that no value meets, and those that every value does.

The literals that one value is compared with cut its line into points and the gaps between them. No test can tell two
values of one gap apart, so a set of values is a set of those pieces, kept as the bits of an integer: bit 0 for NULL,
then gap, point, gap, point and so on. AND intersects the sets and OR unites them. A test that is not understood allows
every value, so a set may be too large and never too small: an empty one is a proof.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from datetime import datetime
from typing import Any
from unicodedata import normalize

from attrs import frozen

from invar_semantic.catalog.model import Value
from invar_semantic.plan.clauses import Condition, Group, Side, Test

_NULL, _PRESENT = 1, ~1
_Sets = dict[Hashable, int]


@frozen
class Clash:
    """Conditions on one value that together allow none of its values, or all of them."""

    value: Side
    conditions: tuple[Condition, ...]


class ValueSets:
    """`compares_as_text` is for engines that keep dates as text."""

    def __init__(self, conditions: Sequence[Condition], *, compares_as_text: bool) -> None:
        self.contradictions: list[Clash] = []
        self.tautologies: list[Clash] = []
        self._sides: dict[Hashable, Side] = {}
        literals: defaultdict[Hashable, set[Value]] = defaultdict(set)
        for test in (test for condition in conditions for test in condition.tests):
            self._sides.update((side.key, side) for side in test.sides)
            if test.is_comparison and test.right and test.right.literal is not None:
                literals[test.left.key].add(test.right.literal)
        self._lines = {
            key: _Line(values, self._sides[key].type, compares_as_text) for key, values in literals.items() if key
        }
        self.can_hold = self._all(conditions) is not None

    def _allowed(self, condition: Condition) -> _Sets | None:
        """By key, the values under which it can be true. None if there are none."""
        if isinstance(condition, Group):
            return self._all(condition.parts) if condition.connector == "and" else self._any(condition.parts)
        sets: _Sets = {key: _PRESENT for key in condition.rejected if key in self._sides}
        if (exact := self._exact(condition)) is not None:
            sets[condition.left.key] = exact
        return sets

    def _exact(self, test: Test) -> int | None:
        if test.left.key and test.operator in ("is null", "is not null"):
            return _NULL if test.operator == "is null" else _PRESENT
        if test.is_comparison and test.left.key and test.right and test.right.literal is not None:
            return self._lines[test.left.key].where(test.operator, test.right.literal)
        return None

    def _all(self, parts: Iterable[Condition]) -> _Sets | None:
        result: _Sets = {}
        seen: defaultdict[Hashable, list[tuple[Condition, int]]] = defaultdict(list)
        for part in parts:
            if (sets := self._allowed(part)) is None:
                return None
            for key, values in sets.items():
                result[key] = result.get(key, -1) & values
                if not result[key]:
                    rivals = [other for other, theirs in seen[key] if not theirs & values][-1:]
                    rivals = rivals or [other for other, _ in seen[key]]
                    self.contradictions.append(Clash(self._sides[key], (*rivals, part)))
                    return None
                seen[key].append((part, values))
        return result

    def _any(self, parts: Sequence[Condition]) -> _Sets | None:
        self._look_for_tautology(parts)
        options = [sets for part in parts if (sets := self._allowed(part)) is not None]
        if not options:
            return None
        result = options[0]
        for sets in options[1:]:
            result = {key: values | sets[key] for key, values in result.items() if key in sets}
        return result

    def _look_for_tautology(self, parts: Sequence[Condition]) -> None:
        covered: defaultdict[Hashable, int] = defaultdict(int)
        tests: defaultdict[Hashable, list[Test]] = defaultdict(list)
        for part in parts:
            if isinstance(part, Test) and part.is_comparison and (exact := self._exact(part)) is not None:
                covered[part.left.key] |= exact
                tests[part.left.key].append(part)
        self.tautologies += [Clash(self._sides[key], tuple(tests[key])) for key in tests if covered[key] == _PRESENT]


class _Line:
    """The literals of one value, in the order that any engine and collation would give them."""

    def __init__(self, literals: set[Value], kind: str, compares_as_text: bool) -> None:
        points = _points(literals, kind, compares_as_text)
        ranks = {point: rank for rank, point in enumerate(sorted(set(points.values())))}
        self._bits = {literal: 2 + 2 * ranks[point] for literal, point in points.items()}
        texts = [point for point in points.values() if isinstance(point, str)]
        shapes = sorted((re.sub("[A-Z]", "A", re.sub("[a-z]", "a", re.sub(r"\d", "0", it))) for it in texts), key=len)
        # Collations agree on texts of one pattern, such as two dates.
        self._is_ordered = all(shape.isascii() and shapes[-1].startswith(shape) for shape in shapes)

    def where(self, operator: str, literal: Value) -> int | None:
        if literal not in self._bits or not (self._is_ordered or operator in ("=", "<>")):
            return None
        point = 1 << self._bits[literal]
        below, above = point - 1, -(point << 1)
        sets = {"=": point, "<>": ~point, "<": below, "<=": below | point, ">": above, ">=": above | point}
        return sets[operator] & _PRESENT


def _points(literals: set[Value], kind: str, compares_as_text: bool) -> dict[Value, Any]:
    """What each literal stands for. Nothing, where that depends on the engine's settings."""
    texts = {literal for literal in literals if isinstance(literal, str)}
    if not texts:
        return {literal: literal for literal in literals}
    try:
        if kind in ("integer", "number"):
            return {literal: int(literal) if str(literal).isdecimal() else float(literal) for literal in literals}
        if kind in ("date", "timestamp") and not compares_as_text:
            moments = {literal: datetime.fromisoformat(str(literal)) for literal in literals}
            return {} if any(moment.tzinfo for moment in moments.values()) else dict(moments.items())
    except ValueError:
        return {}
    folded = {re.sub(r"[\u0300-\u036f]", "", normalize("NFKD", text)).casefold().rstrip() for text in texts}
    return {text: text for text in texts} if len(folded) == len(literals) and kind != "boolean" else {}
