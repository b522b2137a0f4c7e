"""Reading bounds, lengths, membership and patterns out of preconditions, so that most generated inputs are valid.

Only what a predicate certainly demands becomes a limit, so no valid input is ever lost. What it may demand is advice.
"""

import ast
import inspect
import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any

from attrs import evolve, frozen

from invar_core import read_signature, resolve
from invar_python.confinement.ownership import is_project_file
from invar_python.engine.inputs.input_types import implementations
from invar_python.engine.inputs.limits import (
    EACH,
    SOME,
    SPLIT,
    Advice,
    Limit,
    Route,
    among,
    as_pattern,
    at_least,
    at_most,
    in_steps,
    limited,
    made_of,
    resembling,
    scalar_with,
    sized,
)
from invar_python.engine.inputs.shapes import Record, Scalar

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
_MAX_HELPER_DEPTH = 3
_UNKNOWN: Any = object()
_NOWHERE: Route = ("?",)


def narrowed(arguments: Record, clauses: Iterable[Any], *, whole: str = "_") -> Record:
    """`whole` is the name under which the clauses reach the fields as attributes."""
    routes: dict[str, Route] = {whole: (), **{field.name: (field.name,) for field in arguments.fields}}
    for clause in clauses:
        if clause.expression is not None:
            found = ConditionReader(clause.namespace, routes).demands(clause.expression)
        else:
            found = _advice(_read_function(clause.predicate, routes, {}, is_predicate=True))
        arguments = _applied(arguments, found)
    return arguments


def narrowed_by_checks(arguments: Record, function: Any, routes: Mapping[str, Route]) -> Record:
    """By the `if ...: raise` and `assert` lines that open it. `routes` lead from its parameters to the fields."""
    checked = evolve(arguments, checks=(*arguments.checks, function))
    return _applied(checked, _read_function(function, routes, {}, is_predicate=False))


@cache
def definition_of(function: Any) -> ast.FunctionDef | None:
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, TypeError, SyntaxError):
        return None
    return definition if isinstance(definition, ast.FunctionDef) else None


def _applied(arguments: Record, found: Found) -> Record:
    shape: Any = Record(arguments.fields)
    for route, limit in found:
        shape = limited(shape, route, limit)
    return evolve(arguments, fields=shape.fields)


def _advice(found: Found) -> Found:
    return ((route, limit) for route, limit in found if isinstance(limit, Advice))


def _read_function(
    function: Any, routes: Mapping[str, Route], values: Mapping[str, Any], *, is_predicate: bool, depth: int = 0
) -> Found:
    """Some of its parameters have `routes`, and some have `values`."""
    function = inspect.unwrap(function)
    if not inspect.isfunction(function) or not is_project_file(function.__code__.co_filename):
        return
    if definition := definition_of(function):
        code = function.__code__
        parameters = read_signature(function).parameters
        own = dict.fromkeys({*code.co_varnames, *code.co_cellvars, *code.co_freevars} - set(values), _NOWHERE)
        own.update({name: route for name, route in routes.items() if name in parameters})
        reader = ConditionReader({**function.__globals__, **values}, own, depth)
        yield from reader.statements(definition.body, is_predicate=is_predicate)


def _sparing_floats(limit: Limit) -> Limit:
    """NaN gets past `if x < 0: raise`."""
    if isinstance(limit, Advice):
        return limit
    return lambda shape: shape if isinstance(shape, Scalar) and shape.kind is float else limit(shape)


