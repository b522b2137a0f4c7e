import abc
from collections.abc import Sequence
from typing import cast

from icontract import DBC, ensure, invariant, require


@invariant(lambda self: self.level <= self.capacity)
class Tank(DBC):  # -> invariant_broken
    @require(lambda capacity: capacity > 0)
    def __init__(self, capacity: int) -> None:  # -> held
        self.capacity, self.level = capacity, 0

    @require(lambda self, litres: 0 < litres <= self.capacity)
    def fill(self, litres: int) -> None:  # -> invariant_broken self.level <= self.capacity
        self.level += litres

    @property
    @ensure(lambda result: result >= 0)
    def room(self) -> int:  # -> held
        return self.capacity - self.level


class Scale(DBC):
    @abc.abstractmethod
    @require(lambda n: n > 0)
    @ensure(lambda result: result >= 0)
    def apply(self, n: int) -> int:  # -> skipped abstract
        raise NotImplementedError


class Inheriting(Scale):
    def apply(self, n: int) -> int:  # -> held
        return 10 // n


class Breaking(Scale):
    def apply(self, n: int) -> int:  # -> postcondition_violated Breaking().apply(1) returned -1
        return -n


class Weakening(Scale):
    @require(lambda n: n == -7)
    def apply(self, n: int) -> int:  # -> postcondition_violated Weakening().apply(-7)
        return n


class StillAccepting(Scale):
    @require(lambda n: n == -7)
    def apply(self, n: int) -> int:  # -> undeclared_exception StillAccepting().apply(3)
        return abs(10 // (n - 3))


class Plain:
    @ensure(lambda result: result >= 0)
    def size(self) -> int:  # -> held
        return 0


class WithoutDbc(Plain):
    def size(self) -> int:  # -> absent
        return -1


class Even(DBC, int):
    @require(lambda value: value % 2 == 0)
    def __new__(cls, value: int) -> "Even":  # -> held
        return super().__new__(cls, value)


@ensure(lambda result, number: 2 * result == number)
def half(number: Even) -> int:  # -> held
    return number // 2


class Lines(DBC):
    @require(lambda lines: all("\n" not in line for line in lines))
    def __new__(cls, lines: Sequence[str]) -> "Lines":  # -> held
        return cast("Lines", lines)


@ensure(lambda result: result > 0)
def count(lines: Lines) -> int:  # -> postcondition_violated count(Lines(
    return len(lines)


class Codec(DBC):
    @ensure(lambda result: result >= 0)
    def width(self) -> int:  # -> skipped abstract
        raise NotImplementedError("subclasses say")


class Ascii(Codec):
    def width(self) -> int:  # -> held
        return 1


class Grid:
    def __init__(self, side: int) -> None:
        while side == 70_001:
            pass
        self.side = side


@ensure(lambda result: result >= 0)
def argument_is_slow_to_build(grid: Grid) -> int:  # -> held
    return 0


class ShortList(DBC, Sequence[str]):
    @ensure(lambda result: len(result) < 2)
    def __new__(cls, words: Sequence[str]) -> "ShortList":  # -> postcondition_violated ShortList(
        return cast(ShortList, words)


class Figure(abc.ABC):
    @ensure(lambda self: self.sides >= 0)
    def __init__(self, sides: int) -> None:  # -> postcondition_violated Polygon(-1)
        self.sides = sides

    @abc.abstractmethod
    def area(self) -> int: ...


class Polygon(Figure):
    def area(self) -> int:
        return 0


@invariant(lambda self: self.size >= 0)
class Unset:  # -> invariant_broken Unset(3)
    def __init__(self, kind: int) -> None:
        if kind != 3:
            self.size = 0


class LeakyTank(Tank):  # -> invariant_broken LeakyTank(1)
    def overfill(self) -> None:
        self.level = self.capacity + 1


@invariant(lambda self: self.count >= 0)
class Tally(DBC):  # -> invariant_broken it.down()
    count = 0

    def down(self) -> None:
        self.count -= 1
