"""Shapes of numpy's arrays and scalars.

An array of one dimension is a list of cells, so all that searchers know of lists applies. Any other is its `shape` and
a list of cells that repeats until it is full. So no change to a recipe makes it ragged.
"""

import ast
import math
import sys
import types
import typing
from collections.abc import Callable, Iterator, Sequence
from inspect import Parameter
from itertools import cycle, islice
from typing import Any, get_args, get_origin

import numpy as np
from attrs import evolve, frozen

from invar_inputs_numpy.building import Call, Calls, Cells
from invar_inputs_numpy.cells import cell_shape, dtypes_of, or_missing, written
from invar_python.inputs import Field, Many, OneOf, Record, Scalar, Scope, Shape, constrained, shape_of

_USUAL_LENGTH = 4
_USUAL_DTYPES = (np.dtype("float64"), np.dtype("int64"))
_INFERRED = ("float64", "int64", "bool", "complex128")
Lengths: typing.TypeAlias = tuple[int | None, ...]
"""For each axis, its length if that is fixed."""


def array_shape(annotation: Any, scope: Scope) -> Shape | None:
    cls = get_origin(annotation) or annotation
    if annotation is vars(sys.modules.get("numpy.typing", sys)).get("ArrayLike", np):
        return OneOf((shape_of(list[float], scope), _arrays(Any, Any, scope)), is_complete=False)
    if cls is np.ndarray:
        lengths, dtype = (*map(scope.substituted, get_args(annotation)), Any, Any)[:2]
        return _arrays(lengths, (*get_args(dtype), Any)[0], scope)
    if isinstance(cls, type) and issubclass(cls, np.number | np.bool_) and not issubclass(cls, np.timedelta64):
        return OneOf(tuple(_scalar(dtype, scope) for dtype in dtypes_of(cls)), is_complete=False)
    return None


def _arrays(lengths: Any, scalar_type: Any, scope: Scope) -> Shape:
    """What the annotation leaves open comes from the doctests, and else from the code."""
    examples = [value for value in scope.examples if type(value) is np.ndarray]
    examples = [array for array in examples if array.size] or examples  # `np.array([])` is of floats by chance
    seen = [np.dtype(array.dtype.kind) if array.dtype.kind in "US" else array.dtype for array in examples]
    named = [get_origin(member) or member for member in _members(scalar_type)]
    allowed = [dtype for member in named for dtype in dtypes_of(member)]
    fitting = [dtype for dtype in seen if not allowed or any(dtypes_of(m) and np.issubdtype(dtype, m) for m in named)]
    dtypes = list(dict.fromkeys([*fitting, *allowed])) or _USUAL_DTYPES
    ranks = _ranks({array.ndim for array in examples}, scope)
    layouts = list(_declared(lengths)) or [(None,) * rank for rank in ranks]
    members = (_array(dtype, layout, examples, scope) for layout in layouts for dtype in dtypes)
    return OneOf(tuple(members), is_complete=False)


def _members(annotation: Any) -> tuple[Any, ...]:
    annotation = getattr(annotation, "__bound__", None) or annotation
    return get_args(annotation) if get_origin(annotation) in (typing.Union, types.UnionType) else (annotation,)


def _declared(lengths: Any) -> Iterator[Lengths]:
    """From `tuple[int, Literal[3]]`."""
    for member in _members(lengths):
        if get_origin(member) is tuple and ... not in (axes := get_args(member)):
            yield tuple(get_args(axis)[0] if len(get_args(axis)) == 1 else None for axis in axes)


def _ranks(seen: set[int], scope: Scope) -> list[int]:
    """The numbers of dimensions that the code and its contracts name, and those `seen` or else the least needed."""
    name, named, least = scope.parameter, set(), 1
    for node in scope.nodes():
        match node:
            case ast.Compare(ast.Attribute(ast.Name(owner), "ndim"), _, others) if owner == name:
                numbers = (part.value for other in others for part in ast.walk(other) if isinstance(part, ast.Constant))
                named |= {number for number in numbers if type(number) is int and number < 6}
                named |= {max(named, default=0) + 1} if isinstance(node.ops[0], ast.Gt) else set()
            case (
                ast.Compare(ast.Attribute(ast.Name(owner), "shape"), _, [ast.Tuple(axes)])
                | ast.Assign([ast.Tuple(axes)], ast.Attribute(ast.Name(owner), "shape"))
                | ast.Subscript(ast.Name(owner), ast.Tuple(axes))
            ) if owner == name:
                added = ("None", "newaxis", "...")
                least = max(least, sum(not ast.unparse(axis).endswith(added) for axis in axes))
            case ast.Subscript(ast.Attribute(ast.Name(owner), "shape"), ast.Constant(int(axis))) if owner == name:
                least = max(least, axis + 1)
            case ast.Call(ast.Attribute(ast.Name(owner)), [], keywords) | ast.Call(_, [ast.Name(owner)], keywords):
                given = (getattr(keyword.value, "value", None) for keyword in keywords if keyword.arg == "axis")
                least = max([least, *(axis + 1 for axis in given if owner == name and type(axis) is int)])
    return sorted(named | (seen or {least}))


