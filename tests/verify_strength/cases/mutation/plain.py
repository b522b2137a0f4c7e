"""Model-written. The checks of a `tight_` function notice every mutant, and those of a `loose_` one too few."""

import functools
import random
from collections.abc import Callable, Iterator

from invar_runtime import post, pre, raises, skip_property_test


@pre(lambda cents, people: cents >= 0 and people > 0)
@post(lambda result, cents, people: isinstance(result, int) and 0 <= cents - result * people < people)
def tight_share(cents: int, people: int) -> int:
    return cents // people


@pre(lambda cents, rate: 0 <= cents <= 10_000 and 0 <= rate <= 100)
@post(lambda result: True)
def loose_discount(cents: int, rate: int) -> int:
    return cents - cents * rate // 100  # é, so that bytes and columns differ


@post(lambda result, a, b: result == max(a, b))
def tight_with_an_equivalent(a: int, b: int) -> int:
    return a if a > b else b


def tight_by_doctests(n: int) -> int:
    """
    >>> tight_by_doctests(3), tight_by_doctests(0)
    (7, 1)
    """
    return 2 * n + 1


def loose_by_doctests(n: int) -> int:
    """
    >>> loose_by_doctests(0)
    0
    """
    return n * 7 if n < 50 else n


@pre(lambda n: 0 <= n <= 20)
@post(lambda result, n: result == functools.reduce(int.__mul__, range(1, n + 1), 1))
def tight_recursion(n: int) -> int:
    return 1 if n == 0 else n * tight_recursion(n - 1)


@functools.cache
@pre(lambda n: 0 <= n <= 30)
@post(lambda result, n: result == sum(range(n + 1)))
def tight_cached(n: int) -> int:
    return n * (n + 1) // 2


_SQUARES: dict[int, int] = {}


@pre(lambda n: 0 <= n <= 9)
@post(lambda result, n: type(result) is int and result == n**2)
def tight_memo(n: int) -> int:
    if n not in _SQUARES:
        _SQUARES[n] = n * n
    return _SQUARES[n]


@pre(lambda items: len(items) <= 5)
@post(lambda result: result is None)
def loose_in_place(items: list[int]) -> None:
    items.append(1)


@pre(lambda n: 0 <= n <= 9)
@post(lambda result: True)
def loose_generator(n: int) -> Iterator[int]:
    for index in range(n):
        yield index * 2


@pre(lambda n: 0 <= n <= 9)
@post(lambda result: True)
async def loose_coroutine(n: int) -> int:
    return n + 3


@pre(lambda n: 0 <= n <= 9)
@post(lambda result: True)
def loose_closure(n: int) -> Callable[[int], int]:
    def add(other: int) -> int:
        return n + other

    return add


@raises(ValueError)
@post(lambda result: True)
def loose_raising(age: int) -> int:
    if age < 18:
        raise ValueError("too young")
    return age


@post(lambda result: True)
def loose_needle(a: int, b: int) -> bool:
    return a * 3 + b == 1_000_003 and b > a > 1000


@pre(lambda sides: 1 <= sides <= 100)
@post(lambda result: True)
def loose_dice(sides: int) -> int:
    return random.randrange(sides) + 1


@post(lambda result: True)
def nothing_to_mutate() -> None:
    pass


def without_checks(n: int) -> int:
    return n + 1


@post(lambda result: result > 0)
def already_broken(n: int) -> int:
    return n + 1


@skip_property_test("too costly")
@post(lambda result: result > 0)
def not_to_be_called(n: int) -> int:
    return n + 1
