"""Spares each worker two costs that Hypothesis pays once for a process, and stores in the working directory.

Both are internals. If a release renames them, this does nothing, and the guard is only slower.
"""

import sys
import unicodedata
from itertools import groupby

from hypothesis.internal import charmap
from hypothesis.internal.conjecture import providers

# The alphabetic scripts and symbols, some CJK, the surrogates, the presentation forms and the emoji.
_BLOCKS = (range(0x3100), range(0x4E00, 0x4F00), range(0xD800, 0xE000), range(0xFB00, 0x10000), range(0x1F600, 0x1F650))


def _categories() -> dict[str, tuple[tuple[int, int], ...]]:
    table: dict[str, list[tuple[int, int]]] = {"Co": [(0xE000, 0xF8FF)], "Cn": []}
    for block in _BLOCKS:
        start = block.start
        for category, run in groupby(map(unicodedata.category, map(chr, block))):
            size = len(list(run))
            table.setdefault(category, []).append((start, start + size - 1))
            start += size
    table["Cn"].append((sys.maxunicode, sys.maxunicode))
    return {category: tuple(intervals) for category, intervals in table.items()}


_CATEGORIES = _categories()


def shorten_start_up() -> None:
    """Call it only in a worker's copy, where no other user of Hypothesis can notice."""
    # Classifying all of Unicode takes longer than checking a function.
    vars(charmap).update(_charmap=_CATEGORIES)
    # Hypothesis would parse every imported project module for constants. The sampler has the ones that matter.
    vars(providers).update(_get_local_constants=lambda: vars(providers)["_local_constants"])
