"""Shapes of callables. Each is a pure function that can be written as a lambda."""

from inspect import Parameter
from typing import Any

from attrs import evolve

from invar_python.engine.inputs.scope import Scope, Unsupported
from invar_python.engine.inputs.shapes import Choice, Field, Many, OneOf, Record, Scalar, Shape, shapes_in

FORMULA = "__invar_formula__"
"""The attribute in which a generated function keeps its source."""

_TABLE_SIZE = 3
_FORMULAS: dict[tuple[Any, ...], tuple[str, ...]] = {
    (int, int): ("-a", "a + 1", "a % 2"),
    (int, bool): ("a % 2 == 0", "a > 0"),
    (int, str): ("str(a)",),
    (float, float): ("-a", "a / 2"),
    (float, bool): ("a > 0",),
    (str, int): ("len(a)",),
    (str, str): ("a[::-1]", "a[1:]"),
    (int, int, int): ("a + b", "a - b"),
    (int, int, bool): ("a < b", "a == b"),
    (str, str, str): ("a + b",),
}


def callable_shape(parameters: Any, result: Any, scope: Scope, *, by_position: bool = True) -> Shape:
    """A constant, a formula, or a small table of results. `parameters` is a list of annotations, or `...`."""
    returned = evolve(scope, has_iterators=False).shape_of(result)
    constant = Record((Field("result", returned),), "function", is_transparent=False)
    try:
        given = [scope.shape_of(parameter) for parameter in parameters] if isinstance(parameters, list) else []
    except Unsupported:
        given = []
    # A table would give one result for a value passed by position, and another for it passed by name.
    if not given or not by_position:
        return constant
    members: list[Shape] = [constant]
    if formulas := _formulas(given, returned):
        members.append(Choice(formulas, is_complete=False))
    if all(_has_steady_repr(part) for shape in given for part in shapes_in(shape)):
        members.append(evolve(constant, fields=tuple(Field(str(index), returned) for index in range(_TABLE_SIZE))))
    return OneOf(tuple(members), is_complete=False)


def awaitable_shape(result: Any, scope: Scope) -> Shape:
    import asyncio  # slow to import

    fields = (Field("delay", Choice((0,))), Field("result", scope.shape_of(result), Parameter.POSITIONAL_ONLY))
    return Record(fields, factory=asyncio.sleep, is_transparent=False)


def _formulas(given: list[Shape], returned: Shape) -> tuple[Any, ...]:
    kinds = tuple(map(_plain_kind, (*given, returned)))
    names = "abcdefgh"[: len(given)]
    if len(names) < len(given) or kinds[-1] is None:
        return ()
    bodies = [name for name, kind in zip(names, kinds, strict=False) if kind is kinds[-1]]
    return tuple(_written(f"lambda {', '.join(names)}: {body}") for body in (*bodies, *_FORMULAS.get(kinds, ())))


def _written(source: str) -> Any:
    function = eval(source, {})
    setattr(function, FORMULA, source)
    return function


def _plain_kind(shape: Shape) -> type | None:
    """The type of a shape that takes every value of it, since a formula heeds no bounds."""
    if isinstance(shape, OneOf) and len(shape.members) == 1:
        return _plain_kind(shape.members[0])
    if isinstance(shape, Choice):
        return bool if repr(shape.values) == "(False, True)" else None
    if not isinstance(shape, Scalar) or shape.demands or shape.min_size:
        return None
    return shape.kind if shape.low is None and shape.high is None and shape.max_size is None else None


def _has_steady_repr(shape: Shape) -> bool:
    """Whether equal values print alike, in every process. `0.0 == -0.0`, and sets and dicts have an order."""
    if isinstance(shape, Scalar):
        return shape.kind in (int, str, bytes)
    if isinstance(shape, Many):
        return shape.container in (list, tuple)
    if isinstance(shape, Record):
        is_printed = shape.factory is None or shape.factory.__repr__ is not object.__repr__
        return shape.is_transparent and shape.style != "dict" and is_printed
    return True
