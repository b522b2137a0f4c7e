"""Expressions with their variables, constants and imports filled in, so that no name or place in a test matters."""

import ast
import operator
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from invar_core import digest
from invar_core.weakening.modules import Definition, Module, looked_up
from invar_tests_pytest.weakening.collection import is_self

UNKNOWN: Any = object()
MAX_DEPTH = 8
_MAX_NODES, _MAX_RANGE = 500, 200
_BINDERS = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    **dict.fromkeys((ast.Eq, ast.Is), operator.eq),
    **dict.fromkeys((ast.NotEq, ast.IsNot), operator.ne),
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class Names(NamedTuple):
    """What the names stand for at one place. `members` are those of `self`."""

    module: Module
    variables: dict[str, ast.expr]
    members: Mapping[str, Definition]
    depth: int = 0


def text(node: ast.AST | None) -> str:
    if node is None:
        return ""
    if "text" not in vars(node):
        vars(node)["text"] = ast.unparse(node)
    return str(vars(node)["text"])


def filled(node: Any, names: Names) -> Any:
    """A copy, which shares the values of the variables."""
    match node:
        case ast.Constant(value):
            return ast.Constant(value)
        case list():
            return [filled(part, names) for part in node]
        case ast.Name(name):
            return names.variables.get(name) or _named(name, names.module.resolve(name), names)
        case ast.Attribute(holder, name):
            if is_self(holder) and name in names.members:
                return _named(f"self.{name}", names.members[name], names)
            value = filled(holder, names)
            if name in ("value", "exception") and isinstance(value, ast.Call) and text(value.func) == "error":
                return value  # pytest and unittest each wrap the error that they caught
            if isinstance(value, ast.Name) and not (is_self(value) or definition_of(value)):
                found = looked_up(names.module, node)
                return _named(name, found, names) if found else ast.Name(f"{value.id}.{name}")
            return ast.Attribute(value, name)
        case ast.JoinedStr(parts):  # Python 3.11 cannot write every expression inside an f-string
            return ast.Call(ast.Name("f"), filled(parts, names), [])
        case ast.FormattedValue(value, _, form):
            return filled(ast.Tuple([value, form]) if form else value, names)
        case ast.Await(value) | ast.NamedExpr(_, value):
            return filled(value, names)
        case ast.AST() if isinstance(node, _BINDERS):
            loops = (part for loop in getattr(node, "generators", ()) for part in ast.walk(loop.target))
            bound = [part.id for part in loops if isinstance(part, ast.Name)]
            bound += [part.arg for part in ast.walk(node) if isinstance(part, ast.arg)]
            names = names._replace(variables=names.variables | {name: ast.Name(name) for name in bound})
    if not isinstance(node, ast.AST):
        return node
    return type(node)(**{key: filled(value, names) for key, value in ast.iter_fields(node)})


def _named(name: str, found: Definition | Module | str, names: Names) -> ast.expr:
    if not isinstance(found, Definition):
        return ast.Name(found if isinstance(found, str) else name)
    value = getattr(found.node, "value", None)
    is_placeholder = name.startswith("self.") and text(value) in ("None", "[]", "{}")
    if is_placeholder:
        return ast.Attribute(ast.Name("self"), name.removeprefix("self."))
    if value and found.module.is_test_code and names.depth < MAX_DEPTH:
        members = names.members if name.startswith("self.") else {}
        return bounded(filled(value, Names(found.module, {}, members, names.depth + 1)), _MAX_NODES * 200)
    named = ast.Name(getattr(found.node, "name", name))
    vars(named)["definition"] = found
    return named


def definition_of(node: ast.AST | None) -> Definition | None:
    return getattr(node, "definition", None)


def bounded(node: ast.expr, limit: int = _MAX_NODES) -> ast.expr:
    """Filling in can double an expression's size at every step."""
    is_large = any(count > limit for count, _ in enumerate(ast.walk(node)))
    return ast.Name(f"value_{digest(text(node))[:8]}") if is_large else node


def called(node: ast.AST) -> str:
    """The last word in the name of a function, or of the one that is called."""
    callee = node.func if isinstance(node, ast.Call) else node
    return str(getattr(callee, "attr", None) or getattr(callee, "id", "")).rpartition(".")[2]


def argument(call: ast.Call, position: int | None, *keywords: str) -> ast.expr | None:
    given = call.args[position : position + 1] if position is not None else []
    return next(iter([*given, *(one.value for one in call.keywords if one.arg in keywords)]), None)


def literal(node: ast.AST | None) -> Any:
    """Its value, or `UNKNOWN`."""
    with suppress(ValueError, TypeError, ArithmeticError):
        match node:
            case ast.UnaryOp(ast.Not(), operand) if (value := literal(operand)) is not UNKNOWN:
                return not value
            case ast.Compare(left, [sign], [right]) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](ast.literal_eval(left), ast.literal_eval(right))
            case ast.BinOp(ast.Constant(10), ast.Pow(), power):
                return 10.0 ** ast.literal_eval(power)
            case ast.expr():
                return ast.literal_eval(node)
    return UNKNOWN


def items_of(node: ast.expr | None) -> list[ast.expr] | None:
    """What a loop over it gives, if the source says so."""
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return _joined([items_of(one.value) if isinstance(one, ast.Starred) else [one] for one in items])
        case ast.BinOp(left, ast.Add(), right):
            return _joined([items_of(left), items_of(right)])
        case ast.Dict(keys) if all(keys):
            return [key for key in keys if key]
        case ast.Call(ast.Attribute(ast.Dict(keys, values), "items")) if all(keys):
            return [ast.Tuple([key, value]) for key, value in zip(keys, values, strict=True) if key]
        case ast.Call(ast.Name("list" | "tuple" | "sorted"), [inner]):
            return items_of(inner)
        case ast.Call(ast.Name("zip"), columns) if all(rows := [items_of(column) or [] for column in columns]):
            return [ast.Tuple(list(row)) for row in zip(*rows, strict=False)]
        case ast.Call(ast.Name("range"), bounds):
            with suppress(TypeError, ValueError):
                if not (numbers := range(*map(literal, bounds)))[_MAX_RANGE:]:
                    return [ast.Constant(number) for number in numbers]
        case ast.Subscript(inner, ast.Slice(lower, upper, step)) if (whole := items_of(inner)) is not None:
            with suppress(TypeError, ValueError):
                start, stop, stride = (literal(bound) if bound else None for bound in (lower, upper, step))
                return whole[start:stop:stride]
    return None


def _joined(parts: list[list[ast.expr] | None]) -> list[ast.expr] | None:
    return None if None in parts else [item for part in parts for item in part or ()]


def bind(target: ast.expr, value: ast.expr, variables: dict[str, ast.expr]) -> None:
    if isinstance(target, ast.Name):
        variables[target.id] = bounded(value, _MAX_NODES * (1 if items_of(value) is None else 200))
    elif isinstance(target, ast.Tuple | ast.List):
        items = items_of(value) or []
        for at, part in enumerate(target.elts):
            bind(
                part, items[at] if len(items) == len(target.elts) else ast.Subscript(value, ast.Constant(at)), variables
            )
