"""From observed values to a shape, for a parameter that has no annotation.

Doctests, defaults, callers and tests all give values. Their types make an annotation, and that makes a shape as a
written one does, with the values as `Scope.examples` for what no type tells, such as a frame's columns. `recipe_of`
then turns each value into a recipe of that shape, which searchers vary. An object from the tests has the annotation
`Alike`, whose shape is that of the calls that made it.
"""

import ast
import typing
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from types import GenericAlias
from typing import Any

from attrs import evolve, frozen

from invar_python.engine.inputs.captured import Captured, Made
from invar_python.engine.inputs.recipes import is_exactly_of
from invar_python.engine.inputs.scope import NO_ANNOTATION, Scope, Unsupported, one_of, union
from invar_python.engine.inputs.shapes import Choice, Field, OneOf, Record, Shape

_TEXT_METHODS = {
    *("casefold", "endswith", "isdigit", "ljust", "lower", "lstrip", "partition", "removeprefix", "removesuffix"),
    *("rjust", "rstrip", "split", "splitlines", "startswith", "strip", "upper", "zfill"),
}
_ARITHMETIC = (ast.Add, ast.Sub, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)
_MAX_KEYS = 100


@frozen(eq=False)
class OfType:
    """An observed value of which only the type is known, as that of an argument in a caller's source is."""

    annotation: Any


@frozen(eq=False)
class Alike:
    """The annotation of captured objects that have the same maker, or that have none."""

    values: Sequence[Any]


@frozen(eq=False)
class Keyed:
    """The annotation of dicts whose keys are text. They may be records, with a meaning for each key."""

    values: Sequence[dict[str, Any]]


def keyed_shape(keyed: Keyed, scope: Scope) -> Shape:
    """They are records if the code names a key, or if the items differ in kind. Then only their items are varied.

    Nothing says that a call may lack a key, so its `KeyError` would be no fault. Two versions must agree even on that.
    """
    items: dict[str, list[Any]] = {}
    for key, item in (pair for value in keyed.values for pair in value.items()):
        items.setdefault(key, []).append(item)
    every = [item for group in items.values() for item in group]
    kinds = {float if type(item) is int else type(item) for item in every} - {type(None), OfType}
    is_record = len(kinds) > 1 or any(type(constant) is str and constant in items for constant in scope.constants)
    is_compared = scope.keeps_observed and not scope.enclosing
    if is_compared or not is_record or len(items) > _MAX_KEYS:
        return scope.shape_of(GenericAlias(dict, (str, annotation_of(every))))
    inner = evolve(scope, nesting=scope.nesting + 1)
    fields = {key: Field(key, inner.shape_of(annotation_of(group))) for key, group in items.items()}
    forms = dict.fromkeys(map(tuple, keyed.values))
    return union((Record(tuple(fields[key] for key in keys), "dict") for keys in forms), is_complete=False)


def with_observed(shape: Shape, values: Sequence[Any], scope: Scope) -> Shape:
    """Widened until it builds each of the values exactly: by their kinds, or failing that by the values themselves."""

    def misfits(within: Shape, candidates: Iterable[Any]) -> list[Any]:
        return [value for value in candidates if type(value) is not OfType and not is_exactly_of(within, value)]

    if not (outside := misfits(shape, values)):
        return shape
    members = list(shape.members if isinstance(shape, OneOf) and shape.tie is None else [shape])
    with suppress(Unsupported):
        members += (alike := observed_shape(outside, scope)).members
        outside = misfits(alike, outside)
    listed = [Choice(tuple({repr(value): value for value in outside}.values()), is_complete=False)] if outside else []
    return OneOf((*members, *listed), is_complete=False)


def observed_shape(values: Sequence[Any], scope: Scope) -> OneOf:
    """The shape of the values and of others like them. Raises `Unsupported`."""
    return one_of([annotation_of(values)], evolve(scope, examples=list(with_items(values))), is_complete=False)


def unannotated_shape(values: Sequence[Any], scope: Scope) -> Shape:
    """Where the values show nothing but `None` or a sentinel, the code's use of the parameter decides."""
    values = [value for value in values if type(value) is not object]
    if all(value is None for value in values):
        values.append(OfType(_type_by_use(scope.parameter, scope.nodes())))
    return observed_shape(values, scope)


