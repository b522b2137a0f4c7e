"""The moments around which a time zone's clocks change."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

_NEW_YEAR = datetime(2024, 1, 1, tzinfo=UTC)
_HALF_AN_HOUR = timedelta(minutes=30)
_MAX_ZONES = 4


def near_clock_changes(candidates: Iterable[Any]) -> Iterator[tuple[datetime, tzinfo]]:
    """Half an hour before and after each change in the zones among the candidates, in UTC and with the zone."""
    zones = [candidate for candidate in candidates if type(candidate) is ZoneInfo]
    for zone in list(dict.fromkeys(zones))[:_MAX_ZONES]:
        for change in _changes(zone):
            yield from ((change - _HALF_AN_HOUR, zone), (change + _HALF_AN_HOUR, zone))


@cache
def _changes(zone: tzinfo) -> list[datetime]:
    def changing(start: datetime, hours: int, steps: int) -> list[datetime]:
        moments = (start + timedelta(hours=hours * step) for step in range(steps + 1))
        return [one for one, later in pairwise(moments) if _offset(one, zone) != _offset(later, zone)]

    return [hour + timedelta(hours=1) for week in changing(_NEW_YEAR, 168, 52) for hour in changing(week, 1, 168)]


def _offset(moment: datetime, zone: tzinfo) -> timedelta | None:
    return moment.astimezone(zone).utcoffset()
