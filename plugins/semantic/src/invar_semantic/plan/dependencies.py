"""Functional dependencies: which values, once known, settle which others.

Every column, computed value and row identity is an attribute, numbered in order of creation. A *guard* is an attribute
that stands for a circumstance, such as "this outer join found a match": what holds only then depends on it too.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class Dependencies:
    def __init__(self) -> None:
        self.count = 0
        # What the enclosing query has fixed while a correlated subquery runs.
        self.ambient: set[int] = set()
        self._constants: set[int] = set()
        self._by_cause: defaultdict[int, list[tuple[frozenset[int], int]]] = defaultdict(list)
        self._guards: list[tuple[range, int]] = []
        self._computed: dict[object, int] = {}
        # A function of shielded attributes is shielded too, however late it is computed.
        self._newest_input: dict[int, int] = {}

    def new(self) -> int:
        self.count += 1
        return self.count - 1

    def computed(self, operation: object, inputs: Iterable[int]) -> int:
        """The attribute of a function of `inputs`. The same function of the same inputs gives the same one."""
        causes = tuple(inputs)
        if (operation, causes) not in self._computed:
            self._computed[operation, causes] = result = self.new()
            self._store(frozenset(causes), result)
            if moving := [self._age(cause) for cause in causes if cause not in self._constants]:
                self._newest_input[result] = max(moving)
        return self._computed[operation, causes]

    def add(self, causes: Iterable[int], *effects: int) -> None:
        given = frozenset(causes)
        for effect in effects:
            self._store(given.union(self.guards_of(effect)), effect)

    def equate(self, left: Iterable[int], right: Iterable[int], given: Iterable[int] = ()) -> None:
        self.add([*given, *left], *right)
        self.add([*given, *right], *left)

    def guards_of(self, attribute: int) -> list[int]:
        return [guard for shielded, guard in self._guards if self._age(attribute) in shielded]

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
        waiting = list(self._by_cause.keys() & known)
        while waiting:
            for causes, effect in self._by_cause.get(waiting.pop(), ()):
                if effect not in known and causes <= known:
                    known.add(effect)
                    waiting.append(effect)
        return known

    def _age(self, attribute: int) -> int:
        return self._newest_input.get(attribute, attribute)

    def _store(self, causes: frozenset[int], effect: int) -> None:
        if effect in self._constants:
            return
        causes = frozenset(cause for cause in causes if cause not in self._constants)
        if not causes:
            self._constants.add(effect)
        for cause in causes:
            self._by_cause[cause].append((causes, effect))
