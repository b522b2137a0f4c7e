"""Calls that never end, beside calls whose work only grows with their input."""

import time

from invar_runtime import post, pre


@pre(lambda n: n >= 0)
def bad_endless(n: int) -> int:
    while n != 0:
        try:
            n -= 2
        except Exception:
            pass
    return n


@pre(lambda n: n >= 0)
def bad_sleeps_for_ever(n: int) -> int:
    while n == 5:
        time.sleep(1)
    return n


@pre(lambda n: n >= 0)
def bad_runaway_memory(n: int) -> int:
    hoard = []
    while n == 4:
        hoard.append(bytearray(10**8))
    return n


@pre(lambda n: n >= 0)
@post(lambda result: result >= 0)
def good_linear(n: int) -> int:
    total = 0
    for each in range(n):
        total += each
    return total


@pre(lambda n: n >= 0)
@post(lambda result: result >= 0)
def good_linear_in_c(n: int) -> int:
    return sum(range(n))


@pre(lambda width: width >= 0)
@post(lambda result, width: len(result) == width)
def good_allocation(width: int) -> str:
    return " " * width


@pre(lambda n: 0 <= n <= 90)
@post(lambda result: result >= 0)
def good_exponential(n: int) -> int:
    return n if n < 2 else good_exponential(n - 1) + good_exponential(n - 2)


@pre(lambda n: n >= 0)
def bad_endless_around_a_range(n: int) -> int:
    while n != 0:
        for step in range(1000):
            n -= 2 * step
    return n


@pre(lambda n, offsets: n >= 0 and len(offsets) == 12 and all(offset >= 0 for offset in offsets))
@post(lambda result: result >= 0)
def good_slow_in_its_last_argument(offsets: list[int], n: int) -> int:
    """
    >>> good_slow_in_its_last_argument([900] * 12, 2)
    2
    """
    steps = 0
    while steps < n:
        steps += 1
    return steps
