from dataclasses import dataclass

import deal


@deal.inv(lambda account: account.cents >= 0)
class Account:  # -> invariant_broken
    @deal.pre(lambda self, cents: cents >= 0)
    def __init__(self, cents: int) -> None:  # -> held
        self.cents = cents

    @deal.pre(lambda self, cents: 0 < cents <= self.cents + 1)
    def withdraw(self, cents: int) -> None:  # -> invariant_broken account.cents >= 0
        self.cents -= cents


@deal.inv(lambda _: _.apples >= 0)
@dataclass
class Basket:  # -> held
    apples: int


@deal.post(lambda result: result >= 0)
def takes_only_valid_objects(basket: Basket) -> int:  # -> held
    return basket.apples


class Shape:
    @deal.pre(lambda self, side: side >= 0)
    @deal.post(lambda result: result >= 0)
    def area(self, side: int) -> int:  # -> held
        return side * side


class Heir(Shape):
    @deal.inherit
    def area(self, side: int) -> int:  # -> postcondition_violated Heir().area(0) returned -1
        return side - 1


@deal.inherit
class WholeHeir(Shape):
    def area(self, side: int) -> int:  # -> postcondition_violated WholeHeir().area(0) returned -2
        return side - 2


class NoHeir(Shape):
    def area(self, side: int) -> int:  # -> absent
        return -side
