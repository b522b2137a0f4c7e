"""Each `bad_` function breaks its contract on some input; each `good_` one never does."""

from __future__ import annotations

import threading
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from invar_runtime import post, pre

if TYPE_CHECKING:
    import random
    from collections.abc import AsyncIterable, Generator, Iterator, Sequence
    from decimal import Decimal
    from typing import TextIO, TypeAlias

    Prices: TypeAlias = Sequence[Decimal]

COUPONS = {"SAVE5": (500, 1000), "SAVE20": (2000, 2500), "SAVE60": (6000, 5000)}


@dataclass
class Basket:
    prices: Prices


@post(lambda result: result < 2)
def bad_names_for_type_checkers(basket: Basket) -> int:
    return len(basket.prices)


@post(lambda result: result < 2)
async def bad_async_source(source: AsyncIterable[int]) -> int:
    return len([each async for each in source])


@post(lambda result: result < 2)
def bad_generator_source(source: Generator[int, None, None]) -> int:
    return len(list(source))


@post(lambda result: result < 0.9)
def bad_chance(rng: random.Random) -> float:
    return rng.random()


@post(lambda result: result < 2)
def bad_open_file(file: TextIO) -> int:
    return len(file.readlines())


@post(lambda result: result >= 0)
def good_default(groups: defaultdict[str, list[int]], key: str) -> int:
    return len(groups[key])


@pre(lambda count: 0 <= count < 100)
def bad_once_consumed(count: int) -> Iterator[int]:
    return (10 // (5 - each) for each in range(count))


@post(lambda result: result is None)
def bad_before_it_is_consumed(count: int) -> Iterator[int]:
    return iter([count])


@pre(lambda start, hours: start.tzinfo is not None and 2000 <= start.year <= 2035 and 0 < hours <= 72)
@post(lambda result, start, hours: round(result.timestamp() - start.timestamp()) == hours * 3600)
def bad_summer_time(start: datetime, hours: int) -> datetime:
    return start.astimezone(ZoneInfo("Europe/Berlin")) + timedelta(hours=hours)


@pre(lambda size: 0 <= size < 10**11)
@post(lambda result: result < 1024)
def bad_next_unit(size: int) -> float:
    value = float(size)
    while value >= 1024:
        value /= 1024
    return round(value, 1)


@post(lambda result, names: len(set(result)) == len(names))
def bad_numbered_duplicates(names: list[str]) -> list[str]:
    counts = [names[: at + 1].count(name) for at, name in enumerate(names)]
    return [name if count == 1 else f"{name} ({count})" for name, count in zip(names, counts, strict=True)]


@dataclass
class Line:
    quantity: int
    cents: int


@pre(lambda lines: all(1 <= line.quantity <= 99 and line.cents > 0 for line in lines))
@post(lambda result: result >= 0)
def bad_table_row(lines: list[Line], coupon: str | None) -> int:
    total = sum(line.quantity * line.cents for line in lines)
    off, minimum = COUPONS.get(coupon or "", (0, 0))
    return total - off if total >= minimum else total


class Meter:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.count = 0

    @post(lambda self, by, old: self.count == old.self.count + by)
    def good_with_a_lock(self, by: int) -> None:
        with self._lock:
            self.count += by
