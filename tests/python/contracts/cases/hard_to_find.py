"""Narrow preconditions and needles."""

import math
import re

from invar_runtime import post, pre

PLATE = re.compile(r"[A-Z]{2}-\d{3}")


def is_ticket(text: str) -> bool:
    return re.fullmatch(r"T\d{2}:[a-f]{2}", text) is not None


@pre(lambda plate: PLATE.fullmatch(plate))
@post(lambda result: result > 0)
def bad_plate_number(plate: str) -> int:
    return int(plate[3:])


@pre(lambda ticket: is_ticket(ticket))
@post(lambda result: result < 255)
def bad_ticket_code(ticket: str) -> int:
    return int(ticket[4:], 16)


@pre(lambda a, b: 7 * a + 13 * b == 100_003 and a > 0 and b > 0)
@post(lambda result: result > 0)
def good_no_sample_is_valid(a: int, b: int) -> int:
    return a + b


@pre(lambda a, b: 7 * a + 13 * b == 100_003 and a > 0 and b > 0)
@post(lambda result: result % 1000 != 7)
def bad_no_sample_is_valid(a: int, b: int) -> int:
    return a


@pre(lambda width, height: 1 <= width <= 10_000 and 1 <= height <= 10_000)
def bad_two_needles(width: int, height: int) -> int:
    return 100 // (abs(width * 3 - 8211) + abs(height + width - 9000))


@pre(lambda address: "@" in address and "." in address.split("@")[-1])
@post(lambda result: len(result) == 2)
def bad_substring(address: str) -> list[str]:
    return address.split("@")


@pre(lambda weights, values: len(weights) == len(values) >= 5 and all(w >= 0 for w in weights))
def bad_weighted(weights: list[int], values: list[int]) -> int:
    return sum(w * v for w, v in zip(weights, values)) // sum(weights)


@pre(lambda items, target: items == sorted(items) and target in items and len(items) >= 4)
@post(lambda result, items, target: items[result] == target)
def bad_bisection(items: list[int], target: int) -> int:
    low, high = 0, len(items) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if items[middle] <= target else (low, middle)
    return low


@pre(lambda shares: len(shares) == 4 and sum(shares) == 1000 and min(shares) >= 100)
@post(lambda result: result <= 69)
def bad_largest_share(shares: list[int]) -> int:
    return max(shares) // 10


@pre(lambda header: len(header) <= 40)
@post(lambda result: result >= 0)
def bad_magic_text(header: str) -> int:
    scheme, _, token = header.partition(" ")
    return -1 if scheme == "Bearer" and token.endswith("==") else 0


@pre(lambda price: 0 <= price <= 1000)
@post(lambda result, price: result == round(price * 100))
def bad_cents(price: float) -> int:
    return int(price * 100)


@pre(lambda n: n >= 0)
@post(lambda result, n: result * result <= n < (result + 1) ** 2)
def bad_float_root(n: int) -> int:
    return int(n**0.5)


@pre(lambda x: math.isfinite(x) and x >= 0)
@post(lambda result: 0 <= result < 3)
def good_float_remainder(x: float) -> float:
    return x % 3.0


@pre(lambda word: word.isalpha())
@post(lambda result, word: len(result) == len(word))
def bad_lower_length(word: str) -> str:
    return word.lower()


@pre(lambda stamp: len(stamp) == 5 and stamp[2] == ":" and stamp[:2].isdecimal() and stamp[3:].isdecimal())
@post(lambda result: result != 1337)
def bad_minutes(stamp: str) -> int:
    """
    >>> bad_minutes("09:30")
    570
    """
    return int(stamp[:2]) * 60 + int(stamp[3:])


@pre(lambda prices: len(prices) <= 50)
@post(lambda result: result >= 0)
def bad_item_needle(prices: list[int]) -> int:
    return -1 if len(prices) >= 2 and prices[0] * 17 - prices[1] == 99_991 and prices[1] > 5000 else 0
