import abc
import sys
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, AnyStr, Generic, Protocol, TypeVar

from annotated_types import Gt, Interval, Len, MinLen, MultipleOf, Predicate
from returns.io import IOResult, IOSuccess
from returns.maybe import Maybe
from returns.result import Failure, Result, ResultE

from invar_runtime import invariant, post, pre

T = TypeVar("T")
U = TypeVar("U")


@post(lambda result: result)
def good_annotated(
    amount: Annotated[Decimal, Gt(0)],
    tags: Annotated[set[int], MinLen(2)],
    cents: Annotated[int, MultipleOf(250), Interval(gt=0, le=10_000)],
    word: Annotated[str, Predicate(str.islower), Len(1, 5)],
) -> bool:
    return amount > 0 and len(tags) > 1 and cents % 250 == 0 and word.islower() and "pydantic" not in sys.modules


@post(lambda result: result < 40)
def bad_annotated(cents: Annotated[int, MultipleOf(250), Interval(gt=0, le=10_000)]) -> int:
    return cents // 250


@post(lambda result, parts: len(result) == sum(map(len, parts)))
def good_constrained_variable(start: AnyStr, parts: list[AnyStr]) -> AnyStr:
    return start[:0].join(parts)


Key = TypeVar("Key", int, str)


@post(lambda result, a, b: result in (a, b))
def bad_second_constraint(a: Key, b: Key) -> Key:
    return a if a - b > 0 else b


class Comparable(Protocol):
    def __lt__(self, other, /) -> bool: ...


C = TypeVar("C", bound=Comparable)


@pre(lambda items: len(items) > 0)
@post(lambda result, items, floor: not result < floor and not any(result < each for each in items))
def good_bound_variable(items: Sequence[C], floor: C) -> C:
    return max(floor, *items)


@pre(lambda items: len(items) > 0)
@post(lambda result, items: not any(result < each for each in items))
def bad_bound_variable(items: Sequence[C]) -> C:
    return max(items[0], items[-1])


@dataclass
class Box(Generic[T]):
    content: T


class Words(Box[list[str]]):
    pass


@post(lambda result: isinstance(result, str))
def good_inherited_variable(words: Words, box: Box[str]) -> str:
    return "".join(words.content) + box.content


@post(lambda result: len(result) == 1)
def bad_generic_class(box: Box[Box[str]]) -> str:
    return box.content.content[0]


class Priced(Protocol):
    name: str

    @property
    def cents(self) -> int: ...

    def tax(self, rate: int) -> int: ...


@post(lambda result: result >= 0)
def good_stubbed_protocol(item: Priced) -> int:
    return max(item.cents + item.tax(rate=7), len(item.name))


@post(lambda result, item: result >= item.cents)
def bad_stubbed_protocol(item: Priced) -> int:
    return item.cents + item.tax(7)


class HasArea(Protocol):
    def area(self) -> int: ...


@dataclass
class Square:
    side: int

    def area(self) -> int:
        return self.side**2


@post(lambda result: result >= 0)
def good_structural_protocol(shapes: list[HasArea]) -> int:
    return sum(shape.area() for shape in shapes)


@post(lambda result: result >= 0)
def bad_structural_protocol(shape: HasArea) -> int:
    return 100 // shape.area()


@post(lambda result, items, keep: all(map(keep, result)) and len(result) <= len(items))
def good_predicate(items: list[str], keep: Callable[[str], bool]) -> list[str]:
    return [each for each in items if keep(each)]


@post(lambda result, items, keep: all(map(keep, result)))
def bad_predicate(items: list[str], keep: Callable[[str], bool]) -> list[str]:
    return items if items and keep(items[0]) else []


@post(lambda result, f, g, x: result == g(f(x)))
def bad_composition(f: Callable[[T], T], g: Callable[[T], T], x: T) -> T:
    return g(x)


@post(lambda result, f, a, b: result == f(b, a))
def bad_argument_order(f: Callable[[int, int], int], a: int, b: int) -> int:
    return f(a, b)


@post(lambda result: result >= 0)
async def bad_async_callable(fetch: Callable[[str], Awaitable[int]]) -> int:
    return await fetch("count")


@post(lambda result: result >= 0)
def good_containers(a: Result[int, str], b: Maybe[str], c: ResultE[list[int]], d: IOResult[int, str]) -> int:
    return a.map(abs).value_or(0) + len(b.value_or("")) + len(c.value_or([])) + isinstance(d, IOSuccess)


@post(lambda result: result != "")
def bad_result(outcome: Result[int, str]) -> str:
    return outcome.failure() if isinstance(outcome, Failure) else "fine"


@post(lambda result: result > 0)
def bad_maybe(found: Maybe[int]) -> int:
    return found.map(lambda number: abs(number) + 1).value_or(0)


@dataclass
class Account:
    balance: int

    def fee(self) -> int:
        return 1


class Student(Account):
    def fee(self) -> int:
        return 0


@post(lambda result: result >= 0)
def bad_subclass(account: Account) -> int:
    return abs(account.balance) // account.fee()


class Rule(abc.ABC):
    def limit(self) -> int:
        raise NotImplementedError

    @post(lambda result: result > 0)
    def good_template_method(self) -> int:
        return self.limit() + 1


class Strict(Rule):
    def limit(self) -> int:
        return 0


@invariant(lambda self: 0 <= self <= 100)
class Percent(int):
    pass


@post(lambda result: result < 100)
def bad_checked_subclass(share: Percent) -> int:
    return int(share)