def _array(dtype: Any, layout: Lengths, examples: Sequence[Any], scope: Scope) -> Shape:
    alike = [array for array in examples if array.dtype.kind == dtype.kind and array.ndim == len(layout)]
    cell = cell_shape(dtype, [cell for array in alike for cell in _cells(array)], scope)
    cell = or_missing(cell) if dtype.kind in "mM" else cell
    if len(layout) == 1:
        return constrained(Many(Vector(dtype), cell), min_length=layout[0], max_length=layout[0])
    axes = tuple(
        Field(str(axis), Scalar(int, length, length))
        if length is not None
        else Field(str(axis), Scalar(int, 0, max([_USUAL_LENGTH, *(array.shape[axis] for array in alike)])))
        for axis, length in enumerate(layout)
    )
    fields = (
        Field("shape", Record(axes, "tuple"), Parameter.POSITIONAL_ONLY),
        Field("flat", Many(list, cell, min_size=1, usual_size=16), Parameter.POSITIONAL_ONLY),
    )
    return Record(fields, factory=Grid(dtype), is_transparent=False)


def _scalar(dtype: Any, scope: Scope) -> Shape:
    value = Field("value", cell_shape(dtype, (), scope), Parameter.POSITIONAL_ONLY)
    return Record((value,), factory=_Number(dtype.type), is_transparent=False, is_wrapper=True)


def _cells(array: Any) -> list[Any]:
    # In days or nanoseconds, `tolist` gives dates or whole numbers.
    plain = array.astype(f"{array.dtype.kind}8[us]") if array.dtype.kind in "mM" else array
    return list(plain.ravel().tolist())


@frozen
class _Array(Cells):
    dtype: Any

    @property
    def _name(self) -> str:
        return {"U": "str", "S": "bytes", "T": "T"}.get(self.dtype.kind, str(self.dtype))

    def _made(self, call: Call, lengths: tuple[int, ...], cells: Sequence[Any]) -> Any:
        if 0 in lengths and len(lengths) > 1:
            return call(np.zeros, lengths, dtype=self._name)
        nested = [written(cell, self.dtype) for cell in islice(cycle(cells), math.prod(lengths))]
        for length in reversed(lengths[1:]):
            nested = [nested[start : start + length] for start in range(0, len(nested), length)]
        keywords = {} if nested and self._name in _INFERRED else {"dtype": self._name}
        return call(np.array, nested if lengths else nested[0], **keywords)

    def _own_cells(self, value: Any) -> list[Any]:
        is_text = value.dtype.kind == self.dtype.kind in "US"
        if type(value) is not np.ndarray or not (is_text or value.dtype == self.dtype):
            raise ValueError("it is no array of this dtype")
        return _cells(value)


class Vector(_Array):
    def make(self, call: Call, *parts: Any) -> Any:
        return self._made(call, (len(parts[0]),), parts[0])

    def parts_of(self, value: Any) -> tuple[Any, ...]:
        [_] = value.shape
        return (self._own_cells(value),)

    def with_cells(self, shape: Many, column: str | None, change: Callable[[Shape], Shape]) -> Shape:
        return shape if column else evolve(shape, element=change(shape.element))


class Grid(_Array):
    def make(self, call: Call, *parts: Any) -> Any:
        return self._made(call, *parts)

    def parts_of(self, value: Any) -> tuple[Any, ...]:
        return value.shape, self._own_cells(value) or _cells(np.zeros(1, self.dtype))

    def with_cells(self, shape: Any, column: str | None, change: Callable[[Shape], Shape]) -> Shape:
        lengths, flat = shape.fields
        changed = evolve(flat, shape=evolve(flat.shape, element=change(flat.shape.element)))
        result: Shape = shape if column else evolve(shape, fields=(lengths, changed))
        return result


@frozen
class _Number(Calls):
    kind: type

    def make(self, call: Call, *parts: Any) -> Any:
        return call(self.kind, *parts)

    def parts_of(self, value: Any) -> tuple[Any, ...]:
        if isinstance(value, np.generic) and type(value) is not self.kind:
            raise ValueError("it is of another dtype")
        return (value.item() if isinstance(value, np.generic) else value,)
