"""The values of one dtype, as plain Python values."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import evolve

from invar_python.inputs import Choice, OneOf, Scalar, Scope, Shape, Unsupported, constrained, observed_shape, shape_of

_MAX_HINTS = 4
# Within these, a count of nanoseconds fits 64 bits.
_FIRST_DAY, _LAST_DAY = dt.datetime(1678, 1, 1), dt.datetime(2261, 12, 31)
_MEMBERS = {
    np.floating: ("float64", "float32"),
    np.complexfloating: ("complex128",),
    np.signedinteger: ("int64", "int32", "int8"),
    np.unsignedinteger: ("uint8", "uint64"),
    np.integer: ("int64", "int32", "uint8"),
    np.inexact: ("float64", "float32", "complex128"),
    np.number: ("float64", "int64", "uint8"),
    np.datetime64: ("datetime64[us]", "datetime64[D]"),
    np.timedelta64: ("timedelta64[us]",),
}
MISSING = Choice((None,))


def dtypes_of(scalar_type: Any) -> list[Any]:
    """Some of those that a type such as `np.floating` stands for. Empty if it says nothing."""
    if scalar_type is Any or scalar_type is np.generic or not isinstance(scalar_type, type):
        return []
    return [np.dtype(name) for name in _MEMBERS.get(scalar_type, [scalar_type])]


def cell_shape(dtype: Any, examples: Sequence[Any], scope: Scope) -> Shape:
    """With no missing value but a float's NaN. `examples` are cells of the doctests. Raises `Unsupported`."""
    scope = evolve(scope, has_zones=False, examples=examples)
    hints = tuple(dict.fromkeys(value for value in examples if type(value) is str))[:_MAX_HINTS]
    match dtype.kind:
        case "i" | "u":
            return Scalar(int, int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
        case "f":
            return Scalar(float, hints=(0.0, 1.0, float(np.finfo(dtype).max)) if dtype.itemsize < 8 else ())
        case "U" | "T":
            return Scalar(str, hints=hints)
        case "b" | "c" | "S" | "m":
            return shape_of({"b": bool, "c": complex, "S": bytes, "m": dt.timedelta}[dtype.kind], scope)
        case "M":
            return constrained(shape_of(dt.datetime, scope), ge=_FIRST_DAY, le=_LAST_DAY)
        case "O" if any(value is not None for value in examples):
            is_text = all(type(value) is str for value in examples)
            return Scalar(str, hints=hints) if is_text else observed_shape(examples, scope)
        case "O":
            return shape_of(int | str | float, scope)
    raise Unsupported(f"the dtype {dtype}")


def or_missing(shape: Shape) -> OneOf:
    return OneOf((shape, MISSING), is_complete=False)


def written(cell: Any, dtype: Any) -> Any:
    """A moment as text, which is shorter to read and needs no import."""
    if dtype.kind == "M" and cell is not None:
        is_day = cell.time() == dt.time() or str(dtype).endswith("[D]")
        return (cell.date() if is_day else cell).isoformat()
    return cell
