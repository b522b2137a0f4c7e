"""Functional dependencies: which values, once known, settle which others.

Every column, computed value and row identity is an attribute, numbered in order of creation. A *guard* is an attribute
that stands for a circumstance, such as "this outer join found a match": what holds only then depends on it too.
"""

import sys
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager

EVERYTHING = range(sys.maxsize)


class Dependencies:
    def __init__(self) -> None:
        self.count = 0
        # What the enclosing query has fixed while a correlated subquery runs.
        self.ambient: set[int] = set()
        self._constants: set[int] = set()
        self._by_cause: defaultdict[int, list[tuple[frozenset[int], int]]] = defaultdict(list)
        self._guards: list[tuple[range, int]] = []
        self._computed: dict[Hashable, int] = {}

    def new(self) -> int:
        self.count += 1
        return self.count - 1

    def computed(self, operation: Hashable, inputs: Iterable[int]) -> int:
        """The attribute of a function of `inputs`. The same function of the same inputs gives the same one."""
        causes = tuple(inputs)
        if (operation, causes) not in self._computed:
            self._computed[operation, causes] = result = self.new()
            self._store(frozenset(causes), result)
        return self._computed[operation, causes]

    def add(self, causes: Iterable[int], *effects: int) -> None:
        given = frozenset(causes)
        for effect in effects:
            self._store(given.union(guard for shielded, guard in self._guards if effect in shielded), effect)

    def equate(self, left: Iterable[int], right: Iterable[int], given: Iterable[int] = ()) -> None:
        self.add([*given, *left], *right)
        self.add([*given, *right], *left)

    def is_shielded(self, attribute: int) -> bool:
        return any(attribute in shielded for shielded, _ in self._guards)

    @contextmanager
    def guarded(self, shielded: range, guard: int) -> Iterator[None]:
        """What is learnt meanwhile about the `shielded` attributes holds only given `guard`."""
        self._guards.append((shielded, guard))
        try:
            yield
        finally:
            self._guards.pop()

    def closure(self, *given: Iterable[int]) -> set[int]:
        known = self._constants.union(self.ambient, *given)
        waiting = list(known)
        while waiting:
            for causes, effect in self._by_cause.get(waiting.pop(), ()):
                if effect not in known and causes <= known:
                    known.add(effect)
                    waiting.append(effect)
        return known

    def _store(self, causes: frozenset[int], effect: int) -> None:
        if not causes:
            self._constants.add(effect)
        for cause in causes:
            self._by_cause[cause].append((causes, effect))
