"""Which sums of a product's rows may be shown, so that no way of combining them gives a small cell away.

Hiding cells in each answer on its own cannot do this: what one answer hides, the difference of two others reveals. So
the choice is made once for the whole product, from its data alone, and every request is judged by it.

1. An *atom* is the rows that agree in every dimension. A *cell* is the atoms that agree in some. A *split* divides a
   cell by one more dimension.
2. Small cells are hidden, and in each split enough others that the hidden ones together are not small.
3. Each atom gets a random *shift*, such that the shifts in every shown cell add up to 0. The data plus the shifts is
   another table with the same shown cells, so a sum follows from those cells exactly when its shifts add up to 0.
4. While that is so for a small cell, more cells are hidden.

A request is then told only sums whose shifts add up to 0. The same is true of any sum or difference of such answers, so
none of them is a small cell.
"""

import heapq
import random
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress

from attrs import define, frozen

MAX_STEPS = 3_000_000
"""For listing the cells, and for solving them. Past it, only coarser cells are planned for, and more is hidden."""

_PRIME = 2**61 - 1

Key = tuple[Hashable, ...]


@frozen
class _Split:
    parent: int
    children: tuple[int, ...]


@frozen
class _Cells:
    """`atoms[n]` are those of cell n. The first cells are the atoms themselves."""

    atoms: list[tuple[int, ...]]
    splits: list[_Split]
    depth: int


class _TooSlow(Exception):
    pass


@define
class _Budget:
    steps: float

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise _TooSlow


def may_be_shown(shifts: Iterable[int]) -> bool:
    """Whether the sum of the atoms with these shifts gives nothing away."""
    return not sum(shifts) % _PRIME


def shifts_of(keys: Sequence[Key], sizes: Sequence[float], threshold: int) -> list[int]:
    """One for each atom. The same atoms, in the same order, always get the same."""
    if all(size >= threshold for size in sizes):
        return [0] * len(keys)
    cells = _cells(keys, len(keys[0]))
    while cells.depth:
        with suppress(_TooSlow):
            return _protect(cells, sizes, threshold, _Budget(MAX_STEPS))
        cells = _cells(keys, cells.depth - 1)
    return _protect(cells, sizes, threshold, _Budget(float("inf")))


def _cells(keys: Sequence[Key], max_depth: int) -> _Cells:
    """The cells of up to `max_depth` dimensions. The finest of them are split straight into atoms."""
    everything = tuple(range(len(keys)))
    cells: dict[tuple[int, ...], int] = {(atom,): atom for atom in everything}
    cells.setdefault(everything, len(cells))
    splits: dict[_Split, None] = {}
    level, depth, steps = [everything] if len(keys) > 1 else [], 0, 0
    while level and depth < max_depth and (steps := steps + len(keys[0]) * sum(map(len, level))) <= MAX_STEPS:
        finer = []
        for cell in level:
            for dimension in range(len(keys[0])):
                groups = defaultdict(list)
                for atom in cell:
                    groups[keys[atom][dimension]].append(atom)
                if len(groups) > 1:
                    children = list(map(tuple, groups.values()))
                    finer += [child for child in children if child not in cells]
                    numbered = tuple(cells.setdefault(child, len(cells)) for child in children)
                    splits[_Split(cells[cell], numbered)] = None
        level, depth = finer, depth + 1
    splits |= dict.fromkeys(_Split(cells[cell], cell) for cell in level)
    atoms = list(cells)
    return _Cells(atoms, sorted(splits, key=lambda split: len(atoms[split.parent])), depth)


