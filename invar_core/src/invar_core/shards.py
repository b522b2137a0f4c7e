"""Dividing one run between machines that do not talk to each other, by the times that earlier runs recorded."""

import heapq
import re
from collections.abc import Collection, Mapping
from typing import Any

from attrs import evolve, frozen

from invar_core.cache import digest
from invar_core.context import Context
from invar_core.errors import UsageError
from invar_core.report import Check, Piece, Report, ShardRecord
from invar_core.vocabulary import Outcome

MAX_SHARDS = 1000
KIND = "shard"
# The slot for the times of the parts that cannot be divided.
WHOLE_PARTS = ""
_TIMES_FORMAT = "1"


@frozen
class Shard:
    """The first shard also does whatever cannot be divided. `head_start` is the seconds of that in other parts."""

    index: int
    count: int
    head_start: float = 0.0

    @classmethod
    def parse(cls, text: str) -> "Shard":
        numbers = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not (numbers and 1 <= int(numbers[1]) <= int(numbers[2]) <= MAX_SHARDS):
            advice = f"Write I/N, such as 2/4. I counts from 1 to N, and N is at most {MAX_SHARDS}."
            raise UsageError(f"{text!r} is not a shard.", advice)
        return cls(int(numbers[1]), int(numbers[2]))

    def report(self, own: Report, pieces: Collection[Piece]) -> Report:
        """`own`, with what `invar merge` needs."""
        detail = "the other shards check the rest; `invar merge` on all their JSON reports gives the verdict"
        others = Check(f"shard {self.index}/{self.count}", KIND, Outcome.SKIPPED, detail=detail)
        checks = (*(check for check in own.checks if check.kind != KIND), others)
        return evolve(own, checks=checks, shard=ShardRecord(self.index, self.count, tuple(pieces)))


class Division:
    """One part's units of work, of which `own` are this run's. Without a shard, that is all of them.

    Those in `pinned` go to the first shard. `inputs` is a digest of what is checked, the same on every machine.
    """

    def __init__(
        self, context: Context, part: str, units: Collection[str], pinned: Collection[str] = (), inputs: str = ""
    ) -> None:
        self._context, self._part, self._inputs = context, part, inputs
        self._units = self.own = {*units, *pinned}
        if shard := context.shard:
            known = recorded_times(context, part)
            usual = sum(known.values()) / len(known) if known else 1.0
            head_start = shard.head_start + sum(known.get(unit, usual) for unit in sorted(pinned))
            times = {unit: known.get(unit, usual) for unit in self._units.difference(pinned)}
            self.own = balanced(times, shard.count, head_start)[shard.index - 1]
            self.own.update(pinned if shard.index == 1 else ())

    def conclude(self, report: Report, seconds: Mapping[str, float], data: Any) -> Report:
        """Record the units' times. A shard leaves that to the merge, or the next shard would divide otherwise."""
        if not (shard := self._context.shard):
            record_times(self._context, self._part, seconds)
            return report
        plan = digest(self._inputs, *sorted(self._units))
        own = {unit: seconds.get(unit) for unit in sorted(self.own)}
        return shard.report(report, [Piece(part=self._part, plan=plan, units=len(self._units), seconds=own, data=data)])


def balanced(times: Mapping[str, float], count: int, head_start: float = 0.0) -> list[set[str]]:
    """The longest unit first, each to the share that has least so far."""
    shares: list[set[str]] = [set() for _ in range(count)]
    loads = sorted((0.0 if index else head_start, 0, index) for index in range(count))
    for unit in sorted(times, key=lambda unit: (-times[unit], unit)):
        load, size, index = loads[0]
        shares[index].add(unit)
        heapq.heapreplace(loads, (load + times[unit], size + 1, index))
    return shares


def recorded_times(context: Context, part: str) -> dict[str, float]:
    return context.cache("times").get(part, _TIMES_FORMAT) or {}


def record_times(context: Context, part: str, seconds: Mapping[str, float]) -> None:
    if seconds:
        context.cache("times").put(part, _TIMES_FORMAT, recorded_times(context, part) | dict(seconds))
