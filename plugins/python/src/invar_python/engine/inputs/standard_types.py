"""Shapes of the built-in and standard types that take no type arguments."""

import datetime as dt
import fractions
import io
import ipaddress
import pathlib
import random
import sys
import uuid
from decimal import Decimal
from functools import cache
from inspect import Parameter
from itertools import pairwise
from typing import Any, BinaryIO, TextIO
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from attrs import evolve

from invar_python.engine.inputs.shapes import OMITTED, Choice, Field, Many, OneOf, Record, Scalar, Shape


def _whole(name: str, low: int | None = None, high: int | None = None, default: Any = OMITTED) -> Field:
    return Field(name, Scalar(int, low, high), default=default)


def _from_text(factory: type, *hints: str) -> Record:
    """The field's name tells `recipe_of` to read the value back with `str`."""
    field = Field("__str__", Scalar(str, hints=hints), Parameter.POSITIONAL_ONLY)
    return Record((field,), factory=factory, is_transparent=False, hints=((hints[0],),))


_DAY = (_whole("year", 1, 9999), _whole("month", 1, 12), _whole("day", 1, 31))
_CLOCK = (
    *(_whole(name, 0, high, 0) for name, high in (("hour", 23), ("minute", 59), ("second", 59))),
    _whole("microsecond", 0, 999_999, 0),
)
_TURNING_DAYS = (
    *((2000, 1, 1), (2024, 2, 29), (2023, 2, 28), (2023, 12, 31), (2024, 12, 30), (2021, 1, 3), (2023, 1, 31)),
    *((2023, 3, 31), (2023, 8, 31), (2023, 11, 30), (2000, 2, 29), (2100, 2, 28), (1900, 2, 28), (1970, 1, 1)),
)
_TURNING_TIMES = ((0, 0, 0, 0), (23, 59, 59, 999_999), (12, 0, 0, 0))
_MOMENTS = tuple(day + time for day in _TURNING_DAYS for time in _TURNING_TIMES[:2])
_ZONES = (dt.UTC, dt.timezone(dt.timedelta(hours=5, minutes=30)), dt.timezone(dt.timedelta(hours=-8)))
_SPAN = (_whole("days", -100_000, 100_000, 0), _whole("seconds", 0, 86_399, 0), _whole("microseconds", 0, 999_999, 0))
_PATHS = (pathlib.Path, pathlib.PurePath, pathlib.PurePosixPath, pathlib.PureWindowsPath)
_ANY_FLOAT = Scalar(float)
_BOUND = OneOf((Choice((None,)), Scalar(int)))

AWARE_DATETIME = Record(
    (*_DAY, *_CLOCK, Field("tzinfo", Choice((*_ZONES, None)), Parameter.KEYWORD_ONLY)),
    factory=dt.datetime,
    hints=tuple((*moment, 0) for moment in _MOMENTS),
)


@cache
def named_zones() -> tuple[dt.tzinfo, ...]:
    """None, on a system with no time zone data."""
    try:
        return tuple(map(ZoneInfo, ("UTC", "Europe/Berlin", "America/New_York", "Asia/Kolkata")))
    except ZoneInfoNotFoundError:
        return ()


@cache
def aware_datetime(zones: tuple[dt.tzinfo, ...]) -> Record:
    """Also in `zones`, and above all on the days when their clocks change."""
    known = (*_ZONES, None)
    days = [dt.datetime(2024, 1, 1, 12) + dt.timedelta(number) for number in range(366)]
    changes = [
        (day.year, day.month, day.day, hour, 30, 0, 0, index)
        for index, zone in enumerate(zones, len(known))
        for eve, after in pairwise(days)
        if zone.utcoffset(eve) != zone.utcoffset(after)
        for day, hour in ((eve, 12), (after, 0))
    ]
    zone_field = evolve(AWARE_DATETIME.fields[-1], shape=Choice((*known, *zones)))
    hints = AWARE_DATETIME.hints
    return evolve(AWARE_DATETIME, fields=(*_DAY, *_CLOCK, zone_field), hints=(hints[0], *changes, *hints[1:]))