def _protect(cells: _Cells, atom_sizes: Sequence[float], threshold: int, budget: _Budget) -> list[int]:
    sizes = [sum(map(atom_sizes.__getitem__, atoms)) for atoms in cells.atoms]
    small = {cell for cell, size in enumerate(sizes) if size < threshold}
    hidden, step = set(small), 1
    while True:
        budget.spend(len(cells.atoms))
        _cover(cells.splits, hidden, sizes, threshold)
        shifts = _solve(cells, hidden, len(atom_sizes), budget)
        unknown = {cell for cell in hidden if not may_be_shown(map(shifts.__getitem__, cells.atoms[cell]))}
        leaks = small - unknown
        for split in cells.splits:
            rest = [child for child in split.children if child in unknown]
            if rest and split.parent not in unknown and sum(map(sizes.__getitem__, rest)) < threshold:
                leaks.update(rest)
        if not leaks:
            return shifts
        failed = leaks | (hidden - unknown)
        families = ((split.parent, *split.children) for split in cells.splits)
        beside = {cell for family in families if not failed.isdisjoint(family) for cell in family}
        shown = (cell for cell in range(len(sizes)) if cell not in hidden)
        step = max(step, len(leaks) // 2)
        hidden.update(heapq.nsmallest(step, shown, key=lambda cell: (cell not in beside, sizes[cell])))
        step *= 2


def _cover(splits: list[_Split], hidden: set[int], sizes: Sequence[float], threshold: int) -> None:
    """Hide more, until no split gives a hidden cell by adding or subtracting, or a small sum of hidden cells."""
    splits_of, own_splits = defaultdict(list), defaultdict(list)
    for number, split in enumerate(splits):
        own_splits[split.parent].append(number)
        for child in split.children:
            splits_of[child].append(number)
    counts = [sum(child in hidden for child in split.children) for split in splits]
    amounts = [sum(sizes[child] for child in split.children if child in hidden) for split in splits]

    def cost(cell: int) -> tuple[int, float]:
        """Best is a cell that opens no further split."""
        return sum(not counts[number] for number in (*splits_of[cell], *own_splits[cell])), sizes[cell]

    waiting = list(range(len(splits)))  # a heap, so that fine splits go first: their choices often serve the coarse
    while waiting:
        split = splits[number := heapq.heappop(waiting)]
        if split.parent in hidden:
            is_covered = counts[number] > 0
        else:
            is_covered = not counts[number] or (counts[number] > 1 and amounts[number] >= threshold)
        if not is_covered and (shown := [child for child in split.children if child not in hidden]):
            hidden.add(chosen := min(shown, key=cost))
            for affected in splits_of[chosen]:
                counts[affected] += 1
                amounts[affected] += sizes[chosen]
            for affected in (*splits_of[chosen], *own_splits[chosen]):
                heapq.heappush(waiting, affected)


def _solve(cells: _Cells, hidden: set[int], atom_count: int, budget: _Budget) -> list[int]:
    """Random shifts of the hidden atoms that leave every shown cell as it is, by Gaussian elimination."""
    # Shown children have equations of their own, so a cell's needs only the atoms of one split's hidden children.
    sums: dict[int, list[int]] = {}
    for split in cells.splits:
        if split.parent not in hidden:
            atoms = [
                atom for child in split.children if child in hidden for atom in cells.atoms[child] if atom in hidden
            ]
            sums[split.parent] = min(sums.get(split.parent, atoms), atoms, key=len)
    equations: dict[int, dict[int, int]] = {}
    for atoms in sorted(sums.values(), key=len):
        row, queue = dict.fromkeys(atoms, 1), sorted(atoms)
        while queue:
            first = heapq.heappop(queue)
            if not (factor := row[first]):
                continue
            if first not in equations:
                inverse = pow(factor, -1, _PRIME)
                equations[first] = {atom: value * inverse % _PRIME for atom, value in row.items() if value}
                break
            budget.spend(len(equations[first]))
            for atom, value in equations[first].items():
                if atom not in row:
                    heapq.heappush(queue, atom)
                row[atom] = (row.get(atom, 0) - factor * value) % _PRIME
    chance = random.Random(0)
    shifts = [0] * atom_count
    for atom in reversed(range(atom_count)):
        if atom in equations:
            shifts[atom] = -sum(value * shifts[other] for other, value in equations[atom].items()) % _PRIME
        elif atom in hidden:
            shifts[atom] = chance.randrange(1, _PRIME)
    return shifts
