"""A proof is claimed only over exactly modelled code, and the engine's faults are never blamed on the code."""

MODULE = """
import functools, math
from dataclasses import dataclass
from decimal import Decimal

from invar_runtime import post, pre

CALLS = 0

@pre(lambda total, size: total >= 0 and size >= 1)
@post(lambda result: result >= 1)
def whole_numbers(total: int, size: int) -> int:
    return max(1, -(-total // size))

@post(lambda result: result in (True, False))
def partly_modelled(n: int) -> bool:
    return Decimal(n) != Decimal("2")

@post(lambda result: result >= 0)
def unbounded_list(items: list[int]) -> int:
    return len(items)

@post(lambda result: result >= 1)
def stateful(n: int) -> int:
    global CALLS
    CALLS += 1
    return CALLS

@pre(lambda n: 0 <= n <= 10**9)
@post(lambda result: result >= 0)
def root(n: int) -> int:
    return int(n**0.5)

@pre(lambda x: 0 <= x <= 1e6)
@post(lambda result, x: abs(result - x) <= 0.51)
def rounded(x: float) -> int:
    return round(x)

MEMO = {}

@pre(lambda n: 0 <= n < 50)
@post(lambda result: result >= 0)
def memoised(n: int) -> int:
    return MEMO.setdefault(n, n * n)

@post(lambda result: result >= 0)
def cut_short(n: int):
    yield from [1] * 1500
    yield -1

@dataclass
class Fee:
    cents: int
    def due(self) -> int:
        return abs(self.cents)

class Refund(Fee):
    def due(self) -> int:
        return 0

@post(lambda result: result >= 0)
def overridable(fee: Fee) -> int:
    return fee.due()

TICKETS = iter(range(10**9))

@post(lambda result: result < 10**6)
def draws(n: int) -> int:
    return next(TICKETS)

@dataclass
class Account:
    cents: int

@post(lambda a, b, old: a.cents + b.cents == old.a.cents + old.b.cents)
def wrong_for_one_account(a: Account, b: Account, n: int) -> None:
    a.cents, b.cents = a.cents - n, b.cents + n

def shifted(function):
    return functools.wraps(function)(lambda n: function(n - 1))

@shifted
@pre(lambda n: n >= 0)
def decorated(n: int) -> int:
    return n

@pre(lambda n: n >= 0)
def lazy(n: int) -> "Iterator[int]":
    return (1 // (1500 - each) for each in range(2000))
"""


def test_only_exactly_modelled_code_is_proved(sandbox):
    checks = sandbox.write({"sums.py": MODULE}).invar("guard", "--json").checks("contract")
    assert checks.pop("sums.py::wrong_for_one_account")["outcome"] == "violated"
    assert {check["outcome"] for check in checks.values()} == {"held"}
    proved = {subject.partition("::")[2] for subject, check in checks.items() if check["basis"] == "proved"}
    assert proved == {"whole_numbers"}
