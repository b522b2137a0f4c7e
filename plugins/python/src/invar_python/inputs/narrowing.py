"""Reading bounds, lengths, membership and patterns out of preconditions, so that most generated inputs are valid.

Only what a predicate certainly demands becomes a limit, so no valid input is ever lost. The rest is left to search.
"""

import ast
import inspect
import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

from attrs import evolve, frozen

from invar_python.inputs.limits import (
    EACH,
    Limit,
    Route,
    among,
    at_least,
    at_most,
    limited,
    resembling,
    scalar_with,
    sized,
)
from invar_python.inputs.shapes import Record, Scalar
from invar_runtime.inspection import Clause

Found = Iterator[tuple[Route, Limit]]

_MIRRORED: dict[type, type] = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE, ast.Eq: ast.Eq}
_OPPOSITE: dict[type, type] = {
    ast.Lt: ast.GtE,
    ast.LtE: ast.Gt,
    ast.Gt: ast.LtE,
    ast.GtE: ast.Lt,
    ast.NotEq: ast.Eq,
    ast.NotIn: ast.In,
    ast.Is: ast.IsNot,
}
_TEXT_TESTS = {
    **dict.fromkeys(("isdigit", "isdecimal", "isnumeric"), "[0-9]+"),
    "isalpha": "[A-Za-z]+",
    "isalnum": "[A-Za-z0-9]+",
    "isupper": "[A-Z]+",
    "islower": "[a-z]+",
    "isascii": "[ -~]*",
    "isidentifier": "[A-Za-z_][A-Za-z0-9_]*",
}
_MATCHERS = ("fullmatch", "match", "search")
_MAX_CHOICES = 500
_UNKNOWN: Any = object()


def narrowed(arguments: Record, clauses: Iterable[Clause]) -> Record:
    shape: Any = evolve(arguments, is_transparent=True)
    for clause in clauses:
        if clause.expression is not None:
            routes: dict[str, Route] = {field.name: (field.name,) for field in arguments.fields}
            for route, limit in _Reader(clause.namespace, {"_": (), **routes}).demands(clause.expression):
                shape = limited(shape, route, limit)
    return evolve(arguments, fields=shape.fields)


def narrowed_by_checks(arguments: Record, function: Any, *, reads_self: bool) -> Record:
    """By the `if ...: raise` and `assert` lines that open a constructor, or a hook that `reads_self`."""
    try:
        definition: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
        own, *others = inspect.signature(function).parameters
        routes: dict[str, Route] = {name: (name,) for name in others}
        reader = _Reader(function.__globals__, {own: () if reads_self else (own,), **routes})
    except (OSError, TypeError, SyntaxError, AttributeError, ValueError):
        return arguments
    shape: Any = evolve(arguments, is_transparent=True)
    for statement in definition.body:
        match statement:
            case ast.If(test=test, body=[ast.Raise()], orelse=[]):
                found = reader.denials(test)
            case ast.Assert(test=test):
                found = reader.demands(test)
            case ast.Expr(value=ast.Constant()):
                continue
            case _:
                break
        for route, limit in found:
            shape = limited(shape, route, limit)
    return evolve(arguments, fields=shape.fields)


def _sparing_floats(limit: Limit) -> Limit:
    """NaN gets past `if x < 0: raise`."""
    return lambda shape: shape if isinstance(shape, Scalar) and shape.kind is float else limit(shape)


