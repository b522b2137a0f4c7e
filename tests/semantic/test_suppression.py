"""A reader who knows the totals, played by exact arithmetic that shares no code with the product."""

import random
from fractions import Fraction
from itertools import product

import pytest

from invar_core import OperationError
from invar_semantic.running import suppression
from invar_semantic.running.suppression import cells_to_hide

THRESHOLD = 5


def known_totals(keys, sizes):
    patterns = {
        tuple(part if is_kept else "*" for part, is_kept in zip(key, kept, strict=True))
        for key in keys
        for kept in product([True, False], repeat=len(key))
        if not all(kept)
    }
    groups = [
        {
            cell
            for cell, key in enumerate(keys)
            if all(want in ("*", part) for want, part in zip(each, key, strict=True))
        }
        for each in patterns
    ]
    return [group for group in groups if sum(sizes[cell] for cell in group) >= THRESHOLD]


def solved_cells(totals, hidden):
    cells, done = sorted(hidden), []
    rows = [[Fraction(cell in total) for cell in cells] for total in totals]
    for at in range(len(cells)):
        if pivot := next((row for row in rows if row[at]), None):
            pivot = [value / pivot[at] for value in pivot]
            rows, done = (
                [[a - row[at] * b for a, b in zip(row, pivot, strict=True)] if row[at] else row for row in part]
                for part in (rows, done)
            )
            done.append(pivot)
    return {cells[row.index(1)] for row in done if sum(map(bool, row)) == 1}


@pytest.mark.parametrize("shape", [(6,), (4, 4), (3, 7), (6, 6), (3, 3, 2), (2, 2, 2, 2)])
@pytest.mark.parametrize("filled", [1, 0.7])
def test_no_small_cell_follows_from_the_totals(shape, filled):
    chance = random.Random(f"{shape}{filled}")
    for _ in range(25):
        keys = [key for key in product(*map(range, shape)) if chance.random() < filled]
        sizes = [chance.randrange(THRESHOLD) if chance.random() < 0.15 else chance.randrange(5, 60) for _ in keys]
        small = {cell for cell, size in enumerate(sizes) if size < THRESHOLD}
        hidden, totals = cells_to_hide(keys, sizes, THRESHOLD), known_totals(keys, sizes)
        assert small <= hidden.cells and bool(small) == bool(hidden.cells)
        revealed = small & solved_cells(totals, hidden.cells)
        assert len(revealed) == hidden.exposed
        if revealed:
            assert filled < 1 and revealed <= solved_cells(totals, range(len(keys)))
        for total in totals:
            assert not total & hidden.cells or sum(sizes[cell] for cell in total & hidden.cells) >= THRESHOLD


def test_a_cell_that_joins_two_hidden_blocks_is_protected():
    """Each row and column already has two hidden cells, and yet (1, 2) follows from the totals."""
    keys = list(product(range(4), repeat=2))
    sizes = [4 if key[0] // 2 == key[1] // 2 or key == (1, 2) else 50 for key in keys]
    hidden = cells_to_hide(keys, sizes, THRESHOLD)
    assert keys.index((1, 2)) not in solved_cells(known_totals(keys, sizes), hidden.cells)
    assert len(hidden.cells) < len(keys)


def test_one_small_cell_costs_three_more():
    keys = list(product(range(30), repeat=2))
    assert len(cells_to_hide(keys, [1 if key == (7, 9) else 10 + sum(key) for key in keys], THRESHOLD).cells) == 4


def test_a_table_that_is_too_slow_to_solve_is_refused(monkeypatch):
    monkeypatch.setattr(suppression, "MAX_STEPS", 10)
    with pytest.raises(OperationError, match="too many small cells"):
        cells_to_hide(list(product(range(4), repeat=3)), [3] * 64, THRESHOLD)
