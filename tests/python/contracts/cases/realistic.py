"""Inputs that take more than a type to make: objects with a past, validated records, related values, listed values."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from invar_runtime import post, pre, strategy


class Ring:
    def __init__(self) -> None:
        self.items: list[int] = []

    @post(lambda self: len(self.items) <= 2)
    def bad_push(self, item: int) -> None:
        if len(self.items) > 2:
            self.items.pop(0)
        self.items.append(item)

    def save(self) -> None:
        self.file = open("ring.txt", "w")  # noqa: PTH123, SIM115

    @pre(lambda self: self.items)
    def good_newest(self) -> int:
        return self.items[-1]


@dataclass(frozen=True)
class Stay:
    room: str
    start: date
    end: date

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-C]\d{3}", self.room) or not 0 < (self.end - self.start).days <= 30:
            raise ValueError("refused")

    @post(lambda result: result > 0)
    def bad_nights(self) -> int:
        return self.end.timetuple().tm_yday - self.start.timetuple().tm_yday


@strategy(stay=[Stay("A100", date(2020, 1, 1), date(2020, 1, 2))])
@post(lambda result: result > 2020)
def bad_listed(stay: Stay) -> int:
    return stay.end.year


@strategy(day={"min_value": date(2020, 3, 1), "max_value": date(2020, 5, 31)})
@post(lambda result: 3 <= result <= 5)
def good_date_bounds(day: date) -> int:
    return day.month


@pre(lambda text: date.fromisoformat(text).year >= 2000)
@post(lambda result: result <= 4)
def bad_quarter(text: str) -> int:
    return date.fromisoformat(text).month // 3 + 1


@post(lambda result: result[0] <= result[1])
def bad_reads_twice(items: Iterable[int]) -> tuple[int, int]:
    return min(items, default=0), max(items, default=0)


@pre(lambda tries: 1 <= tries <= 3)
async def good_back_off(tries: int) -> None:
    await asyncio.sleep(60 * tries)


def distance(n: int) -> int:
    return abs(n)


bad_assigned = post(lambda result: result > 0)(distance)
