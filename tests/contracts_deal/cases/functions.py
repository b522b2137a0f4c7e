import functools
import logging
from collections.abc import Iterator
from pathlib import Path

import deal

natural = deal.chain(deal.pre(lambda n: n >= 0), deal.post(lambda result: result >= 0), deal.has())


@deal.pre(lambda first, second: 0 <= first <= second)
@deal.ensure(lambda a, b, result: a <= result <= b)
def by_position(low: int, high: int) -> int:  # -> held
    return (low + high) // 2


@deal.pre(lambda _: _.size > 0)
@deal.ensure(lambda _: _.result * _.size >= _.total, message="every item has a page")
def short_form(total: int, size: int = 10) -> int:  # -> postcondition_violated every item has a page
    return total // size


@deal.pre(lambda n: n > 0 or "must be positive")
@deal.post(lambda result: result != 7 or "seven is taken")
def text_is_a_failure(n: int) -> int:  # -> postcondition_violated seven is taken
    return 1 // n + n


@natural
def chained(n: int) -> int:  # -> postcondition_violated chained(0) returned -1
    return n - 1


@deal.pre(lambda n, step=1: step > 0)
def default_of_its_own(n: int, step: int = 0) -> int:  # -> undeclared_exception default_of_its_own(0) raised Zero
    return n // step


@deal.ensure(lambda n, step, result: result == n + step)
def default_not_repeated(n: int, step: int = 1) -> int:  # -> held
    return n + step


@deal.pre(lambda n: n > 0)
def too_few_parameters(n: int, m: int) -> int:  # -> unchecked deal cannot call the predicate
    return n + m


@deal.pre(lambda n: n > 0, exception=ValueError)
def own_exception(n: int) -> int:  # -> held
    return 10 // n


@deal.safe
def breaks_a_callee(n: int) -> int:  # -> callee_precondition_violated own_exception(n=0)
    return own_exception(n)


@deal.raises(ValueError)
def passes_a_refusal_on(n: int) -> int:  # -> held
    return own_exception(n)


@deal.raises(ValueError)
@deal.post(lambda result: result > 0, exception=ValueError)
def declaring_hides_no_breach(n: int) -> int:  # -> postcondition_violated
    return n


@deal.raises(LookupError)
def subclass_is_not_declared(key: str) -> int:  # -> undeclared_exception KeyError
    return {"a": 1}[key]


@deal.raises(ZeroDivisionError)
@deal.reason(ZeroDivisionError, lambda a, b: b == 0)
def right_reason(a: int, b: int) -> int:  # -> held
    return a // b


@deal.reason(ZeroDivisionError, lambda a, b: b == 0)
def wrong_reason(a: int, b: int) -> int:  # -> undeclared_exception @deal.reason(ZeroDivisionError, b == 0)
    return a // (b - 1)


@deal.reason(ValueError, lambda text: not text[0].isdigit())
def reason_raises(text: str) -> int:  # -> postcondition_violated IndexError
    if not text:
        raise ValueError(text)
    return 0


@deal.pure
def prints(n: int) -> int:  # -> undeclared_effect stdout
    if n == 3:
        print(n)
    return n


@deal.has("stdout")
def may_print(n: int) -> int:  # -> held
    print(n)
    logging.getLogger("quiet").debug("printed")
    return n


@deal.pure
def writes_unseen(n: int) -> int:  # -> undeclared_effect write a file
    return Path("written.txt").write_text(str(n))


@deal.has("write")
def may_write(n: int) -> int:  # -> unchecked write a file
    return Path("written.txt").write_text(str(n))


class Journal:
    def __init__(self) -> None:
        self.size = Path("written.txt").write_text("")


@deal.pure
def argument_writes(journal: Journal) -> int:  # -> unchecked write a file
    return journal.size


@deal.example(lambda: double(2) == 5)
def double(n: int) -> int:  # -> example_failed double(2) == 5
    return 2 * n


@deal.example(lambda: unannotated(3) == 2)
@deal.example(lambda: deal.catch(unannotated, 0) is deal.PreContractError)
@deal.pre(lambda n: n > 0)
def unannotated(n):  # -> held
    return n - 1


@deal.post(lambda item: item < 3)
def each_item(n: int) -> Iterator[int]:  # -> postcondition_violated yielded 3
    yield from range(n)


@deal.pre(lambda n: n >= 0)
@deal.post(lambda result: result > 0)
async def awaited(n: int) -> int:  # -> postcondition_violated returned 0
    return n


@functools.lru_cache
@deal.post(lambda result: result != 41)
def cached(n: int) -> int:  # -> postcondition_violated cached(41)
    return n


def forgiving(function):
    @functools.wraps(function)
    def wrapper(n):
        try:
            return function(n)
        except AssertionError:
            return 1

    return wrapper


@forgiving
@deal.post(lambda result: result > 0)
def swallowed_unseen(n: int) -> int:  # -> postcondition_violated
    return n


@deal.dispatch
def sign(n: int) -> int:  # -> postcondition_violated
    raise NotImplementedError


@sign.register
@deal.pre(lambda n: n > 0)
def sign_above(n: int) -> int:  # -> held
    return 1


@sign.register
@deal.pre(lambda n: n < 0)
@deal.post(lambda result: result == -1)
def sign_below(n: int) -> int:  # -> postcondition_violated
    return n
