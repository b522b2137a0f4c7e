"""Reading preconditions on arrays and frames, so that most generated ones are valid.

As with lists, a limit only shuts out values that the condition certainly refuses.
"""

import ast
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, TypeAlias

from attrs import evolve

from invar_inputs_numpy.arrays import Grid, Vector
from invar_inputs_numpy.building import Cells
from invar_inputs_numpy.cells import MISSING
from invar_python.inputs import ConditionReader, Many, OneOf, Shape, builder_of, constrained

Change: TypeAlias = Callable[[Shape], Shape]
Found: TypeAlias = Iterator[tuple[tuple[str, ...], Change]]

_BOUNDS: dict[type, tuple[str, ...]] = {
    ast.Gt: ("gt",),
    ast.GtE: ("ge",),
    ast.Lt: ("lt",),
    ast.LtE: ("le",),
    ast.Eq: ("ge", "le"),
}
_MIRRORED = {"gt": "lt", "ge": "le", "lt": "gt", "le": "ge"}
_IS_MISSING = ("isna", "isnull", "isnan", "isnat")
_MAX_LENGTH = 100


def limits(condition: ast.expr, reader: ConditionReader) -> Found:
    match condition:
        case ast.UnaryOp(ast.Not(), operand):
            name, subject = _applied(operand, reader)
            if name == "any":
                yield from _of_each(ast.UnaryOp(ast.Invert(), _reduced(subject, "any", reader)), reader)
        case ast.Compare(ast.Attribute(_, "shape") as shape, [ast.Eq()], [ast.Tuple(lengths)]):
            for axis, length in enumerate(lengths):
                yield from limits(ast.Compare(ast.Subscript(shape, ast.Constant(axis)), [ast.Eq()], [length]), reader)
        case ast.Compare(first, operators, others):
            for (left, right), operator in zip(pairwise([first, *others]), operators, strict=True):
                for bound in _BOUNDS.get(type(operator), ()):
                    yield from _of_whole(left, bound, reader.value(right), reader)
                    yield from _of_whole(right, _MIRRORED[bound], reader.value(left), reader)
        case ast.Call() if _applied(condition, reader)[0] == "all":
            yield from _of_each(_reduced(condition, "all", reader), reader)


def _applied(node: ast.expr, reader: ConditionReader) -> tuple[str, ast.expr]:
    """The name and the subject in `xs.min()`, `np.min(xs)` and `min(xs)`. The name is empty for anything else."""
    match node:
        case ast.Call(ast.Attribute(subject, name), [], []):
            return name, subject
        case ast.Call(function, [subject], []):
            known = reader.value(function)
            if str(getattr(known, "__module__", "numpy")).partition(".")[0] in ("builtins", "numpy", "pandas"):
                return getattr(known, "__name__", ""), subject
    return "", node


def _reduced(node: ast.expr, name: str, reader: ConditionReader) -> ast.expr:
    """The test inside `(frame > 0).all().all()`."""
    while (applied := _applied(node, reader))[0] == name:
        node = applied[1]
    return node


def _of_whole(node: ast.expr, bound: str, value: Any, reader: ConditionReader) -> Found:
    """For a comparison of an extreme or of a length."""
    name, subject = _applied(node, reader)
    if (name, bound[0]) in (("min", "g"), ("max", "l")):
        yield from _bounded(subject, bound, value, reader)
    lengths: dict[int | None, Any] = {0: value} if name == "len" else {}
    match node:
        case ast.Attribute(subject, "size"):
            lengths = {None: value}
        case ast.Subscript(ast.Attribute(subject, "shape"), ast.Constant(int(axis))):
            lengths = {axis: value}
    for place, length in lengths.items():
        if type(length) is int and (route := reader.route(subject)):
            yield route, partial(_with_length, place, bound, length)


def _with_length(axis: int | None, bound: str, length: int, shape: Any) -> Shape:
    """The axis None is that of all the cells."""
    builder, length = builder_of(shape), length + {"gt": 1, "lt": -1}.get(bound, 0)
    is_least = bound[0] == "g"
    if isinstance(shape, Many) and isinstance(builder, Vector if axis is None else Cells) and not axis:
        return constrained(shape, **{"min_length" if is_least else "max_length": length})
    changed: Shape = shape
    if isinstance(builder, Grid) and axis is not None and axis < len(shape.fields[0].shape.fields):
        lengths, flat = shape.fields
        axes = list(lengths.shape.fields)
        own = axes[axis].shape
        # An axis is short only by habit, so its end gives way.
        own = evolve(own, high=min(length + 1, _MAX_LENGTH)) if is_least and own.low < own.high <= length else own
        axes[axis] = evolve(axes[axis], shape=constrained(own, **{"ge" if is_least else "le": length}))
        changed = evolve(shape, fields=(evolve(lengths, shape=evolve(lengths.shape, fields=tuple(axes))), flat))
    return changed


def _of_each(test: ast.expr, reader: ConditionReader) -> Found:
    """For a test that every cell passes."""
    name, subject = _applied(test, reader)
    match test:
        case ast.BinOp(left, ast.BitAnd(), right):
            yield from (*_of_each(left, reader), *_of_each(right, reader))
        case ast.Compare(left, [operator], [right]):
            for bound in _BOUNDS.get(type(operator), ()):
                yield from _bounded(left, bound, reader.value(right), reader)
                yield from _bounded(right, _MIRRORED[bound], reader.value(left), reader)
        case ast.Call(ast.Attribute(subject, "between"), [low, high]):
            yield from _in_cells(subject, partial(constrained, ge=reader.value(low), le=reader.value(high)), reader)
        case ast.Call(ast.Attribute(subject, "isin"), [options]):
            if type(values := reader.value(options)) in (list, tuple, set, frozenset):
                yield from _in_cells(subject, partial(constrained, among=values), reader)
        case ast.UnaryOp(ast.Invert(), operand) if (negated := _applied(operand, reader))[0] in _IS_MISSING:
            yield from _in_cells(negated[1], _present, reader)
        case _ if name in ("notna", "notnull"):
            yield from _in_cells(subject, _present, reader)
        case _ if name == "isfinite":
            yield from _in_cells(subject, lambda cell: constrained(_present(cell), allow_inf_nan=False), reader)


def _bounded(subject: ast.expr, bound: str, value: Any, reader: ConditionReader) -> Found:
    name, inner = _applied(subject, reader)
    if type(value) not in (int, float):
        return
    if name in ("abs", "absolute") and bound[0] == "l":
        yield from _in_cells(inner, partial(constrained, **{bound: value, _MIRRORED[bound]: -value}), reader)
    else:
        yield from _in_cells(subject, partial(constrained, **{bound: value}), reader)


def _present(cell: Shape) -> Shape:
    if isinstance(cell, OneOf):
        cell = evolve(cell, members=tuple(member for member in cell.members if member is not MISSING))
    return constrained(cell, allow_nan=False)


def _in_cells(subject: ast.expr, change: Change, reader: ConditionReader) -> Found:
    """The last step of `orders.price` may lead to an array in an object, or to a column."""

    def limit(column: str | None, shape: Shape) -> Shape:
        builder = builder_of(shape)
        return builder.with_cells(shape, column, change) if isinstance(builder, Cells) else shape

    if route := reader.route(subject):
        yield route, partial(limit, None)
        if route[:-1]:
            yield route[:-1], partial(limit, route[-1])
