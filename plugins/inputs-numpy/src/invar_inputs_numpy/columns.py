"""A frame's columns, from a doctest's frame or from a schema."""

import datetime as dt
import sys
import types
import typing
from collections.abc import Mapping
from typing import Any, get_args, get_origin

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from invar_inputs_numpy.building import Call
from invar_inputs_numpy.cells import cell_shape, written
from invar_python.inputs import Choice, Scalar, Scope, Shape, Unsupported, constrained

# The dtypes that pandas gives to a list of such values, and those that can hold a missing one too.
_DTYPES = {
    **{kind: pd.Series([kind()]).dtype for kind in (int, float, bool, str, dt.timedelta)},
    pd.Timedelta: pd.Series([dt.timedelta()]).dtype,
    **dict.fromkeys((dt.datetime, pd.Timestamp), pd.Series([dt.datetime(2000, 1, 1)]).dtype),
}
_NULLABLE = {int: "Int64", bool: "boolean"}
_INFERRED = {str(_DTYPES[kind]) for kind in (int, float, bool, str)} - {"object"}
# Pandera's names for the arguments of its checks, and ours.
_CHECKS = {
    "greater_than": {"min_value": "gt"},
    "greater_than_or_equal_to": {"min_value": "ge"},
    "less_than": {"max_value": "lt"},
    "less_than_or_equal_to": {"max_value": "le"},
    "in_range": {"min_value": "ge", "max_value": "le"},
    "isin": {"allowed_values": "among"},
    "str_length": {"min_value": "min_length", "max_value": "max_length"},
    "str_matches": {"pattern": "pattern"},
}


@frozen
class Column:
    """A column, a series or an index. `examples` are cells, and `constraints` are for `constrained`."""

    name: Any
    dtype: Any
    may_miss: bool
    examples: tuple[Any, ...] = field(default=(), eq=False)
    constraints: Mapping[str, Any] = field(factory=dict, eq=False)

    def shape(self, scope: Scope) -> Shape:
        """Of a cell that is not missing. Raises `Unsupported`."""
        dtype = self.dtype
        if isinstance(dtype, pd.CategoricalDtype) and dtype.categories is not None and len(dtype.categories):
            return Choice(tuple(dtype.categories.tolist()), is_complete=False)
        if isinstance(dtype, pd.StringDtype | pd.CategoricalDtype):
            dtype = np.dtype(str)
        elif isinstance(dtype, pd.DatetimeTZDtype):
            dtype = dtype.base
        elif not isinstance(dtype := getattr(dtype, "numpy_dtype", dtype), np.dtype):
            raise Unsupported(f"a column of the dtype {dtype}")
        shape = cell_shape(dtype, self.examples, scope)
        # NaN is the missing value, and comes only as that.
        return constrained(evolve(shape, allows_nan=False) if isinstance(shape, Scalar) else shape, **self.constraints)

    def is_inferred(self, cells: list[Any]) -> bool:
        """Whether pandas gives the list this dtype unasked."""
        return bool(cells) and str(self.dtype) in _INFERRED and (self.dtype.kind == "f" or None not in cells)

    def values(self, cells: list[Any]) -> list[Any]:
        missing = float("nan") if isinstance(self.dtype, np.dtype) and self.dtype.kind == "f" else None
        return [missing if cell is None else written(cell, self.dtype) for cell in cells]

    def made(self, call: Call, cls: type, cells: list[Any], **keywords: Any) -> Any:
        """A `Series` or an `Index`."""
        if isinstance(dtype := self.dtype, pd.CategoricalDtype) and dtype.categories is not None:
            keywords["dtype"] = call(pd.CategoricalDtype, dtype.categories.tolist(), ordered=bool(dtype.ordered))
        elif not self.is_inferred(cells):
            keywords["dtype"] = str(dtype)
        return call(cls, self.values(cells), **keywords)


def cells_of(values: Any) -> list[Any]:
    """Those of a series or an index as plain values, with None for a missing one."""
    return [
        None if is_missing else _plain(cell) for cell, is_missing in zip(values.tolist(), values.isna(), strict=True)
    ]


def _plain(cell: Any) -> Any:
    if isinstance(cell, pd.Timestamp):
        return cell.to_pydatetime(warn=False).replace(tzinfo=None)
    return cell.to_pytimedelta() if isinstance(cell, pd.Timedelta) else cell


def observed_column(values: Any) -> Column:
    """Any dtype that has a missing value may hold one."""
    may_miss = not (isinstance(values.dtype, np.dtype) and values.dtype.kind in "iub")
    return Column(values.name, values.dtype, may_miss, tuple(cell for cell in cells_of(values) if cell is not None))


def declared_column(name: Any, annotation: Any) -> Column:
    """For a Python type or a dtype. Floats and optional types may be missing. Raises `Unsupported`."""
    is_union = get_origin(annotation) in (typing.Union, types.UnionType)
    members = get_args(annotation) if is_union else (annotation,)
    [kind, *others] = [member for member in members if member is not type(None)]
    is_optional = type(None) in members
    if get_origin(kind) is typing.Literal and not others:
        return Column(name, pd.Series(get_args(kind)).dtype, is_optional, constraints={"among": get_args(kind)})
    try:
        dtype = pd.api.types.pandas_dtype(
            _NULLABLE[kind] if is_optional and kind in _NULLABLE else _DTYPES.get(kind, kind)
        )
    except TypeError:
        dtype = None
    if dtype is None or others or (dtype == np.dtype(object) and kind not in (str, object, "object")):
        raise Unsupported(f"a column of {annotation}. Name a dtype")
    may_miss = (
        is_optional
        or dtype.kind == "f"
        or (kind not in _DTYPES and observed_column(pd.Series([], dtype=dtype)).may_miss)
    )
    return Column(name, dtype, may_miss, ("a",) if kind is str else ())


def is_pandera(schema: Any) -> bool:
    classes = schema.__mro__ if isinstance(schema, type) else type(schema).__mro__
    return "pandera" in sys.modules and any(cls.__module__.startswith("pandera.") for cls in classes)


def pandera_column(name: Any, column: Any) -> Column:
    if column.dtype is None or getattr(column, "regex", False):
        raise Unsupported(f"the column {name!r}, which has no dtype or no fixed name in its schema")
    constraints = {
        ours: check.statistics[theirs]
        for check in column.checks
        for theirs, ours in _CHECKS.get(check.name, {}).items()
        if theirs in check.statistics
    }
    is_text = str(column.dtype) == "str"
    declared = declared_column(name, str if is_text else column.dtype.type)
    return evolve(declared, may_miss=column.nullable, constraints=constraints)


def schema_columns(schema: Any) -> list[Column]:
    """From a mapping of names to types, or a class whose fields are a row's. Empty for anything else."""
    if isinstance(schema, type):
        schema = typing.get_type_hints(schema)
    return [declared_column(name, kind) for name, kind in schema.items()] if isinstance(schema, Mapping) else []