@frozen
class ConditionReader:
    """Reads conditions. `routes` lead from the names in them to parts of the arguments."""

    namespace: Mapping[str, Any]
    routes: Mapping[str, Route]
    depth: int = 0

    def statements(self, body: Sequence[ast.stmt], *, is_predicate: bool) -> Found:
        """What must hold for no exception to be raised, and for a predicate to return something true."""
        for at, statement in enumerate(body):
            match statement:
                case ast.If(test=test, body=[ast.Raise()], orelse=[]):
                    yield from self.denials(test)
                case ast.If(test=test, body=[ast.Return(ast.Constant(False))], orelse=[]) if is_predicate:
                    yield from self.denials(test)
                case ast.Assert(test=test):
                    yield from self.demands(test)
                case ast.Return(value=ast.expr() as value) if is_predicate:
                    yield from self.demands(value)
                    return
                case ast.Expr(value=ast.Constant()):
                    continue
                case _:
                    yield from _advice(self._past(statement, body[at + 1 :], is_predicate))
                    return

    def _past(self, statement: ast.stmt, rest: Sequence[ast.stmt], is_predicate: bool) -> Found:
        """Guesses, since the statement may return early or change what the names mean."""
        reader = self
        match statement:
            case ast.For(target=target, iter=source, body=body) if loop := self._loop(target, source):
                yield from loop[0].statements(body, is_predicate=is_predicate)
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                yield from self._calls(value)
                reader = evolve(self, routes={**self.routes, name: self.route(value) or _NOWHERE})
        yield from reader.statements(rest, is_predicate=is_predicate)

    def demands(self, node: ast.expr) -> Found:
        """What must hold for `node` to be true."""
        yield from self._by_plugins(node)
        match node:
            case ast.BoolOp(op=ast.And(), values=parts):
                for part in parts:
                    yield from self.demands(part)
            case ast.BoolOp(
                op=ast.Or(),
                values=[ast.Compare(left=left, ops=[ast.Is()], comparators=[ast.Constant(value=None)]), rest],
            ) if (optional := self.route(left)) is not None:
                yield from ((route, limit) for route, limit in self.demands(rest) if route[: len(optional)] == optional)
            case ast.BoolOp(values=parts):
                for part in parts:
                    yield from _advice(self.demands(part))
            case ast.IfExp(body=one, orelse=other):
                yield from _advice(self.demands(ast.BoolOp(ast.Or(), [one, other])))
            case ast.NamedExpr(value=value):
                yield from self.demands(value)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                yield from self.denials(operand)
            case ast.Compare(left=left, ops=[ast.IsNot() | ast.NotEq()], comparators=[ast.Constant(value=None)]):
                yield from _advice(self.demands(left))
            case ast.Compare(left=first, ops=operators, comparators=others):
                yield from self._chain([first, *others], operators)
            case ast.Call(func=function, args=[argument]) if self.value(function) is bool:
                yield from self.demands(argument)
            case ast.Call(func=function, args=[ast.GeneratorExp() | ast.ListComp() as items]):
                yield from self._every(items.generators, items.elt) if self.value(function) is all else ()
            case ast.Call(func=ast.Name("all"), args=[ast.Call(func=ast.Name("map"), args=[test, source])]):
                loop = ast.comprehension(ast.Name("*", ast.Store()), source, [], 0)
                yield from self._every([loop], ast.Call(test, [ast.Name("*", ast.Load())], []))
            case ast.Call(func=ast.Attribute(value=subset, attr="issubset"), args=[superset]):
                yield from self._comparison(subset, ast.LtE, superset)
            case _:
                yield from self._calls(node)

    def denials(self, node: ast.expr) -> Found:
        """What must hold for `node` to be false."""
        yield from self._by_plugins(ast.UnaryOp(ast.Not(), node))
        match node:
            case ast.BoolOp(op=ast.Or(), values=parts):
                for part in parts:
                    yield from self.denials(part)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                yield from self.demands(operand)
            case ast.Call(func=function, args=[ast.GeneratorExp() as items]) if self.value(function) is any:
                yield from self._every(items.generators, ast.UnaryOp(ast.Not(), items.elt))
            case ast.Compare(left=left, ops=[operator], comparators=others) if type(operator) in _OPPOSITE:
                opposite = ast.Compare(left, [_OPPOSITE[type(operator)]()], others)
                yield from ((route, _sparing_floats(limit)) for route, limit in self.demands(opposite))

    def _by_plugins(self, node: ast.expr) -> Found:
        for _, address in implementations("limits"):
            with suppress(Exception):  # a condition that goes unread only makes valid inputs rarer
                yield from list(resolve(address)(node, self))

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
        if operator is ast.In and isinstance(part := self.value(subject), str) and (route := self.route(other)):
            yield route, resembling(re.compile(f"[a-z]*{re.escape(part)}.*"))
        if (value := self.value(other)) is _UNKNOWN:
            return
        if route := self.route(subject):
            yield from ((route, limit) for limit in _value_limits(operator, value))
        elif isinstance(subject, ast.BinOp) and isinstance(subject.op, ast.Mod) and operator is ast.Eq:
            step = self.value(subject.right)
            if type(step) is type(value) is int and not value and (route := self.route(subject.left)):
                yield route, in_steps(step)
        elif isinstance(subject, ast.Call) and subject.args and not subject.keywords:
            function = self.value(subject.func)
            is_alphabet = function in (set, frozenset, sorted) and isinstance(value, set | frozenset | list | str)
            if is_alphabet and operator in (ast.LtE, ast.Eq) and (route := self.route(subject.args[0])):
                yield (*route, EACH), made_of(value)
            if function is len and type(value) is int and (route := self.route(subject.args[0])):
                least = {ast.Gt: value + 1, ast.GtE: value, ast.Eq: value}.get(operator, 0)
                yield route, sized(least, {ast.Lt: value - 1, ast.LtE: value, ast.Eq: value}.get(operator))
            is_bounded = function is abs and operator in (ast.Lt, ast.LtE) and isinstance(value, int | float)
            if is_bounded and (route := self.route(subject.args[0])):
                yield from ((route, at_most(value)), (route, at_least(-value)))

    def _every(self, loops: Sequence[ast.comprehension], test: ast.expr) -> Found:
        match loops:
            case [ast.comprehension(target=ast.Name(id=name), iter=ast.Tuple(elts=each) | ast.List(elts=each), ifs=[])]:
                for route in filter(None, map(self.route, each)):
                    yield from evolve(self, routes={**self.routes, name: route}).demands(test)
        if not (entered := self._loop(loops[0].target, loops[0].iter)):
            return
        reader, items = entered
        found = reader._every(loops[1:], test) if loops[1:] else reader.demands(test)
        # An empty collection demands nothing of anything else.
        found = ((route, limit) for route, limit in found if route[: len(items)] == items)
        yield from _advice(found) if loops[0].ifs else found

    def _loop(self, target: ast.expr, source: ast.expr) -> "tuple[ConditionReader, Route] | None":
        """The reader for a loop's body, and the route of its items."""
        names = {node.id: _NOWHERE for node in ast.walk(target) if isinstance(node, ast.Name)}
        step = EACH
        match source, target:
            case ast.Call(func=ast.Attribute(value=mapping, attr="values" | "items" as view)), _:
                source, step = mapping, f"{view}()"
            case ast.Call(func=ast.Name("enumerate"), args=[inner, *_]), ast.Tuple(elts=[_, item]):
                source, target = inner, item
        if not (route := self.route(source)):
            return None
        items = route if route[-1].startswith(SPLIT) else (*route, step)
        if isinstance(target, ast.Name):
            names[target.id] = items
        elif isinstance(target, ast.Tuple) and all(isinstance(element, ast.Name) for element in target.elts):
            names.update({ast.unparse(element): (*items, str(index)) for index, element in enumerate(target.elts)})
        return evolve(self, routes={**self.routes, **names}), items

    def _calls(self, node: ast.expr) -> Found:
        if not isinstance(node, ast.Call):
            return
        name = getattr(node.func, "attr", getattr(node.func, "id", ""))
        receiver = node.func.value if isinstance(node.func, ast.Attribute) else None
        values = [self.value(argument) for argument in node.args]
        routes = [route for argument in node.args if (route := self.route(argument))]
        if receiver is not None and (route := self.route(receiver)) and route != _NOWHERE:
            if name in _TEXT_TESTS:
                yield route, resembling(re.compile(_TEXT_TESTS[name]))
            elif name in ("startswith", "endswith") and values and isinstance(values[0], str | tuple):
                options = "|".join(map(re.escape, map(str, values[0] if isinstance(values[0], tuple) else values[:1])))
                yield route, resembling(re.compile(f"(?:{options}).*" if name == "startswith" else f".*(?:{options})"))
        elif routes and self.value(node.func) is math.isfinite:
            yield routes[0], scalar_with(allows_nan=False, allows_infinity=False)
        elif routes and name in _MATCHERS:
            owner = self.value(receiver) if receiver else None
            with suppress(re.error, TypeError):
                yield routes[0], resembling(as_pattern(owner) or as_pattern(values[0]) or re.compile(values[0]))
        if routes and self.depth < _MAX_HELPER_DEPTH and inspect.isfunction(helper := self.value(node.func)):
            yield from self._helper(helper, node)

    def _helper(self, helper: Any, call: ast.Call) -> Found:
        if any(isinstance(argument, ast.Starred) for argument in call.args):
            return
        try:
            keywords = {str(keyword.arg): keyword.value for keyword in call.keywords}
            given = read_signature(helper).bind(*call.args, **keywords).arguments
        except (TypeError, ValueError):
            return
        given = {name: node for name, node in given.items() if isinstance(node, ast.expr)}
        routes = {name: route for name, node in given.items() if (route := self.route(node)) is not None}
        values = {name: value for name, node in given.items() if (value := self.value(node)) is not _UNKNOWN}
        yield from _read_function(helper, routes, values, is_predicate=True, depth=self.depth + 1)

    def route(self, node: ast.expr) -> Route | None:
        """The way to the part of the arguments that an expression names."""
        match node:
            case ast.Name(id=name):
                return self.routes.get(name)
            case ast.Attribute(value=owner, attr=step) | ast.Subscript(value=owner, slice=ast.Constant(value=step)):
                start = self.route(owner)
                return None if start is None else (*start, str(step))
            case ast.Subscript(value=owner, slice=ast.Slice()) if start := self.route(owner):
                return (*start, SOME)
            case ast.Call(func=ast.Attribute(value=text, attr="split" | "splitlines" as how), args=[] | [_] as given):
                separator = "\n" if how == "splitlines" else self.value(given[0]) if given else " "
                start = self.route(text)
                return (*start, SPLIT + separator) if start and isinstance(separator, str) else None
        return None

    def value(self, node: ast.expr) -> Any:
        """What an expression that uses no parameter comes to. For any other, a value of no useful type."""
        if any(isinstance(inner, ast.Name) and inner.id in self.routes for inner in ast.walk(node)):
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
    if operator is ast.In and isinstance(value, str) and value:
        yield resembling(re.compile(f"[{re.escape(value)}]"))
    elif operator is ast.In and isinstance(value, range) and value:
        yield from (at_least(min(value[0], value[-1])), at_most(max(value[0], value[-1])))
    elif operator is ast.In and type(value) in (tuple, list, set, frozenset, dict) and len(value) <= _MAX_CHOICES:
        yield among(value)
