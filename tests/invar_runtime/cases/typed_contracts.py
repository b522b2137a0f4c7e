"""Every decorator and helper in use. A type checker must flag the lines marked `wrong`, and no other."""

import re
from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Generic, TypeVar, overload

from invar_runtime import (
    Contract, InRange, NonEmpty, Positive, agrees_with, idempotent, invariant, is_must_close, must_close, must_use,
    order_independent, post, pre, raises, relates, relates_multi, round_trip, skip_property_test, strategy,
    to_post_contract,
)
from invar_runtime.inspection import contracts_of, laws_of

Item = TypeVar("Item")
Even = Contract(lambda number: number % 2 == 0, "even")


def is_small(n: int, *, top: int = 9) -> bool:
    return n < top


@round_trip(len, when=lambda n: n < 9)
@agrees_with(lambda n, text: n * text, when=lambda text: text.isascii())
@idempotent
@order_independent(of=("n", "text"), when=lambda n, text: len(text) < n)
@must_use
@skip_property_test("slow")
@strategy(n={"min_value": 1})
@raises(ValueError, KeyError)
@relates(lambda n, result: len(result) >= n)
@relates_multi(lambda n, result: len(result) >= n, "why")
@pre(lambda n: n > 0 or f"{n} is too small", lambda text, n=1: len(text) <= n, "why")
@pre(lambda _: _.n >= len(_.text), message="why")
@pre(is_small, partial(is_small, top=3), Positive & ~Even | InRange(0, 4), lambda: True)
@post(bool, str.isascii, re.compile("x").match, NonEmpty)
@post(to_post_contract(lambda size, result: len(result) > size, 0))
def repeat(n: int, *, text: str = "x") -> str:
    invariant(n > 0, "why")
    return text * n


@pre(lambda names: len(names) > 0)
@post(lambda result, names: result.lower() in [name.lower() for name in names])
@post(lambda names, old: sorted(names) == sorted(old.names) and all(a <= b for a, b in zip(names, names[1:])))
def first(names: list[str]) -> str:
    return names[0]


@must_use("why")
@idempotent(of="items", when=lambda items: len(items) < 9, tolerance=1e-9)
@order_independent
@post(lambda result, items: len(result) == len(items))
def copied(items: list[Item]) -> list[Item]:
    return list(items)


@overload
def doubled(value: int) -> int: ...
@overload
def doubled(value: str) -> str: ...
@post(lambda result, value: result == value * 2)
def doubled(value: int | str) -> int | str:
    return value * 2


@cache
@skip_property_test
@pre(lambda a, b, c, d, e, f, g, h, i: a + b + c + d + e + f + g + h + i > 0)
def wide(a: int, b: int, c: int, d: int, e: int, f: int, g: int, h: int, i: int) -> int:
    return a


@invariant(lambda self: len(self.items) <= self.capacity, "why")
@dataclass
class Box(Generic[Item]):
    items: list[Item]
    capacity: int = 9

    @property
    @post(Positive, lambda self, result: result <= self.capacity)
    def size(self) -> int:
        return 1

    @classmethod
    @pre(lambda cls, item: item is not cls)
    def of(cls, item: Item) -> "Box[Item]":
        return cls([item])

    @staticmethod
    @post(lambda result: result.isupper())
    def label() -> str:
        return "BOX"

    @post(lambda self, old: len(self.items) == len(old.self.items) + 1)
    def put(self, item: Item) -> None:
        self.items.append(item)

    @round_trip(lambda pair: Box(*pair))
    def as_pair(self) -> tuple[list[Item], int]:
        return self.items, self.capacity


@must_close
class Line:
    def close(self) -> None: ...


@post(lambda result, key: result.startswith(key))
async def fetch(key: str) -> str:
    return key


@post(lambda result: result.bit_length() < 9)
def counted() -> Iterator[int]:
    yield 1


@post(lambda result: result.bit_length() < 9)
async def streamed() -> AsyncIterator[int]:
    yield 1


@post(lambda result: result.isupper())
@contextmanager
def entered() -> Generator[str, None, None]:
    yield "A"


@asynccontextmanager
@post(lambda result: result.isupper())
async def opened() -> AsyncGenerator[str, None]:
    yield "A"


async def use() -> list[str]:
    with entered() as one:
        async with opened() as other:
            texts = [one, other, await fetch("a"), doubled("a"), *copied(["a"]), repeat(Box([1]).size, text="y")]
    texts.append(str((contracts_of(first), laws_of(first), is_must_close(Line), Even(2), Even.check(2))))
    repeat("1")  # wrong
    repeat(1, "y")  # wrong
    texts.append(doubled(1))  # wrong
    texts.append(copied([1])[0])  # wrong
    texts.append(Box([1]).size)  # wrong
    Box([1]).put("a")  # wrong
    await fetch(1)  # wrong
    pre(3)  # wrong
    return texts
