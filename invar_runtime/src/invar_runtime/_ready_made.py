"""Contracts for common conditions."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from invar_runtime._contract import Contract


def _all_distinct(values: Iterable[Any]) -> bool:
    items = list(values)
    try:
        return len(set(items)) == len(items)
    except TypeError:  # Unhashable items can only be compared pair by pair.
        return all(item not in items[:index] for index, item in enumerate(items))


NonEmpty = Contract(lambda items: len(items) > 0, "non-empty")
Sorted = Contract(lambda items: all(a <= b for a, b in pairwise(items)), "sorted")
Unique = Contract(_all_distinct, "unique")
SortedNonEmpty = NonEmpty & Sorted
Positive = Contract(lambda number: number > 0, "positive")
NonNegative = Contract(lambda number: number >= 0, "non-negative")
Negative = Contract(lambda number: number < 0, "negative")
Percentage = Contract(lambda number: 0 <= number <= 100, "percentage (0 to 100)")
NonBlank = Contract(lambda text: len(text.strip()) > 0, "non-blank")
AllPositive = Contract(lambda items: all(item > 0 for item in items), "all positive")
AllNonNegative = Contract(lambda items: all(item >= 0 for item in items), "all non-negative")
NoNone = Contract(lambda items: all(item is not None for item in items), "no None")


def InRange(lo: Any, hi: Any) -> Contract:
    """The value lies between `lo` and `hi`, both included."""
    return Contract(lambda value: lo <= value <= hi, f"in range [{lo}, {hi}]")