def _file_of(factory: type, kind: type) -> Record:
    return Record((Field("content", Scalar(kind), Parameter.POSITIONAL_ONLY),), factory=factory, is_transparent=False)


STANDARD_SHAPES: dict[Any, Shape] = {
    **dict.fromkeys((None, type(None)), Choice((None,))),
    bool: Choice((False, True)),
    **{kind: Scalar(kind) for kind in (int, float, str, bytes, Decimal)},
    complex: Record((Field("real", _ANY_FLOAT), Field("imag", _ANY_FLOAT)), factory=complex),
    bytearray: Record((Field("source", Scalar(bytes)),), factory=bytearray, is_transparent=False),
    memoryview: Record((Field("obj", Scalar(bytes)),), factory=memoryview, is_transparent=False),
    range: Record((_whole("start", -1000, 1000), _whole("stop", -1000, 1000)), factory=range, is_transparent=False),
    slice: Record(
        tuple(Field(name, _BOUND) for name in ("start", "stop", "step")), factory=slice, is_transparent=False
    ),
    fractions.Fraction: Record(
        (_whole("numerator"), _whole("denominator", 1)), factory=fractions.Fraction, is_transparent=False
    ),
    dt.date: Record(_DAY, factory=dt.date, hints=_TURNING_DAYS),
    dt.time: Record(_CLOCK, factory=dt.time, hints=_TURNING_TIMES),
    dt.datetime: Record((*_DAY, *_CLOCK), factory=dt.datetime, hints=_MOMENTS),
    dt.timedelta: Record(_SPAN, factory=dt.timedelta, is_transparent=False),
    dt.timezone: Choice(_ZONES, is_complete=False),
    dt.tzinfo: Choice(_ZONES, is_complete=False),
    random.Random: Record((_whole("x", 0, 2**32 - 1),), factory=random.Random, is_transparent=False),
    **dict.fromkeys((io.StringIO, TextIO), _file_of(io.StringIO, str)),
    **dict.fromkeys((io.BytesIO, BinaryIO), _file_of(io.BytesIO, bytes)),
    uuid.UUID: Record((Field("int", Scalar(int, 0, 2**128 - 1), Parameter.KEYWORD_ONLY),), factory=uuid.UUID),
    ipaddress.IPv4Address: Record((_whole("ip", 0, 2**32 - 1),), factory=ipaddress.IPv4Address, is_transparent=False),
    ipaddress.IPv6Address: Record((_whole("ip", 0, 2**128 - 1),), factory=ipaddress.IPv6Address, is_transparent=False),
    ipaddress.IPv4Network: _from_text(ipaddress.IPv4Network, "10.0.0.0/24", "10.0.0.0/31", "10.0.0.1/32", "0.0.0.0/0"),
    ipaddress.IPv6Network: _from_text(ipaddress.IPv6Network, "fd00::/120", "fd00::/127", "::1/128", "::/0"),
    **{kind: _from_text(kind, "a", "a/b.txt", "/", "..", ".hidden", "a.tar.gz") for kind in _PATHS},
}

if sys.version_info >= (3, 14):
    from string.templatelib import Interpolation, Template

    _VALUE = Field("value", OneOf((Scalar(str), Scalar(int))), Parameter.POSITIONAL_ONLY)
    _INTERPOLATION = STANDARD_SHAPES[Interpolation] = Record((_VALUE,), factory=Interpolation, is_transparent=False)
    _PARTS = Field("parts", Many(tuple, OneOf((Scalar(str), _INTERPOLATION))), Parameter.VAR_POSITIONAL)
    STANDARD_SHAPES[Template] = Record((_PARTS,), factory=Template, is_transparent=False)
