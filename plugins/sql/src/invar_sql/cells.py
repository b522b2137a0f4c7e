"""A driver's values as JSON data."""

import math
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any

_MAX_DEPTH = 50


def cell_to_json(value: Any) -> Any:
    r"""NULL is None. What JSON cannot hold exactly, such as a decimal, a time or bytes, is text.

    >>> cell_to_json([None, "NULL", Decimal("1.10"), float("inf"), b"\x00\xff", date(2025, 1, 2)])
    [None, 'NULL', '1.10', 'Infinity', '\\x00ff', '2025-01-02']
    """
    return _converted(value, _MAX_DEPTH)


def _converted(value: object, depth: int) -> Any:
    match value:
        case None | bool() | int():
            return value
        case str():
            return value.encode(errors="backslashreplace").decode()
        case float():
            return value if math.isfinite(value) else str(Decimal(value))
        case Decimal():
            return format(value, "f")
        case bytes() | bytearray() | memoryview():
            return "\\x" + value.hex()
        case date() | time():
            return value.isoformat()
        case Mapping() | list() | tuple() if not depth:
            return "…"
        case Mapping():
            return {str(_converted(key, depth - 1)): _converted(item, depth - 1) for key, item in value.items()}
        case list() | tuple():
            return [_converted(item, depth - 1) for item in value]
        case set() | frozenset():
            return sorted((_converted(item, depth - 1) for item in value), key=str)
    return str(value)
