"""Which cells to hide: the small ones, and enough others that no total gives a small one away."""

import heapq
import random
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations

from attrs import frozen

from invar_core import OperationError

MAX_STEPS = 20_000_000
"""Solving the totals takes cubic time with three or more dimensions, so it is given up after some seconds."""

_PRIME = 2**61 - 1

Total = list[int]
"""The cells that a coarser query would add up."""


@frozen
class Hidden:
    """`exposed` counts the small cells that follow from the totals alone, whichever cells are hidden."""

    cells: frozenset[int]
    exposed: int = 0


def cells_to_hide(keys: Sequence[tuple[Hashable, ...]], sizes: Sequence[float], threshold: int) -> Hidden:
    """The reader is taken to know each total over any of the dimensions, unless it is itself small."""
    small = {cell for cell, size in enumerate(sizes) if size < threshold}
    if not small:
        return Hidden(frozenset())
    totals = [total for total in _totals(keys) if sum(sizes[cell] for cell in total) >= threshold]
    totals.sort(key=len)
    hidden = set(small)
    _cover(totals, hidden, sizes, threshold)
    known = _deducible(totals, hidden)
    exposed = small & _deducible(totals, set(range(len(keys)))) if known & small else set()
    step = 1
    while (known & small) - exposed:
        beside = {cell for total in totals if not known.isdisjoint(total) for cell in total}
        shown = (cell for cell in range(len(keys)) if cell not in hidden)
        hidden.update(heapq.nsmallest(step, shown, key=lambda cell: (cell not in beside, sizes[cell])))
        _cover(totals, hidden, sizes, threshold)
        known, step = _deducible(totals, hidden), step * 2
    return Hidden(frozenset(hidden), len(exposed))


def _totals(keys: Sequence[tuple[Hashable, ...]]) -> Iterator[Total]:
    width = len(keys[0])
    for count in range(max(width, 1)):
        for kept in combinations(range(width), count):
            groups = defaultdict(list)
            for cell, key in enumerate(keys):
                groups[tuple(key[index] for index in kept)].append(cell)
            yield from groups.values()


def _cover(totals: list[Total], hidden: set[int], sizes: Sequence[float], threshold: int) -> None:
    """Hide more, until what is hidden in each total is at least two cells, which together are not small."""
    totals_of = defaultdict(list)
    for number, total in enumerate(totals):
        for cell in total:
            totals_of[cell].append(number)
    counts = [sum(cell in hidden for cell in total) for total in totals]
    amounts = [sum(sizes[cell] for cell in total if cell in hidden) for total in totals]

    def cost(cell: int) -> tuple[int, float]:
        """Best is a cell that opens no further total."""
        return sum(not counts[number] for number in totals_of[cell]), sizes[cell]

    waiting = list(range(len(totals)))
    for number in waiting:
        if not counts[number] or (counts[number] > 1 and amounts[number] >= threshold):
            continue
        if shown := [cell for cell in totals[number] if cell not in hidden]:
            hidden.add(chosen := min(shown, key=cost))
            for affected in totals_of[chosen]:
                counts[affected] += 1
                amounts[affected] += sizes[chosen]
                waiting.append(affected)


def _deducible(totals: list[Total], hidden: set[int]) -> set[int]:
    """The hidden cells that the totals fix: those which a random change that keeps every total leaves as they are."""
    equations: dict[int, dict[int, int]] = {}
    steps = 0
    for total in totals:
        row = {cell: 1 for cell in total if cell in hidden}
        queue = sorted(row)
        while queue:
            first = heapq.heappop(queue)
            if not (factor := row[first]):
                continue
            if first not in equations:
                inverse = pow(factor, -1, _PRIME)
                equations[first] = {cell: value * inverse % _PRIME for cell, value in row.items() if value}
                break
            if (steps := steps + len(equations[first])) > MAX_STEPS:
                message = "The table has too many small cells to show that its totals reveal none."
                raise OperationError(message, "Filter the request, or group by less.", code="too_many_cells")
            for cell, value in equations[first].items():
                if cell not in row:
                    heapq.heappush(queue, cell)
                row[cell] = (row.get(cell, 0) - factor * value) % _PRIME
    chance = random.Random(0)  # seeded, since two different patterns for one table would give each other away
    change: dict[int, int] = {}
    for cell in sorted(hidden, reverse=True):
        if cell in equations:
            change[cell] = -sum(value * change.get(other, 0) for other, value in equations[cell].items()) % _PRIME
        else:
            change[cell] = chance.randrange(1, _PRIME)
    return {cell for cell, amount in change.items() if not amount}
