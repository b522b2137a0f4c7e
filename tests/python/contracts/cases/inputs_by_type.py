"""Each `bad_` function breaks its contract on some input of its type; each `good_` one never does."""

from __future__ import annotations

import abc
import enum
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePosixPath
from typing import Annotated, Any, Generic, Literal, NamedTuple, NewType, NotRequired, TypedDict, TypeVar, Union
from uuid import UUID

import attrs

from invar_runtime import post, pre

T = TypeVar("T")
UserId = NewType("UserId", int)
Json = Union[int, str, None, list["Json"], dict[str, "Json"]]
QuotedParts = Union[int, "list[QuotedParts]", "dict[str, QuotedParts]"]
QuotedWhole = "int | list[QuotedWhole]"


class Access(enum.Flag):
    READ = 1
    WRITE = 2


class Line(TypedDict):
    cents: int
    discount: NotRequired[int]


class Point(NamedTuple):
    x: int
    y: int = 0


@attrs.frozen
class Parcel:
    grams: int = attrs.field(validator=attrs.validators.gt(0))
    _label: str = ""


@dataclass
class Node:
    value: int
    left: Node | None = None
    right: Node | None = None


@dataclass
class Folder:
    size: int
    children: list[Folder] = field(default_factory=list)


@dataclass(frozen=True)
class Box(Generic[T]):
    item: T


@dataclass(frozen=True)
class Range:
    low: int
    high: int

    def __post_init__(self) -> None:
        if self.low > self.high:
            raise ValueError("empty range")


class Account:
    def __init__(self, opening: int, currency: str = "EUR") -> None:
        if opening < 0 or len(currency) != 3:
            raise ValueError("refused")
        self._cents = opening


class Figure(abc.ABC):
    @abc.abstractmethod
    def area(self) -> int: ...


@dataclass
class Square(Figure):
    side: int

    def area(self) -> int:
        return self.side * abs(self.side)


@pre(lambda items: len(items) > 0)
@post(lambda result: result >= 0)
def bad_average(items: list[float]) -> float:
    return sum(items) / len(items)


@post(lambda result: result in (1, 2))
def bad_literal(mode: Literal["fast", "safe", "off"]) -> int:
    return {"fast": 1, "safe": 2}.get(mode, 0)


@post(lambda result: result >= 0)
def bad_new_type(user: UserId) -> int:
    return user


@post(lambda result: len(result) > 0)
def bad_flag(access: Access) -> str:
    return {Access.READ: "r", Access.WRITE: "w", Access(0): "-"}[access]


@pre(lambda line: line["cents"] >= 0)
@post(lambda result: result >= 0)
def bad_missing_key(line: Line) -> int:
    return max(line["cents"] - line["discount"], 0)


@post(lambda result: result >= 0)
def bad_named_tuple(point: Point) -> int:
    return abs(point.x) + point.y


@post(lambda result: result > 0)
def bad_attrs(parcel: Parcel) -> int:
    return parcel.grams // 10


@post(lambda result: result > 0)
def good_attrs(parcel: Parcel) -> int:
    return parcel.grams


@post(lambda result: result <= 2)
def bad_tree_height(node: Node) -> int:
    def height(each):
        return 0 if each is None else 1 + max(height(each.left), height(each.right))

    return height(node)


@post(lambda result: result >= 1)
def good_folder_count(folder: Folder) -> int:
    return 1 + sum(good_folder_count(child) for child in folder.children)


@post(lambda result: result >= 1)
def bad_json_leaves(value: Json) -> int:
    if isinstance(value, list):
        return len(value)
    return 1


@post(lambda result: result >= 1)
def bad_quoted_recursive_aliases(first: QuotedParts, second: QuotedWhole) -> int:
    return len(first) if isinstance(first, dict) and isinstance(second, list) else 1


@post(lambda result: len(result) > 0)
def bad_generic(box: Box[str]) -> str:
    return box.item


@post(lambda result: result >= 0)
def good_refused_construction(span: Range) -> int:
    return span.high - span.low


@post(lambda result: result >= 0)
def good_plain_class(account: Account) -> int:
    return account._cents


@post(lambda result: result >= 0)
def bad_abstract(figure: Figure) -> int:
    return figure.area()


@post(lambda result: result >= 0)
def good_annotated(count: Annotated[int, "items"], pair: tuple[int, str], rest: tuple[bool, ...]) -> int:
    return abs(count) + len(pair[1]) + sum(rest)


@post(lambda result: result >= 0)
def good_containers(a: set[int], b: frozenset[str], c: deque[int], d: Mapping[str, list[int]], e: Counter[str]) -> int:
    return len(a) + len(b) + len(c) + len(d) + len(e)


@post(lambda result: result is not None)
def bad_first(items: Iterable[T]) -> T:
    return next(iter(items))


@post(lambda result: result >= 0)
def good_iterator(items: Iterator[int], others: Sequence[Any]) -> int:
    return len(list(items)) + len(others)


@post(lambda result: result >= 0)
def bad_callable(score: Callable[[str], int]) -> int:
    return score("a")


@pre(lambda day: 2000 <= day.year <= 2100)
@post(lambda result, day: result > day)
def bad_next_month(day: date) -> date:
    return day.replace(year=day.year + day.month // 12, month=day.month % 12 + 1)


@post(lambda result: 1 <= result <= 12)
def bad_clock_hour(moment: datetime) -> int:
    return moment.hour % 12


@pre(lambda moment: moment.tzinfo is not None and 2000 <= moment.year <= 2100)
@post(lambda result: result.tzinfo is UTC)
def good_aware(moment: datetime) -> datetime:
    return moment.astimezone(UTC)


@pre(lambda span: span > timedelta(0))
@post(lambda result: result > 0)
def bad_whole_seconds(span: timedelta, start: time) -> int:
    return span.seconds


@pre(lambda total: total.is_finite() and 0 <= total <= 1000)
@post(lambda result, total: sum(result) == total.quantize(Decimal("0.01")))
def bad_thirds(total: Decimal) -> list[Decimal]:
    return [(total / 3).quantize(Decimal("0.01"))] * 3


@post(lambda result: result >= 0)
def good_standard_types(ratio: Fraction, key: UUID, path: PurePosixPath, number: complex, data: bytearray) -> int:
    return ratio.denominator + key.int + len(path.parts) + len(data)


@post(lambda result: isinstance(result, str))
def bad_decode(data: bytes) -> str:
    return data.decode()


@post(lambda result: result >= 0)
def bad_variadic(*amounts: int, **fees: int) -> int:
    return sum(map(abs, amounts)) + sum(fees.values())


@post(lambda result: result >= 0)
def bad_unannotated(amounts, bonus=5):
    """
    >>> bad_unannotated([1, 2])
    8
    """
    return sum(amounts) + abs(bonus)
