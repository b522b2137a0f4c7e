"""What a predicate's expression says, given the annotations of what it tests."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from invar_python import Module
    from invar_python_rules.predicates import Predicate

_OPPOSITES = ({ast.Eq, ast.NotEq}, {ast.Is, ast.IsNot}, {ast.In, ast.NotIn})
_OPPOSITES_IN_AN_ORDER = ({ast.Lt, ast.GtE}, {ast.Gt, ast.LtE}, {ast.LtE, ast.GtE})
_TOTALLY_ORDERED = {"int", "bool", "str", "bytes"}
_NEVER_NONE = {*_TOTALLY_ORDERED, "float", "list", "dict", "set", "frozenset", "tuple"}


def type_names(module: Module, annotation: ast.expr | None) -> set[str]:
    """The last part of each member's name, without arguments: {"list", "None"} for `Optional[list[int]]`."""
    match annotation:
        case None:
            return set()
        case ast.Constant(value):
            return {member.partition("[")[0].strip() for member in str(value).split("|")}
        case ast.BinOp(left, _, right):
            return type_names(module, left) | type_names(module, right)
        case ast.Tuple(members):
            return {name for member in members for name in type_names(module, member)}
    name = module.resolve(annotation).rpartition(".")[2]
    if isinstance(annotation, ast.Subscript) and name in ("Optional", "Union"):
        return type_names(module, annotation.slice) | ({"None"} if name == "Optional" else set())
    return {name}


def cannot_fail(module: Module, predicate: Predicate) -> bool:
    def types(node: ast.expr) -> set[str]:
        if isinstance(node, ast.Call) and module.resolve(node.func) == "builtins.len":
            return {"int"}
        return type_names(module, predicate.annotation_of(node.id)) if isinstance(node, ast.Name) else set()

    def is_ordered(node: ast.expr) -> bool:
        """A NaN fails every comparison, and a set can fail both of a pair."""
        return bool(names := types(node)) and names <= _TOTALLY_ORDERED

    def is_natural(node: ast.expr) -> bool:
        match node:
            case ast.Call(function, [value]):
                name = module.resolve(function)
                return name == "builtins.len" or (name == "builtins.abs" and is_ordered(value))
        return False

    def are_opposite(one: ast.expr, other: ast.expr) -> bool:
        match one, other:
            case ast.UnaryOp(ast.Not(), operand), _:
                return _same(operand, other)
            case ast.Compare(left, [first], [right]), ast.Compare(left_too, [second], [right_too]):
                pair = {type(first), type(second)}
                covers = pair in _OPPOSITES or (pair in _OPPOSITES_IN_AN_ORDER and is_ordered(left))
                return covers and _same(left, left_too) and _same(right, right_too)
        return False

    def holds(node: ast.expr | None) -> bool:
        match node:
            case ast.BoolOp(ast.And(), values):
                return all(map(holds, values))
            case ast.BoolOp(ast.Or(), values):
                return any(map(holds, values)) or any(are_opposite(a, b) for a in values for b in values)
            case ast.Call(function, [_, kind]):
                return (module.resolve(function), module.resolve(kind)) == ("builtins.isinstance", "builtins.object")
            case ast.Compare(ast.Name(name) as left, [ast.Eq() | ast.LtE() | ast.GtE() | ast.Is()], [ast.Name(other)]):
                return name == other and types(left).isdisjoint(("float", "Decimal", "complex"))
            case ast.Compare(high, [ast.GtE() | ast.Gt() as sign], [low]) | ast.Compare(
                low, [ast.LtE() | ast.Lt() as sign], [high]
            ):
                match low:
                    case ast.Constant(0):
                        return isinstance(sign, ast.GtE | ast.LtE) and is_natural(high)
                    case ast.UnaryOp(ast.USub(), ast.Constant(int(size))):
                        return size > 0 and is_natural(high)
        return False

    return holds(predicate.expression)


def repeats_annotations(module: Module, predicate: Predicate) -> bool:
    def repeats(node: ast.expr | None) -> bool:
        match node:
            case ast.BoolOp(ast.And(), values):
                return all(map(repeats, values))
            case ast.Call(function, [ast.Name(name), kind]) if module.resolve(function) == "builtins.isinstance":
                declared = type_names(module, predicate.annotation_of(name))
                return bool(declared) and "" not in declared and declared <= type_names(module, kind)
            case ast.Compare(ast.Name(name), [ast.IsNot()], [ast.Constant(None)]):
                declared = type_names(module, predicate.annotation_of(name))
                return bool(declared) and declared <= _NEVER_NONE
        return False

    return repeats(predicate.expression)


def _same(one: ast.expr, other: ast.expr) -> bool:
    return ast.dump(one) == ast.dump(other)
