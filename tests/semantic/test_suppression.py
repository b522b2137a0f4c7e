"""A reader who asks for everything, played by exact arithmetic that shares no code with the product."""

import random
from fractions import Fraction
from itertools import combinations, product

import pytest

from invar_semantic.running import suppression
from invar_semantic.running.suppression import may_be_shown, shifts_of

THRESHOLD = 5


def boxes(keys):
    """Whatever filters can select: any set of values in each dimension."""
    choices = [
        [set(some) for count in range(len(values)) for some in combinations(values, count + 1)]
        for values in map(set, zip(*keys, strict=True))
    ]
    for box in product(*choices):
        is_cell = all(len(some) == 1 or some == options[-1] for some, options in zip(box, choices, strict=True))
        yield frozenset(n for n, key in enumerate(keys) if all(map(set.__contains__, box, key))), is_cell


def reduced(atoms, basis):
    row = dict.fromkeys(atoms, Fraction(1))
    for pivot, other in basis.items():
        if factor := row.get(pivot):
            row = {atom: value for atom in {*row, *other} if (value := row.get(atom, 0) - factor * other.get(atom, 0))}
    return row


def shown(keys, sizes):
    shifts = shifts_of(keys, sizes, THRESHOLD)
    return lambda atoms: sum(sizes[n] for n in atoms) >= THRESHOLD and may_be_shown(shifts[n] for n in atoms)


@pytest.mark.parametrize("shape", [(6,), (4, 4), (3, 5), (3, 3, 2), (2, 2, 2, 2)])
@pytest.mark.parametrize(("filled", "small"), [(1, 0.15), (0.6, 0.15), (0.7, 0.7)])
def test_no_small_cell_follows_from_all_the_answers(shape, filled, small):
    chance = random.Random(f"{shape}{filled}")
    for _ in range(8):
        keys = [key for key in product(*map(range, shape)) if chance.random() < filled] or [shape]
        sizes = [chance.randrange(THRESHOLD) if chance.random() < small else chance.randrange(5, 60) for _ in keys]
        is_shown, basis, requests = shown(keys, sizes), {}, list(boxes(keys))
        for atoms in {atoms for atoms, _ in requests}:
            if is_shown(atoms) and (row := reduced(atoms, basis)):
                basis[min(row)] = {atom: value / row[min(row)] for atom, value in row.items()}
        for atoms, is_cell in requests:
            if atoms and is_cell and sum(sizes[n] for n in atoms) < THRESHOLD:
                assert reduced(atoms, basis), (keys, sizes, atoms)


def test_a_cell_that_joins_two_hidden_blocks_is_protected():
    """Each row and column already has two hidden cells, and yet (1, 2) would follow from the totals."""
    keys = list(product(range(4), repeat=2))
    sizes = [4 if key[0] // 2 == key[1] // 2 or key == (1, 2) else 50 for key in keys]
    shifts = shifts_of(keys, sizes, THRESHOLD)
    assert shifts[keys.index((1, 2))] and not all(shifts)


def test_one_small_cell_costs_three_more_and_no_total():
    keys = list(product(range(30), repeat=2))
    is_shown = shown(keys, [1 if key == (7, 9) else 10 + sum(key) for key in keys])
    assert sum(not is_shown([n]) for n in range(len(keys))) == 4
    assert all(is_shown(range(30 * n, 30 * n + 30)) and is_shown(range(n, 900, 30)) for n in range(30))


def test_a_table_that_is_too_slow_to_solve_keeps_only_coarser_totals(monkeypatch):
    keys = list(product(range(4), repeat=3))
    assert shown(keys, [3] * 64)(range(4))
    monkeypatch.setattr(suppression, "MAX_STEPS", 10)
    is_shown = shown(keys, [3] * 64)
    assert is_shown(range(64)) and not is_shown(range(4))