def with_items(values: Iterable[Any], depth: int = 3) -> Iterator[Any]:
    for value in values:
        yield value
        if depth and type(value) in (list, tuple, dict):
            yield from with_items(value.values() if type(value) is dict else value, depth - 1)


def annotation_of(values: Iterable[Any]) -> Any:
    """An annotation for the values."""
    by_type: dict[Any, list[Any]] = {}
    kind: Any
    for value in values:
        by_type.setdefault((Made, value.start.callee) if type(value) is Made else type(value), []).append(value)
    if not by_type or object in by_type:
        raise Unsupported(NO_ANNOTATION)
    members: list[Any] = []
    for kind, group in by_type.items():
        if isinstance(group[0], Captured):
            members.append(Alike(group))
        elif kind is dict and {type(key) for value in group for key in value} == {str}:
            members.append(Keyed(group))
        elif kind in (list, set, frozenset, tuple, dict) and any(group):
            items = annotation_of(item for value in group for item in value)
            if kind is dict:
                members.append(kind[items, annotation_of(item for value in group for item in value.values())])
            elif kind is tuple and len(group[0]) <= 3 and len(set(map(len, group))) == 1:
                members.append(kind[tuple(annotation_of(column) for column in zip(*group, strict=True))])
            else:
                members.append(kind[items, ...] if kind is tuple else kind[items])
        else:
            members += [value.annotation for value in group] if kind is OfType else [kind]
    return typing.Union[tuple(members)]  # noqa: UP007


def _type_by_use(name: str, nodes: Iterable[ast.AST]) -> type:
    """A number or text, if every use that tells anything agrees. Raises `Unsupported`."""
    kinds = {kind for node in nodes for subject, kind in _clues(node) if getattr(subject, "id", "") == name}
    if slice in kinds:
        kinds = kinds - {slice, float} | {int}
    if kinds in ({int}, {float}, {int, float}):
        return float if float in kinds else int
    if kinds - {Sequence} == {str}:
        return str
    raise Unsupported(NO_ANNOTATION)


def _clues(node: ast.AST) -> Iterator[tuple[ast.AST | None, Any]]:
    """Operands, each with the type that the operation suggests. `slice` stands for a number that must be whole."""
    match node:
        case ast.Slice(lower, upper, step):
            yield from ((getattr(bound, "left", bound), slice) for bound in (lower, upper, step))
        case ast.Call(ast.Name("range"), arguments):
            yield from ((getattr(bound, "left", bound), slice) for bound in arguments)
        case ast.Call(ast.Name("len"), [subject]) | ast.Subscript(subject) | ast.For(iter=subject):
            yield subject, Sequence
        case ast.comprehension(iter=subject):
            yield subject, Sequence
        case ast.Call(subject):
            yield subject, object
        case ast.Attribute(ast.Compare(subject) | ast.BinOp(subject) | subject, attribute):
            yield subject, str if attribute in _TEXT_METHODS else object
        case ast.Compare(left, [ast.In() | ast.NotIn()], [ast.Tuple(options) | ast.List(options) | ast.Set(options)]):
            yield from _beside_literals([left, *options])
        case ast.Compare(left, operators, others) if not isinstance(operators[0], ast.In | ast.NotIn):
            yield from _beside_literals([left, *others])
        case ast.BinOp(ast.Constant(str()), ast.Mod()):
            return
        case ast.BinOp(left, operator, right) if isinstance(operator, _ARITHMETIC):
            yield from _beside_literals([left, right])
        case ast.Assign([target], value):
            yield from _beside_literals([target, value])
        case ast.BoolOp(ast.Or(), operands):
            yield from _beside_literals(operands)


def _beside_literals(operands: Sequence[ast.expr]) -> Iterator[tuple[ast.AST, type]]:
    literals = [operand.value for operand in operands if isinstance(operand, ast.Constant)]
    return ((operand, type(literal)) for literal in literals if literal is not None for operand in operands)
