import asyncio
import functools
import operator
from collections.abc import Iterator

import icontract
from icontract import ensure, require, snapshot

from invar_runtime import pre, raises, skip_property_test

TOO_SMALL = ValueError("too small")


@require(lambda high, low: low <= high)
@ensure(lambda result, low, high: low <= result <= high)
def by_name(low: int, high: int = 10) -> int:  # -> held
    return (low + high) // 2


@require(lambda name: name)
@ensure(lambda result: result, "never empty")
def text_is_truthy(name: str) -> str:  # -> postcondition_violated never empty
    return name.strip()


@require(lambda items: items[0] > 0)
@require(lambda items: len(items) > 0)
def innermost_first(items: list[int]) -> int:  # -> held
    return 10 // items[0]


@snapshot(lambda items: items[:])
@ensure(lambda OLD, items, item: items == [*OLD.items, item])
def push(items: list[int], item: int) -> None:  # -> held
    items.append(item)


@snapshot(lambda items: len(items), name="size")
@ensure(lambda OLD, items: len(items) == OLD.size + 1)
def push_once(items: list[int], item: int) -> None:  # -> postcondition_violated OLD.size + 1
    if item not in items:
        items.append(item)


@snapshot(lambda items: items[0], name="head")
@ensure(lambda OLD, result: result == OLD.head)
def snapshot_raises(items: list[int]) -> int:  # -> postcondition_violated IndexError
    return items[0] if items else 0


@require(lambda n: n > 0, error=ValueError)
def own_error(n: int) -> int:  # -> held
    return 10 // n


@ensure(lambda result: result >= 0)
def breaks_a_callee(n: int) -> int:  # -> callee_precondition_violated own_error(n=0)
    return own_error(n)


@ensure(lambda result: result >= 0)
def documents_a_refusal(n: int) -> int:  # -> held
    """Divide.

    :raise ValueError: if ``n`` is not positive
    """
    return own_error(n)


@raises(ValueError)
@ensure(lambda result: result > 0, error=lambda result: ValueError(result))
def declaring_hides_no_breach(n: int) -> int:  # -> postcondition_violated returned 0
    return n


@ensure(lambda result: result < 50, error=TOO_SMALL)
def shared_error(n: int) -> int:  # -> postcondition_violated shared_error(50) returned 50
    return n


@ensure(lambda result: result > 0, error=lambda result: ValueError("bad: " + result))
def error_raises(n: int) -> int:  # -> postcondition_violated TypeError
    return n


@require(lambda amount: amount > 0)
def misnamed(n: int) -> int:  # -> unchecked `amount`
    return n


@require(lambda _ARGS: all(each > 0 for each in _ARGS))
@ensure(lambda result: result > 0)
def variadic(*numbers: int) -> int:  # -> postcondition_violated variadic() returned 0
    return sum(numbers)


@ensure(lambda result: result > 0, enabled=icontract.SLOW)
def slow(n: int) -> int:  # -> postcondition_violated
    return n


@ensure(lambda result: result > 0, enabled=False)
def switched_off(n: int) -> int:  # -> unchecked switched off
    return n


@ensure(lambda result: result > 0, enabled=False)
@ensure(lambda result: result >= 0)
def partly_off(n: int) -> int:  # -> unchecked switched off
    return abs(n)


@ensure(lambda result: result > 0, enabled=False)
@ensure(lambda result: result >= 0)
def partly_off_and_wrong(n: int) -> int:  # -> postcondition_violated result >= 0
    return n


@require(lambda n: n > 0, enabled=False)
@ensure(lambda result: result >= 0)
def precondition_off(n: int) -> int:  # -> unchecked @require is switched off
    return n


@skip_property_test("kept as a note")
@ensure(lambda result: result > 0, enabled=False)
def off_on_purpose(n: int) -> int:  # -> skipped kept as a note
    return n


async def is_positive(n: int) -> bool:
    await asyncio.sleep(0)
    return n > 0


@require(is_positive)
@ensure(lambda result: result != 10)
async def awaited(n: int) -> int:  # -> postcondition_violated awaited(1)
    return 10 // n


@ensure(lambda result: isinstance(result, Iterator))
def result_is_the_generator(n: int) -> Iterator[int]:  # -> undeclared_exception ZeroDivisionError
    yield 1 // n


@functools.lru_cache
@require(lambda n: 0 <= n <= 20)
@ensure(lambda result: result >= 1)
def cached(n: int) -> int:  # -> held
    return n * cached(n - 1) if n else 1


@pre(lambda n: n >= 0)
@ensure(lambda result: operator.gt(result, 0))
def two_libraries(n: int) -> int:  # -> postcondition_violated two_libraries(0)
    return n


@ensure(lambda result: result > 0)
def refuses_by_raising(n: int) -> int:  # -> held
    if n <= 0:
        raise ValueError(n)
    return n


@require(lambda n: n >= 0)
def refuses_what_it_accepted(n: int) -> int:  # -> undeclared_exception refuses_what_it_accepted(0)
    if n <= 0:
        raise ValueError(n)
    return n


@ensure(lambda result: result > 0)
def raises_by_accident(text: str) -> int:  # -> undeclared_exception ValueError
    return abs(int(text)) + 1
