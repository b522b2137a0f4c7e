"""Conditions on an invariant's number of rows, or on its measure, such as `> 10` and `between 1 and 5`."""

import operator
import re
from collections.abc import Iterable
from decimal import Decimal
from itertools import pairwise

_NUMBER = r"[-+]?\d{1,30}(?:\.\d{1,30})?"
_COMPARISON = re.compile(rf"(>=|<=|<>|!=|==|=|<|>)\s*({_NUMBER})")
_RANGE = re.compile(rf"(?i)(not\s+)?between\s+({_NUMBER})\s+and\s+({_NUMBER})")
_OPERATORS = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<>": operator.ne,
}


def meets(value: int | Decimal, condition: str) -> bool:
    """Raises `ValueError` for text that is no condition.

    >>> meets(3, "> 2"), meets(3, "not between 1 and 5")
    (True, False)
    """
    if found := _COMPARISON.fullmatch(condition.strip()):
        return bool(_OPERATORS[found[1]](value, Decimal(found[2])))
    if found := _RANGE.fullmatch(condition.strip()):
        return (Decimal(found[2]) <= value <= Decimal(found[3])) != bool(found[1])
    raise ValueError(f'{condition!r} is no threshold; write one such as "> 10", "!= 0" or "not between 1 and 5"')


def telling_values(conditions: Iterable[str], *, is_count: bool) -> list[Decimal]:
    """A value at, between and beyond the bounds. Conditions that agree on these agree on all.

    >>> [str(value) for value in telling_values(["> 2"], is_count=True)]
    ['0', '1', '2', '3']
    """
    bounds = {Decimal(0), *(Decimal(number) for text in conditions for number in re.findall(_NUMBER, text))}
    if is_count:
        return sorted({Decimal(max(int(bound) + step, 0)) for bound in bounds for step in (-1, 0, 1)})
    edges = sorted({*bounds, min(bounds) - 1, max(bounds) + 1})
    return sorted({*edges, *((low + high) / 2 for low, high in pairwise(edges))})
