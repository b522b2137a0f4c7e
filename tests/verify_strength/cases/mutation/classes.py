"""Model-written methods."""

from dataclasses import dataclass

from invar_runtime import invariant, post, pre


class Base:
    def fee(self) -> int:
        return 5


class Account(Base):
    @pre(lambda cents: 0 <= cents <= 1000)
    def __init__(self, cents: int) -> None:
        self.__cents = cents * 2

    @property
    @post(lambda result, self: result == self._Account__cents // 2)
    def tight_property(self) -> int:
        return self.__cents // 2

    @post(lambda result: result == 6)
    def tight_super(self) -> int:
        return super().fee() + 1

    @pre(lambda amount: 0 < amount <= 1000)
    def loose_deposit(self, amount: int) -> None:
        self.__cents += amount

    @staticmethod
    @post(lambda result, n: result == -n)
    def tight_static(n: int) -> int:
        return -n

    @classmethod
    @post(lambda result: result.tight_property == 7)
    def tight_factory(cls) -> "Account":
        return cls(7)


@invariant(lambda self: self.left + self.right == 10)
@dataclass
class Scales:
    left: int = 10
    right: int = 0

    def tight_move(self, amount: int) -> None:
        self.left -= amount
        self.right += amount

    def loose_tilt(self) -> int:
        return self.left - self.right
