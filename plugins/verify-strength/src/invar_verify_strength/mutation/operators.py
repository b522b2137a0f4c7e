"""The small bugs that are planted, each as one edit of the function's text. What is shown is thus what was run."""

import ast
import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from invar_verify_strength.sources import FunctionNode

_ARITHMETIC: dict[type, tuple[str, ...]] = {
    ast.Add: ("+", "-"),
    ast.Sub: ("-", "+"),
    ast.Mult: ("*", "/", "+"),
    ast.Div: ("/", "*", "//"),
    ast.FloorDiv: ("//", "*", "/"),
    ast.Mod: ("%", "//"),
    ast.Pow: ("**", "*"),
    ast.LShift: ("<<", ">>"),
    ast.RShift: (">>", "<<"),
    ast.BitAnd: ("&", "|"),
    ast.BitOr: ("|", "&"),
    ast.BitXor: ("^", "|"),
}
_COMPARISONS: dict[type, tuple[str, ...]] = {
    ast.Lt: ("<", "<=", ">="),
    ast.LtE: ("<=", "<", ">"),
    ast.Gt: (">", ">=", "<="),
    ast.GtE: (">=", ">", "<"),
    ast.Eq: ("==", "!="),
    ast.NotEq: ("!=", "=="),
    ast.Is: ("is", "is not"),
    ast.IsNot: ("is not", "is"),
    ast.In: ("in", "not in"),
    ast.NotIn: ("not in", "in"),
}
_BOOLEAN: dict[type, tuple[str, ...]] = {ast.And: ("and", "or"), ast.Or: ("or", "and")}


def _both_ways(pairs: str) -> dict[str, str]:
    return {one: other for pair in pairs.split() for one, other in (pair.split("/"), pair.split("/")[::-1])}


_FUNCTIONS = _both_ways("min/max any/all")
_METHODS = {
    **_both_ways("lower/upper lstrip/rstrip startswith/endswith find/rfind split/rsplit partition/rpartition"),
    **_both_ways("ljust/rjust removeprefix/removesuffix floor/ceil union/intersection issubset/issuperset"),
    **_both_ways("bisect_left/bisect_right"),
    "strip": "lstrip",
}
_DROPPED_CALLS = {"abs", "round", "reversed"}
# Checks are no part of what is checked, and nothing checks what is logged.
_LEFT_ALONE = re.compile(r"(\w+\.)*(invariant|warn|_?(?i:log|logger|logging)\.\w+)")
_UNEXECUTED_FIELDS = {"annotation", "returns", "decorator_list", "type_params", "args", "pattern", "bases"}


class Edit(NamedTuple):
    """`start` and `end` count the bytes of the text as UTF-8, as syntax trees do."""

    start: int
    end: int
    text: str
    operator: str

    def applied(self, source: bytes) -> bytes:
        return source[: self.start] + self.text.encode() + source[self.end :]


def edits_of(source: bytes, function: FunctionNode) -> list[Edit]:
    """In the order of the text. `function` was parsed from `source`."""
    return sorted(_Finder(source, function).edits())


