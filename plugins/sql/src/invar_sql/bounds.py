"""The numbers, times and spans that short forms are given. Each reader raises `ValueError`."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple

_NUMBER = re.compile(r"[-+]?(\d{1,38}(\.\d{0,38})?|\.\d{1,38})([eE][-+]?\d{1,2})?")
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_UNITS = {spelt: size for unit, size in _SECONDS.items() for spelt in (unit[0], unit[:3], unit, f"{unit}s")}
_SPAN = re.compile(r"\s*(\d{1,9}(?:\.\d{1,9})?)\s*([a-z]+)\s*")


class Bound(NamedTuple):
    """A time's `value` is in seconds since 1970."""

    value: Decimal
    is_open: bool
    is_time: bool


def bound(key: str, text: str) -> Bound:
    """`key` is min, max, above or below. A date stands for its whole day, and a time with no offset is in UTC.

    >>> bound("max", "1970-01-01")
    Bound(value=Decimal('86400'), is_open=True, is_time=True)
    """
    is_open = key in ("above", "below")
    if _NUMBER.fullmatch(number := text.replace("_", "")):
        return Bound(Decimal(number), is_open, is_time=False)
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        seconds = Decimal(f"{moment.replace(tzinfo=moment.tzinfo or UTC).timestamp():.6f}".rstrip("0"))
        if re.fullmatch(r"\d+-\d+-\d+", text) and key in ("max", "above"):
            return Bound(seconds + _SECONDS["day"], not is_open, is_time=True)
        return Bound(seconds, is_open, is_time=True)
    raise ValueError(f"`{key}: {text}` is neither a number, such as 1.5, nor a date or time, such as 2025-01-31")


def seconds_in(span: str) -> Decimal:
    """
    >>> seconds_in("1d 6h"), seconds_in("90 minutes")
    (Decimal('108000'), Decimal('5400'))
    """
    parts = _SPAN.findall(span.lower())
    if not parts or _SPAN.sub("", span.lower()) or any(unit not in _UNITS for _, unit in parts):
        raise ValueError(f"`within: {span}` is no span of time; write one such as 30 minutes, 12h or 2 days")
    return sum((Decimal(count) * _UNITS[unit] for count, unit in parts), Decimal(0))


def tolerance_in(text: str) -> tuple[Decimal, Decimal]:
    """As an amount and a share, of which one is 0.

    >>> tolerance_in("0.5 %")
    (Decimal('0'), Decimal('0.005'))
    """
    number = text.removesuffix("%").strip() or "0"
    if not _NUMBER.fullmatch(number) or Decimal(number) < 0:
        raise ValueError(f"`tolerance: {text}` is neither an amount, such as 0.01, nor a share, such as 0.5%")
    return (Decimal(0), Decimal(number) / 100) if text.endswith("%") else (Decimal(number), Decimal(0))
