"""Shapes on which users of similar tools met false alarms, false proofs and crashes."""

from dataclasses import dataclass, field
from decimal import Decimal

from icontract import ensure, require


@require(lambda x: 0 <= x <= 1e6)
@ensure(lambda result: 0 <= result <= 1)
def float_remainder(x: float) -> float:  # -> held
    return round(x % 1, 2) ** 2


@require(lambda a: a.is_finite())
@ensure(lambda result: result)
def never_two(a: Decimal) -> bool:  # -> postcondition_violated
    return a != Decimal("2")


@require(lambda n: 0 <= n <= 10**6)
@ensure(lambda result, n: result * result <= n)
def root(n: int) -> int:  # -> held
    return int(n**0.5)


@require(lambda text: "id=" in text)
@ensure(lambda result: len(result) > 0)
def identifier(text: str) -> str:  # -> postcondition_violated
    return text.partition("id=")[2]


@dataclass
class Tree:
    children: list["Tree"] = field(default_factory=list)

    @ensure(lambda result: result >= 1)
    def size(self) -> int:  # -> held
        return 1 + sum(Tree.size(self=child) for child in self.children)