class _Finder:
    def __init__(self, source: bytes, function: FunctionNode) -> None:
        self._source = source
        self._function = function
        self._line_starts = [0, *accumulate(len(line) + 1 for line in source.split(b"\n"))]
        self._bound = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}

    def edits(self) -> Iterator[Edit]:
        waiting: list[ast.AST] = list(reversed(self._function.body))
        while waiting:
            node = waiting.pop()
            if not self._is_left_alone(node):
                yield from self._statement(node) if isinstance(node, ast.stmt) else self._expression(node)
                waiting += reversed(list(_executed_parts(node)))

    def _is_left_alone(self, node: ast.AST) -> bool:
        match node:
            case ast.Assert() | ast.Expr(value=ast.Constant()):
                return True
            case ast.Expr(value=ast.Call(func=called)):
                return bool(_LEFT_ALONE.fullmatch(self._text(called)))
        return False

    def _statement(self, node: ast.stmt) -> Iterator[Edit]:
        match node:
            case ast.If() | ast.While():
                yield from self._negated(node.test)
            case ast.Return(value=ast.expr() as value) if not isinstance(value, ast.Constant):
                yield self._edit(value, "None", "return value")
            case ast.Break():
                yield self._edit(node, "continue", "loop control")
            case ast.Continue():
                yield self._edit(node, "break", "loop control")
            case ast.AugAssign():
                yield from self._between(node.target, node.value, _ARITHMETIC.get(type(node.op), ()), "arithmetic")
                yield self._edit(node, "pass", "removed statement")
            case ast.Expr() | ast.Raise() | ast.Delete() | ast.Return(value=None):
                yield self._edit(node, "pass", "removed statement")
            case ast.Assign() | ast.AnnAssign(value=ast.expr()):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                names = {node.id for target in targets for node in ast.walk(target) if _is_stored_name(node)}  # type: ignore[attr-defined]
                # Without a name's first assignment the function only crashes, which tests no contract.
                if names <= self._bound:
                    yield self._edit(node, "pass", "removed statement")
                self._bound |= names
            case ast.Global() | ast.Nonlocal():
                self._bound.update(node.names)

    def _expression(self, node: ast.AST) -> Iterator[Edit]:
        match node:
            case ast.BinOp():
                yield from self._between(node.left, node.right, _ARITHMETIC.get(type(node.op), ()), "arithmetic")
            case ast.Compare():
                for operator, (left, right) in zip(node.ops, pairwise([node.left, *node.comparators]), strict=True):
                    yield from self._between(left, right, _COMPARISONS[type(operator)], "comparison")
            case ast.BoolOp():
                for left, right in pairwise(node.values):
                    yield from self._between(left, right, _BOOLEAN[type(node.op)], "boolean")
            case ast.UnaryOp(op=ast.Not() | ast.USub() | ast.Invert()):
                start = self._span(node)[0]
                sign = re.match(rb"not *|[-~]", self._source[start : start + 8])
                yield Edit(start, start + (sign.end() if sign else 1), "", "removed sign")
            case ast.IfExp():
                yield from self._negated(node.test)
            case ast.comprehension():
                for test in node.ifs:
                    yield from self._negated(test)
            case ast.Constant():
                yield from (self._edit(node, text, "constant") for text in _other_constants(node.value))
            case ast.JoinedStr():
                yield self._edit(node, f'({self._text(node)} + "X")', "constant")
            case ast.Slice():
                for bound in filter(None, (node.lower, node.upper)):
                    yield self._edit(bound, "", "slice")
                    yield from self._off_by_one(bound, "slice")
            case ast.Call():
                yield from self._call(node)

    def _call(self, node: ast.Call) -> Iterator[Edit]:
        match node.func:
            case ast.Name(id=name) if name in _FUNCTIONS:
                yield self._edit(node.func, _FUNCTIONS[name], "call")
            case ast.Name(id=name) if name in _DROPPED_CALLS and node.args:
                yield self._edit(node, f"({self._text(node.args[0])})", "call")
            case ast.Name(id="sorted") if node.args:
                yield self._edit(node, f"list({self._text(node.args[0])})", "call")
            case ast.Name(id="range"):
                for bound in node.args[:2]:
                    yield from self._off_by_one(bound, "range")
            case ast.Attribute(attr=name) if name in _METHODS:
                end = self._span(node.func)[1]
                yield Edit(end - len(name), end, _METHODS[name], "call")

    def _off_by_one(self, bound: ast.expr, operator: str) -> Iterator[Edit]:
        """A bound with a number in it is moved by that number's own mutants."""
        if not any(isinstance(node, ast.Constant | ast.Starred) for node in ast.walk(bound)):
            yield self._edit(bound, f"{self._text(bound)} + 1", operator)
            yield self._edit(bound, f"{self._text(bound)} - 1", operator)

    def _negated(self, test: ast.expr) -> Iterator[Edit]:
        """A lone comparison or `not` is negated by its own mutants."""
        if not isinstance(test, ast.Constant | ast.UnaryOp | ast.Compare):
            is_simple = isinstance(test, ast.Name | ast.Attribute | ast.Call | ast.Subscript)
            text = self._text(test)
            yield self._edit(test, f"not {text}" if is_simple else f"not ({text})", "negated condition")

    def _between(self, left: ast.AST, right: ast.AST, signs: tuple[str, ...], operator: str) -> Iterator[Edit]:
        """Replaces the first of `signs` with each of the others."""
        start, end = self._span(left)[1], self._span(right)[0]
        gap = re.sub(rb"#.*", lambda comment: b" " * len(comment[0]), self._source[start:end])
        if signs and (found := re.search(r"\s+".join(map(re.escape, signs[0].split())).encode(), gap)):
            yield from (Edit(start + found.start(), start + found.end(), sign, operator) for sign in signs[1:])

    def _edit(self, node: ast.AST, text: str, operator: str) -> Edit:
        return Edit(*self._span(node), text, operator)

    def _text(self, node: ast.AST) -> str:
        return self._source[slice(*self._span(node))].decode()

    def _span(self, node: Any) -> tuple[int, int]:
        starts = self._line_starts
        return starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset


def _executed_parts(node: ast.AST) -> Iterator[ast.AST]:
    """Not an error's message, nor the inside of an f-string, whose positions Python 3.11 does not always know."""
    if type(node).__name__ not in ("Raise", "JoinedStr", "TemplateStr"):  # the last is new in Python 3.14
        for name, value in ast.iter_fields(node):
            if name not in _UNEXECUTED_FIELDS or isinstance(node, ast.Call):
                yield from (
                    child for child in (value if isinstance(value, list) else [value]) if isinstance(child, ast.AST)
                )


def _is_stored_name(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)


def _other_constants(value: object) -> list[str]:
    match value:
        case bool():
            return [repr(not value)]
        case int() | float() if abs(value) < 10**100:
            return [repr(value + 1), repr(value - 1)]
        case str():
            return [repr("X" + value)]
        case bytes():
            return [repr(b"X" + value)]
    return []
