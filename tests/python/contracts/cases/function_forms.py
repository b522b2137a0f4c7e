"""Methods, properties, lazy and decorated functions, and every way in which a contract can break."""

import asyncio
import contextlib
import functools
import os
import sys
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from returns.result import safe

from invar_runtime import NonEmpty, Positive, invariant, post, pre, raises, strategy

non_negative = post(lambda result: result >= 0)


class Meter:
    def __init__(self, reading: int) -> None:
        self.reading = abs(reading)

    @property
    @post(lambda result: result > 0)
    def bad_getter(self) -> int:
        return self.reading

    @property
    def bad_level(self) -> int:
        return self.reading

    @bad_level.setter
    @post(lambda self: self.reading >= 0)
    def bad_level(self, value: int) -> None:
        self.reading = value

    @classmethod
    @post(lambda result: result.reading > 0)
    def bad_class_method(cls, reading: int) -> "Meter":
        return cls(reading)

    @staticmethod
    @post(lambda result: result >= 0)
    def bad_static_method(reading: int) -> int:
        return reading

    @pre(lambda used: used > 0)
    @post(lambda self, old: self.reading > old.self.reading)
    def good_advance(self, used: int) -> None:
        self.reading += used


class Tank:
    @pre(lambda litres: litres >= 0)
    @post(lambda self: self.free >= 0)
    def __init__(self, litres: int) -> None:
        self.free = 100 - litres


@dataclass
class Share:
    percent: int

    @pre(lambda self: 0 <= self.percent <= 100)
    @post(lambda self: self.percent <= 100)
    def __post_init__(self) -> None:
        pass


@pre(lambda principal, rate: principal > 0 and -1 <= rate <= 1)
@post(lambda result: result >= principal)  # noqa: F821
def bad_implicit_parameter(principal: int, rate: int) -> int:
    return principal + rate


@pre(lambda n: n > 0)
def good_inverse(n: int) -> float:
    return 1 / min(n, 1000)


@pre(lambda n: n >= 0)
def bad_caller(n: int) -> float:
    return good_inverse(n)


@raises(AssertionError)
@pre(lambda n: n >= 0)
def bad_caller_with_wide_raises(n: int) -> float:
    return good_inverse(n)


@raises(ValueError)
@post(lambda result: result >= 0)
def good_declared(text: str) -> int:
    return abs(int(text))


@pre(lambda n: n >= 0)
def bad_inline_invariant(n: int) -> int:
    invariant(n != 77, "never 77")
    return n


@post(lambda result: result[0] >= 0)
def bad_postcondition_raises(items: list[int]) -> list[int]:
    return [abs(item) for item in items]


@pre(NonEmpty)
@post(Positive)
def good_ready_made(items: list[int]) -> int:
    return len(items)


@non_negative
def bad_aliased_decorator(n: int) -> int:
    return n


@functools.lru_cache
@post(lambda result: result != 4242)
def bad_cached(n: int) -> int:
    return 3 * n + 12


@safe
@post(lambda result: result >= 0)
def bad_swallowed(n: int) -> int:
    return n


@pre(lambda n: 0 <= n <= 5)
@post(lambda result: result < 5)
async def bad_awaiting(n: int) -> int:
    await asyncio.sleep(0)
    return n


@pre(lambda n: 0 <= n <= 9)
@post(lambda result: result < 5)
async def bad_async_generator(n: int) -> AsyncIterator[int]:
    for each in range(n):
        yield each


@post(lambda result: result >= 0)
def good_endless_generator(start: bool) -> Iterator[int]:
    count = int(start)
    while True:
        yield count
        count += 1


@contextlib.contextmanager
@post(lambda result: result >= 0)
def bad_context_manager(n: int) -> Iterator[int]:
    yield n


@strategy(n={"min_value": 1, "max_value": 9})
@post(lambda result: 0 < result < 10)
def good_steered(n: int) -> int:
    return n


@strategy(word=["north", "south"])
@post(lambda result: result == 5)
def good_listed(word) -> int:
    return len(word)


@pre(lambda n: n >= 0)
def bad_exit(n: int) -> int:
    return sys.exit(0) if n > 10 else n


@pre(lambda n: n >= 0)
def bad_hard_exit(n: int) -> int:
    return os._exit(0) if n > 10 else n


@pre(lambda n: n >= 0)
def bad_abort(n: int) -> int:
    return os.abort() if n == 3 else n
