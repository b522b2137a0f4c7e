"""Kinds of value that a function's code provides for, though neither its annotations nor its tests show them.

Only a comparison of two versions tries these. It blames the code for nothing that both versions do.
"""

import ast
import datetime as dt
import re
from collections.abc import Iterator
from contextlib import suppress
from inspect import Parameter
from pathlib import Path
from types import FunctionType
from typing import Any

from attrs import evolve

from invar_core import read_signature
from invar_python.calling.callee import Callee
from invar_python.calling.completion import layers_of
from invar_python.confinement.ownership import is_project_class, is_project_file
from invar_python.engine.inputs.captured import Captured
from invar_python.engine.inputs.function_source import definition_in_source
from invar_python.engine.inputs.inference import OfType
from invar_python.engine.inputs.scope import Scope, Unsupported
from invar_python.engine.inputs.shapes import OMITTED, Choice, Field, Many, OneOf, Record, Scalar, Shape

_CLOCK_WORDS = {"now", "today", "utcnow"}
# At any moment, one of these is on another day than the local zone.
_FAR_ZONES = tuple(dt.timezone(dt.timedelta(hours=hours)) for hours in (14, -12))
_DAYS_AWAY = (0, 1, -1, 2, -2, 7, -7, 31, -31, 366, -366)
_TAKEN_BY = {"fspath": (Path,), "float": (int, float)}
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_OPERATOR = re.compile("__(eq|ne|[lg][te]|[ri]?(add|sub|mul|and|x?or))__")
_DRAINING = ("iter", "list", "tuple")


def presumed_calls(parameters: list[Parameter], target: Callee) -> Iterator[dict[str, Any]]:
    """Types for parameters that nothing else tells of: those that the code asks for, and those of its protocol."""
    for parameter in parameters:
        if parameter.annotation is parameter.empty and parameter.kind not in _VARIADIC:
            kinds: list[Any] = [use for use in _uses(target, parameter.name) if isinstance(use, type)]
            kinds += [target.owner] if _takes_its_like(target, parameter.name) else []
            kinds += [int] if kinds == [slice] else []
            yield from ({parameter.name: OfType(kind)} for kind in kinds)


def with_kindred(fields: list[Field], target: Callee, scope: Scope, names_in_code: set[str]) -> list[Field]:
    """`names_in_code` are those that the function uses, however indirectly."""
    if target.style == "method" and len(fields) == 2 and _takes_its_like(target, fields[1].name):
        fields = [fields[0], _widened(fields[1], [fields[0].shape])]
    return [_with_kindred(field, target, scope, names_in_code) for field in fields]


def _takes_its_like(target: Callee, parameter: str) -> bool:
    return bool(target.owner and (parameter == "other" or _OPERATOR.fullmatch(target.attribute)))


def _with_kindred(field: Field, target: Callee, scope: Scope, names_in_code: set[str]) -> Field:
    members, more = _members(field.shape), list[Shape]()
    for use in _uses(target, field.name):
        if use in _DRAINING:
            lists = (member for member in members if isinstance(member, Many) and member.container in (list, tuple))
            more += [] if iter in map(_maker, members + more) else [evolve(one, container=iter) for one in lists][:1]
        for kind in _TAKEN_BY.get(use, ()) if isinstance(use, str) else [use]:
            with suppress(Unsupported):
                more += [] if kind in map(_maker, members + more) else _members(scope.shape_of(kind))
    if names_in_code & _CLOCK_WORDS and (moments := [*_near_now(members)]):
        more.append(Choice(tuple(moments), is_complete=False))
    if _asks_for_its_class(target):
        more += filter(None, map(_of_a_subclass, members))
    return _widened(field, more)


def _widened(field: Field, more: list[Shape]) -> Field:
    if not more or field.kind in _VARIADIC:
        return field
    default = field.default if field.default is OMITTED else (0, field.default)
    return evolve(field, shape=OneOf((field.shape, *more), is_complete=False), default=default)


def _members(shape: Shape) -> list[Shape]:
    return [inner for member in shape.members for inner in _members(member)] if isinstance(shape, OneOf) else [shape]


def _maker(shape: Shape) -> Any:
    match shape:
        case Record(style="history"):
            return _maker(shape.fields[0].shape)
        case Scalar(kind=maker) | Many(container=maker) | Record(factory=maker):
            return maker
    return None


def _layers(target: Callee) -> Iterator[FunctionType]:
    """The function, and the wrappers that the project's decorators put around it."""
    layers = layers_of(target.outer)
    return (layer for layer in layers if type(layer) is FunctionType and is_project_file(layer.__code__.co_filename))


def _uses(target: Callee, name: str) -> Iterator[type | str]:
    """The classes that `isinstance` asks the parameter for, and the names of other functions that it is given to."""
    position = [*read_signature(target.outer).parameters, name].index(name)
    for layer in _layers(target):
        code, definition = layer.__code__, definition_in_source(layer)
        own = name if layer is target.body else next(iter(code.co_varnames[: code.co_argcount][position:]), name)
        nodes = list(ast.walk(definition)) if definition else []
        assigned = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
        for node in nodes:
            match node:
                case ast.Call(ast.Name("isinstance"), [ast.Name(subject), kinds]) if subject == own:
                    yield from _classes(assigned.get(ast.unparse(kinds), kinds), layer.__globals__)
                case ast.Call(ast.Name(function) | ast.Attribute(attr=function), [ast.Name(subject)]) if subject == own:
                    yield function


def _classes(node: ast.expr, names: dict[str, Any]) -> Iterator[type]:
    match node:
        case ast.Tuple(parts):
            yield from (cls for part in parts for cls in _classes(part, names))
        case ast.BinOp(left, ast.BitOr(), right):
            yield from (*_classes(left, names), *_classes(right, names))
        case ast.Name() | ast.Attribute() if all(not isinstance(part, ast.Call) for part in ast.walk(node)):
            with suppress(Exception):
                found = eval(ast.unparse(node), dict(names))
                for cls in found if type(found) is tuple else [found]:
                    yield from [Path if cls.__name__ == "PathLike" else cls] if isinstance(cls, type) else ()


def _near_now(members: list[Shape]) -> Iterator[Any]:
    now, makers = dt.datetime.now(dt.UTC).replace(minute=0, second=0, microsecond=0), list(map(_maker, members))
    for days in _DAYS_AWAY:
        moment = now + dt.timedelta(days)
        if dt.date in makers:
            yield moment.astimezone().date()
        if dt.datetime in makers:
            yield moment.astimezone().replace(tzinfo=None)
            yield from map(moment.astimezone, _FAR_ZONES)


def _asks_for_its_class(target: Callee) -> bool:
    return any({"type", "__class__"} & set(layer.__code__.co_names) for layer in _layers(target))


def _of_a_subclass(shape: Shape) -> Shape | None:
    """The same, for a subclass that adds nothing."""
    if isinstance(shape, Record) and shape.style == "history":
        start, steps = shape.fields
        inner = _of_a_subclass(start.shape)
        return inner and evolve(shape, fields=(evolve(start, shape=inner), steps))
    if not (isinstance(shape, Record) and isinstance(cls := shape.factory, type) and is_project_class(cls)):
        return None
    base = {"Base": ["name", cls.__module__, cls.__qualname__]}
    return evolve(shape, factory=Captured(["source", "class Subclass(Base):\n    pass", base]), is_transparent=False)
