"""Predicates that call contracted code."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from invar_runtime import InvariantViolation, PostconditionViolation, PreconditionViolation, invariant, post, pre


def codec(shift_back=1000, pause=lambda: None):
    @post(lambda result, number: decode(result) == number)
    def encode(number):
        pause()
        return number + 1000

    @post(lambda result, code: encode(result) == code)
    def decode(code):
        return code - shift_back

    return encode, decode


def test_two_postconditions_may_name_each_other():
    encode, decode = codec()
    assert (encode(3), decode(1003)) == (1003, 3)
    for function in codec(shift_back=999):
        with pytest.raises(PostconditionViolation):
            function(3)


def test_two_preconditions_may_name_each_other():
    @pre(lambda n: is_odd(n) in (True, False), lambda n: n >= 0)
    def is_even(n):
        return n % 2 == 0

    @pre(lambda n: is_even(n) in (True, False))
    def is_odd(n):
        return n % 2 == 1

    assert (is_even(2), is_odd(2)) == (True, False)
    with pytest.raises(PreconditionViolation):
        is_even(-2)


def test_operators_may_be_each_others_inverse():
    class Money(int):
        @post(lambda self, other, result: result - other == self)
        def __add__(self, other):
            return Money(int(self) + other)

        @post(lambda self, other, result: result + other == self)
        def __sub__(self, other):
            return Money(int(self) - other)

    assert Money(1) + 2 - 1 == 2


def test_a_comparison_may_lead_back_to_the_function():
    @pre(lambda money: 0 <= money <= 100)
    def cents(money):
        return money.cents

    class Money:
        def __init__(self, cents):
            self.cents = cents

        def __ge__(self, other):
            return cents(self) >= other

        def __le__(self, other):
            return cents(self) <= other

    assert cents(Money(5)) == 5
    with pytest.raises(PreconditionViolation):
        cents(Money(101))


def test_functions_that_all_name_each_other_make_few_calls():
    calls = []
    checked = post(lambda result, n: all(other(n) == result for other in functions))
    functions = [checked(lambda n: calls.append(n) or n) for _ in range(8)]
    assert functions[0](1) == 1
    assert len(calls) == 1 + 8 + 8 * 8


def test_an_invariant_may_build_objects_of_its_class():
    @invariant(lambda self: self.mirrored().x == -self.x, "mirrors")
    class Point:
        def __init__(self, x):
            self.x = x

        def mirrored(self):
            return Point(-self.x if self.x < 9 else 0)

    assert Point(1).mirrored().x == -1
    with pytest.raises(InvariantViolation):
        Point(9)


def test_a_predicate_in_one_thread_leaves_the_checks_of_another_on():
    is_nested, may_end = threading.Event(), threading.Event()
    calls = []

    def pause():
        calls.append(None)
        if len(calls) == 2:
            is_nested.set()
            may_end.wait(10)

    with ThreadPoolExecutor(1) as pool:
        encoded = pool.submit(codec(pause=pause)[0], 3)
        assert is_nested.wait(10)
        try:
            assert codec()[0](1) == 1001
            with pytest.raises(PostconditionViolation):
                codec(shift_back=0)[0](1)
        finally:
            may_end.set()
    assert encoded.result() == 1003


def test_a_task_that_a_predicate_started_is_checked():
    tasks = []

    @post(lambda result: result > 0)
    async def broken():
        return 0

    inner = pre(lambda: not tasks.append(asyncio.create_task(broken())))(lambda: True)

    async def main():
        pre(lambda: inner())(lambda: None)()
        await tasks[0]

    with pytest.raises(PostconditionViolation):
        asyncio.run(main())


@invariant(lambda self: self.left + self.right == 10)
class Ledger:
    def __init__(self):
        self.left, self.right = 10, 0
        self._lock, self._async_lock = threading.Lock(), asyncio.Lock()

    def move(self, half_way=lambda: None):
        with self._lock:
            self.left -= 1
            half_way()
            self.right += 1

    def count(self):
        return 2

    async def move_slowly(self, gain=1):
        async with self._async_lock:
            self.left -= 1
            await asyncio.sleep(0)
            self.right += gain

    def move_later(self, gain):
        return asyncio.create_task(self.move_slowly(gain))


def test_another_thread_may_call_while_an_object_is_inconsistent():
    ledger = Ledger()
    with ThreadPoolExecutor(1) as pool:
        ledger.move(lambda: pool.submit(ledger.count).result())
    assert (ledger.left, ledger.right) == (9, 1)


def test_a_check_that_another_thread_disturbed_is_void():
    disturbances = []

    def read_in_two_steps(self):
        left = self.left
        if disturbances:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(disturbances.pop()).result()
        return left + self.right == 10

    ledger = invariant(read_in_two_steps)(type("Watched", (Ledger,), {}))()
    disturbances.append(ledger.move)
    assert ledger.count() == 2
    assert ledger.right == 1


@pytest.mark.parametrize("start", [Ledger.move_slowly, Ledger.move_later])
def test_overlapping_tasks_are_checked_as_the_last_one_ends(start):
    async def move(*gains):
        ledger = Ledger()
        await asyncio.gather(*(start(ledger, gain) for gain in gains))
        return ledger.right

    assert asyncio.run(move(1, 1, 1)) == 3
    with pytest.raises(InvariantViolation):
        asyncio.run(move(1, 2, 1))
