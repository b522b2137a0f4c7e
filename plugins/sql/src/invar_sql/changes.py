"""Telling the rows that were already bad from those that have become so."""

from collections import Counter
from typing import Any

from attrs import frozen

from invar_core import digest
from invar_sql.backend import Rows
from invar_sql.cells import cell_to_json

MAX_COMPARED_ROWS = 10_000

Row = tuple[Any, ...]


@frozen
class Earlier:
    """What an invariant returned before. A row is known by a hash of all its values."""

    count: int
    hashes: Counter[str]

    @classmethod
    def of(cls, rows: Rows) -> "Earlier":
        return cls(rows.count, Counter(map(_hash, rows.rows)))


@frozen
class Change:
    """The number of new rows is between the two bounds. `new` and `old` have only rows whose origin is certain."""

    count_before: int
    new_at_least: int
    new_at_most: int
    new: tuple[Row, ...]
    old: tuple[Row, ...]

    @property
    def is_exact(self) -> bool:
        return self.new_at_least == self.new_at_most


def compare(earlier: Earlier, now: Rows) -> Change:
    """Either side may hold only the first of its rows."""
    unmatched = earlier.hashes.copy()
    old, others = [], []
    for row in now.rows:
        if unmatched[key := _hash(row)] > 0:
            unmatched[key] -= 1
            old.append(row)
        else:
            others.append(row)
    # Each earlier row that was not seen may be one of the others.
    unseen = earlier.count - earlier.hashes.total()
    at_least = max(now.count - earlier.count, len(others) - unseen, 0)
    return Change(earlier.count, at_least, now.count - len(old), () if unseen else tuple(others), tuple(old))


def _hash(row: Row) -> str:
    return digest(repr(cell_to_json(row)))