@frozen
class _Reader:
    namespace: Mapping[str, Any]
    routes: Mapping[str, Route]

    def demands(self, node: ast.expr) -> Found:
        match node:
            case ast.BoolOp(op=ast.And(), values=parts):
                for part in parts:
                    yield from self.demands(part)
            case ast.BoolOp(
                op=ast.Or(),
                values=[ast.Compare(left=left, ops=[ast.Is()], comparators=[ast.Constant(value=None)]), rest],
            ) if (optional := self._route(left)) is not None:
                yield from ((route, limit) for route, limit in self.demands(rest) if route[: len(optional)] == optional)
            case ast.Compare(left=left, ops=[ast.IsNot()], comparators=[ast.Constant(value=None)]):
                yield from self._calls(left)
            case ast.Compare(left=first, ops=operators, comparators=others):
                yield from self._chain([first, *others], operators)
            case ast.Call(func=function, args=[argument]) if self._value(function) is bool:
                yield from self.demands(argument)
            case ast.Call(func=function, args=[ast.GeneratorExp() | ast.ListComp() as items]):
                yield from self._every(items) if self._value(function) is all else ()
            case _:
                yield from self._calls(node)

    def denials(self, node: ast.expr) -> Found:
        """What must hold for `node` to be false."""
        match node:
            case ast.BoolOp(op=ast.Or(), values=parts):
                for part in parts:
                    yield from self.denials(part)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                yield from self.demands(operand)
            case ast.Compare(left=left, ops=[operator], comparators=others) if type(operator) in _OPPOSITE:
                opposite = ast.Compare(left, [_OPPOSITE[type(operator)]()], others)
                yield from ((route, _sparing_floats(limit)) for route, limit in self.demands(opposite))

    def _chain(self, operands: list[ast.expr], operators: list[ast.cmpop]) -> Found:
        for (left, right), operator in zip(pairwise(operands), operators, strict=True):
            yield from self._comparison(left, type(operator), right)
            if type(operator) in _MIRRORED:
                yield from self._comparison(right, _MIRRORED[type(operator)], left)
        # In `0 <= low <= high <= 100` the outer bounds hold for both names.
        if all(isinstance(operator, ast.Lt | ast.LtE) for operator in operators):
            for middle in operands[1:-1]:
                yield from self._comparison(middle, ast.GtE, operands[0])
                yield from self._comparison(middle, ast.LtE, operands[-1])

    def _comparison(self, subject: ast.expr, operator: Any, other: ast.expr) -> Found:
        if operator is ast.In and isinstance(part := self._value(subject), str) and (route := self._route(other)):
            yield route, resembling(re.compile(f"[a-z]*{re.escape(part)}.*"))
        if (value := self._value(other)) is _UNKNOWN:
            return
        if route := self._route(subject):
            yield from ((route, limit) for limit in _value_limits(operator, value))
        elif isinstance(subject, ast.Call) and subject.args and not subject.keywords:
            function = self._value(subject.func)
            if function is len and type(value) is int and (route := self._route(subject.args[0])):
                least = {ast.Gt: value + 1, ast.GtE: value, ast.Eq: value}.get(operator, 0)
                yield route, sized(least, {ast.Lt: value - 1, ast.LtE: value, ast.Eq: value}.get(operator))
            is_bounded = function is abs and operator in (ast.Lt, ast.LtE) and isinstance(value, int | float)
            if is_bounded and (route := self._route(subject.args[0])):
                yield from ((route, at_most(value)), (route, at_least(-value)))

    def _every(self, items: ast.GeneratorExp | ast.ListComp) -> Found:
        loop, *more = items.generators
        source, step = loop.iter, EACH
        match source:
            case ast.Call(func=ast.Attribute(value=mapping, attr="values" | "items" as view)):
                source, step = mapping, f"{view}()"
        if more or loop.ifs or not (route := self._route(source)):
            return
        is_unpacked = isinstance(loop.target, ast.Tuple)
        targets = loop.target.elts if isinstance(loop.target, ast.Tuple) else [loop.target]
        if not all(isinstance(target, ast.Name) for target in targets):
            return
        names = {
            ast.unparse(target): (*route, step, *([str(index)] if is_unpacked else []))
            for index, target in enumerate(targets)
        }
        # An empty collection demands nothing of anything else.
        inner = evolve(self, routes={**self.routes, **names}).demands(items.elt)
        yield from ((each, limit) for each, limit in inner if each[: len(route) + 1] == (*route, step))
        match items.elt:
            case ast.Compare(ops=[ast.In()], comparators=[allowed]) if isinstance(letters := self._value(allowed), str):
                yield route, resembling(re.compile(f"[{re.escape(letters)}]*" if letters else ""))

    def _calls(self, node: ast.expr) -> Found:
        if not isinstance(node, ast.Call):
            return
        name = getattr(node.func, "attr", getattr(node.func, "id", ""))
        receiver = node.func.value if isinstance(node.func, ast.Attribute) else None
        values = [self._value(argument) for argument in node.args]
        routes = [route for argument in node.args if (route := self._route(argument))]
        if receiver is not None and (route := self._route(receiver)):
            if name in _TEXT_TESTS:
                yield route, resembling(re.compile(_TEXT_TESTS[name]))
            elif name in ("startswith", "endswith") and values and isinstance(values[0], str | tuple):
                options = "|".join(map(re.escape, map(str, values[0] if isinstance(values[0], tuple) else values[:1])))
                yield route, resembling(re.compile(f"(?:{options}).*" if name == "startswith" else f".*(?:{options})"))
        elif routes and self._value(node.func) is math.isfinite:
            yield routes[0], scalar_with(allows_nan=False, allows_infinity=False)
        elif routes and name in _MATCHERS:
            owner = self._value(receiver) if receiver else None
            with suppress(re.error, TypeError):
                yield routes[0], resembling(re.compile(owner if isinstance(owner, re.Pattern) else values[0]))

    def _route(self, node: ast.expr) -> Route | None:
        match node:
            case ast.Name(id=name):
                return self.routes.get(name)
            case ast.Attribute(value=owner, attr=step) | ast.Subscript(value=owner, slice=ast.Constant(value=step)):
                start = self._route(owner)
                return None if start is None else (*start, str(step))
        return None

    def _value(self, node: ast.expr) -> Any:
        """What an expression that uses no parameter comes to."""
        if any(isinstance(each, ast.Name) and each.id in self.routes for each in ast.walk(node)):
            return _UNKNOWN
        try:
            expression = ast.fix_missing_locations(ast.Expression(node))
            return eval(compile(expression, "<precondition>", "eval"), dict(self.namespace))
        except Exception:
            return _UNKNOWN


def _value_limits(operator: Any, value: Any) -> Iterator[Limit]:
    if operator in (ast.Gt, ast.GtE, ast.Eq):
        yield at_least(value, strictly=operator is ast.Gt)
    if operator in (ast.Lt, ast.LtE, ast.Eq):
        yield at_most(value, strictly=operator is ast.Lt)
    if operator is ast.In and isinstance(value, range) and value:
        yield from (at_least(min(value[0], value[-1])), at_most(max(value[0], value[-1])))
    elif operator is ast.In and type(value) in (tuple, list, set, frozenset, dict) and len(value) <= _MAX_CHOICES:
        yield among(value)
