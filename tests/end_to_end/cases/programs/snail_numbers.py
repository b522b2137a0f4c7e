from __future__ import annotations
from dataclasses import dataclass
from typing import Union
from icontract import ensure


@dataclass(frozen=True)
class Pair:
    left: Union[int, Pair]
    right: Union[int, Pair]


def leaves(number: Union[int, Pair]) -> list[int]:
    return [number] if isinstance(number, int) else leaves(number.left) + leaves(number.right)


@ensure(lambda number, amount, result: leaves(result) == [*leaves(number)[:-1], leaves(number)[-1] + amount])
def add_rightmost(number: Union[int, Pair], amount: int) -> Union[int, Pair]:
    if isinstance(number, int):
        return number + amount
    if isinstance(number.right, Pair) and isinstance(number.right.right, Pair):
        return Pair(number.left, add_rightmost(number.right, amount))  # bug: return Pair(number.left, add_rightmost(number.right.right, amount))
    return Pair(number.left, add_rightmost(number.right, amount))
