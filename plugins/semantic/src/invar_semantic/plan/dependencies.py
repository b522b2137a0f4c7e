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
        # What nothing else depends on is worked out only when asked for, so a wide query costs each closure nothing.
        self._unused: dict[int, tuple[int, ...]] = {}
        self._guards: list[tuple[range, int]] = []
        self._computed: dict[object, int] = {}
        # A function of shielded attributes is shielded too, however late it is computed.
        self._newest_input: dict[int, int] = {}

    def new(self) -> int:
        self.count += 1
        return self.count - 1

    def function_of(self, causes: tuple[int, ...]) -> int:
        """A new attribute that `causes` settle."""
        result = self.new()
        if self._constants.issuperset(causes):
            self._constants.add(result)
        else:
            self._unused[result] = causes
        return result

    def computed(self, operation: object, inputs: Iterable[int]) -> int:
        """The attribute of a function of `inputs`. The same function of the same inputs gives the same one."""
        causes = tuple(inputs)
        if (operation, causes) not in self._computed:
            self._computed[operation, causes] = result = self.function_of(causes)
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

    def closure(self, *given: Iterable[int]) -> "Closure":
        """Ask it before anything more is learnt."""
        known = self.ambient.union(*given)
        self._spread(known, list(known))
        return Closure(known, self._constants, self._unused)

    def _spread(self, known: set[int], waiting: list[int]) -> None:
        constants = self._constants
        while waiting:
            for causes, effect in self._by_cause.get(waiting.pop(), ()):
                if effect not in known and all(cause in known or cause in constants for cause in causes):
                    known.add(effect)
                    waiting.append(effect)

    def _age(self, attribute: int) -> int:
        return self._newest_input.get(attribute, attribute)

    def _store(self, causes: frozenset[int], effect: int) -> None:
        waiting = [(causes, effect)]
        while waiting:
            causes, effect = waiting.pop()
            if effect in self._constants:
                continue
            causes = frozenset(cause for cause in causes if cause not in self._constants)
            for cause in causes:
                self._by_cause[cause].append((causes, effect))
                if cause in self._unused:
                    waiting.append((frozenset(self._unused.pop(cause)), cause))
            if not causes:
                self._constants.add(effect)
                self._spread(self._constants, [effect])


class Closure:
    """The attributes that follow from some given ones."""

    def __init__(self, known: set[int], constants: set[int], unused: dict[int, tuple[int, ...]]) -> None:
        self._known, self._constants, self._unused = known, constants, unused

    def __contains__(self, attribute: int | None) -> bool:
        if attribute in self._known or attribute in self._constants:
            return True
        return attribute is not None and attribute in self._unused and self.covers([attribute])

    def covers(self, attributes: Iterable[int]) -> bool:
        waiting, seen = list(attributes), set[int]()
        while waiting:
            attribute = waiting.pop()
            if attribute in seen or attribute in self._known or attribute in self._constants:
                continue
            if attribute not in self._unused:
                return False
            seen.add(attribute)
            waiting += self._unused[attribute]
        self._known |= seen
        return True
