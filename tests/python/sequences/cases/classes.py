"""Model-written classes. A name says the verdict: Bad, Good, Unchecked or Skipped."""

import asyncio
from abc import ABC, abstractmethod
from contextlib import contextmanager
from dataclasses import dataclass, field

from invar_runtime import invariant, pre, skip_property_test


@invariant(lambda self: len(self.items) <= self.capacity)
class BadShelf:
    @pre(lambda capacity: capacity > 0)
    def __init__(self, capacity: int) -> None:
        self.capacity, self.items = capacity, []

    def put(self, item: str) -> None:
        if len(self.items) <= self.capacity:
            self.items.append(item)

    def take(self) -> str:
        return self.items.pop()


@invariant(lambda self: len(self.items) <= self.capacity)
class GoodShelf:
    @pre(lambda capacity: capacity > 0)
    def __init__(self, capacity: int) -> None:
        self.capacity, self.items = capacity, []

    def put(self, item: str) -> None:
        if len(self.items) < self.capacity:
            self.items.append(item)

    def take(self) -> str:
        return self.items.pop()


@invariant(lambda self: self.balance >= 0, "no overdraft")
class BadConstructor:
    def __init__(self, balance: int) -> None:
        self.balance = balance


@invariant(lambda self: self.held <= self.balance)
class BadHold:
    def __init__(self) -> None:
        self.balance = self.held = 0

    @pre(lambda amount: amount > 0)
    def deposit(self, amount: int) -> None:
        self.balance += amount

    @pre(lambda self, amount: 0 < amount <= self.balance - self.held)
    def hold(self, amount: int) -> None:
        self.held += amount

    @pre(lambda self, amount: 0 < amount <= self.balance)
    def withdraw(self, amount: int) -> None:
        self.balance -= amount


@invariant(lambda self: self.left + self.right == 10)
class BadHalfWay:
    def __init__(self) -> None:
        self.left, self.right = 10, 0

    def move(self, amount: int) -> None:
        self.left -= amount
        if self.left < 0:
            raise ValueError("not enough")
        self.right += amount


@invariant(lambda self: 0 <= self.position < 16)
class BadRing:
    def __init__(self) -> None:
        self.position = 0

    def advance(self) -> None:
        self.position = self.position + 1 if self.position < 16 else 0


@invariant(lambda self: self._level != 48611)
class BadSetter:
    def __init__(self) -> None:
        self._level = 0

    @property
    def level(self) -> int:
        return self._level

    @level.setter
    def level(self, value: int) -> None:
        self._level = value * 3 + 2


@invariant(lambda self: self.open >= 0)
class BadAsync:
    def __init__(self) -> None:
        self.open = 0

    async def close(self) -> None:
        await asyncio.sleep(0)
        self.open -= 1


@invariant(lambda self: self.depth == 0)
class BadBlock:
    def __init__(self) -> None:
        self.depth = 0

    @contextmanager
    def nested(self):
        self.depth += 1
        yield


@invariant(lambda self: self.low <= self.high)
@dataclass
class GoodInterval:
    low: int
    high: int

    def shift(self, by: int) -> None:
        self.low += by
        self.high += by


@invariant(lambda self: self.total == sum(self.prices))
@dataclass
class BadCart:
    prices: list[int] = field(default_factory=list)
    total: int = 0

    def add(self, price: int) -> None:
        self.prices.append(price)
        self.total += price

    def clear(self) -> None:
        self.prices.clear()


@invariant(lambda self: self.count >= 0)
class SkippedAbstract(ABC):
    def __init__(self) -> None:
        self.count = 0

    @abstractmethod
    def step(self) -> None: ...


class BadHeir(SkippedAbstract):
    def step(self) -> None:
        self.count -= 1


@invariant(lambda self: self.count >= 0)
class UncheckedNeverCalled:
    def __init__(self) -> None:
        self.count = 0

    def spend(self) -> None:
        if self.count == 0:
            raise RuntimeError("nothing to spend")
        self.count -= 2


@invariant(lambda self: self.count >= 0)
class UncheckedWrites:
    def __init__(self) -> None:
        self.count = 0

    def save(self) -> None:
        self.count += 1
        open("saved.txt", "w").close()


@invariant(lambda self: self.count >= 0)
class GoodWithoutItsEffect:
    def __init__(self) -> None:
        self.count = 0

    def add(self) -> None:
        self.count += 1

    @skip_property_test("it writes a file")
    def save(self) -> None:
        open("saved.txt", "w").close()


@invariant(lambda self: self.depth >= 0)
class GoodNesting:
    def __init__(self) -> None:
        self.depth = 0

    def __enter__(self):
        self.depth += 1

    def __exit__(self, kind, error, trace):
        self.depth -= 1

    async def __aenter__(self) -> None:
        self.depth += 1

    async def __aexit__(self, *exception: object) -> None:
        self.depth -= 1


@invariant(lambda self: self.saved <= 0)
class BadCommit:
    def __init__(self) -> None:
        self.saved = self.pending = 0

    def __enter__(self):
        self.pending = 0

    def add(self) -> None:
        self.pending += 1

    def __exit__(self, kind, error, trace):
        self.saved += self.pending
