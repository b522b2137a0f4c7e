"""One form for every spelling of an assertion: `self.assertEqual(10, vat(50))` is `assert vat(50) == 10`."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from attrs import frozen

from invar_tests_pytest.weakening.values import UNKNOWN, argument, called, definition_of, literal, text

TRUE, FALSE, RUNS, CASE = "is true", "is false", "runs", "is a case"
RAISES, WARNS, INSTANCE, CONTAINS, MATCHES = "raises", "warns", "is an instance of", "contains", "matches"
_SIGNS = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_NEGATED = {"==": "!=", "is": "is not", "in": "not in", "<": ">=", ">": "<="}
_NEGATED |= {second: first for first, second in _NEGATED.items()}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "in": CONTAINS, "not in": "lacks"}
# By the name of an assertion's function, in lower case and without `assert` or underscores.
_METHODS = {
    **{f"{kind}equal": "==" for kind in ("", "list", "dict", "set", "tuple", "sequence", "multiline", "array")},
    "equals": "==",
    "notequal": "!=",
    "notequals": "!=",
    "is": "is",
    "isnot": "is not",
    "in": "in",
    "notin": "not in",
    "less": "<",
    "lessequal": "<=",
    "greater": ">",
    "greaterequal": ">=",
}
_CLOSE = {"isclose": (1e-9, 0.0), "allclose": (1e-5, 1e-8), "assert_allclose": (1e-7, 0.0), "approx": (1e-6, 1e-12)}


class Tolerance(NamedTuple):
    relative: float
    absolute: float
    is_default: bool = False


class Guard(NamedTuple):
    """Something that can keep an assertion from failing its test. `source` is as written, and `text` is filled in."""

    text: str
    source: str = ""
    is_skip: bool = False
    is_certain: bool = False


@frozen(slots=False, eq=False)
class Claim:
    """That `subject` stands in `relation` to `expected`.

    `source` is the statement as written, with the case that it runs for, and `state` stands for what ran before it.
    """

    subject: ast.expr
    relation: str
    expected: ast.expr | None = None
    tolerance: Tolerance | None = None
    guards: frozenset[Guard] = frozenset()
    source: str = ""
    state: int = 0

    @cached_property
    def key(self) -> tuple[object, ...]:
        sides = [text(self.subject), text(self.expected)]
        is_symmetric = self.relation in ("==", "!=", "is", "is not")
        return self.relation, *(sorted(sides) if is_symmetric else sides), self.tolerance

    @cached_property
    def origins(self) -> dict[str, bool]:
        """For each definition of the project's that the subject names, whether it is test code."""
        found = ((text(part), one) for part in ast.walk(self.subject) if (one := definition_of(part)))
        return {name: definition.module.is_test_code for name, definition in found}

    @property
    def demand(self) -> str:
        """All but the subject, for a reader."""
        bounds = zip(("rel", "abs"), self.tolerance or (), strict=False)
        notes = [f"{name}={bound:g}" for name, bound in bounds if bound]
        return f"{self.relation} {text(self.expected)}".strip() + (f" ({', '.join(notes)})" if notes else "")


def claims_of(condition: ast.expr, holds: bool = True) -> Iterator[Claim]:
    match condition:
        case ast.UnaryOp(ast.Not(), inner):
            yield from claims_of(inner, not holds)
        case ast.Call(ast.Name("bool"), [inner]):
            yield from claims_of(inner, holds)
        case ast.BoolOp(sign, parts) if isinstance(sign, ast.And) == holds:
            for part in parts:
                yield from claims_of(part, holds)
        case ast.Compare(first, signs, others) if holds or len(signs) == 1:
            for left, how, right in zip([first, *others], signs, others, strict=False):
                yield _compared(left, _SIGNS[type(how)] if holds else _NEGATED[_SIGNS[type(how)]], right)
        case ast.Call(ast.Name("re.search"), [pattern, value]) if holds:
            yield _matching(value, pattern)
        case ast.Call(ast.Name("isinstance"), [value, classes]) if holds:
            yield Claim(value, INSTANCE, classes)
        case ast.Call(_, [left, right, *_]) if holds and called(condition) in _CLOSE:
            yield _compared(left, "==", right, _tolerance(condition, 2))
        case _:
            yield Claim(condition, TRUE if holds else FALSE)


def _compared(left: ast.expr, relation: str, right: ast.expr, tolerance: Tolerance | None = None) -> Claim:
    if _plainness(left) > _plainness(right):
        left, relation, right = right, _MIRRORED.get(relation, relation), left
    match left, relation, right:
        case _, "==", ast.Call(_, [value, *_]) if called(right) == "approx":
            return Claim(left, "==", value, _tolerance(right, 1))
        case ast.Call(ast.Name("abs"), [ast.BinOp(one, ast.Sub(), other)]), "<" | "<=", _ if _is_number(right):
            return _compared(one, "==", other, Tolerance(0.0, literal(right)))
        case _, "is" | "is not", ast.Constant(None):
            relation = "==" if relation == "is" else "!="
    return Claim(left, relation, right, tolerance)


def _plainness(node: ast.expr) -> int:
    """The plainer side of a comparison is the expected one."""
    if isinstance(node, ast.Call) and called(node) == "approx":
        return 3
    is_built_from_literals = not any(isinstance(part, ast.Name) and part.id != "f" for part in ast.walk(node))
    return 2 if literal(node) is not UNKNOWN else is_built_from_literals


def _is_number(node: ast.expr | None) -> bool:
    return isinstance(literal(node), int | float)


def _tolerance(call: ast.Call, first: int) -> Tolerance:
    given = argument(call, first, "rel", "rel_tol", "rtol"), argument(call, first + 1, "abs", "abs_tol", "atol")
    relative, absolute = _CLOSE[called(call)]
    if called(call) == "approx" and given[1]:
        relative = 0.0
    return Tolerance(_size(given[0], relative), _size(given[1], absolute), not any(given))


def _size(node: ast.expr | None, default: float) -> float:
    """A bound that cannot be read may be of any size."""
    if isinstance(node, ast.Call) and called(node) == "Decimal" and re.fullmatch(r"'\d*\.?\d+'", text(node.args[0])):
        return float(literal(node.args[0]))
    return default if node is None else literal(node) if _is_number(node) else float("inf")


def expectation(call: ast.expr, action: ast.expr | None) -> list[Claim]:
    """For `pytest.raises(...)` and its kin, around an `action` or given the function to call."""
    found = re.fullmatch(r"(?:assert)?(raises|warns|deprecatedcall)(regexp?|message)?", _plain_name(call))
    if not (found and isinstance(call, ast.Call)):
        return []
    if rest := call.args[2 if found[2] else 1 :]:
        action = ast.Call(rest[0], rest[1:], call.keywords)
    if action is None:
        return []
    usual = ast.Name("DeprecationWarning" if found[1] == "deprecatedcall" else "Exception")
    claim = Claim(action, RAISES if found[1] == RAISES else WARNS, argument(call, 0, "expected_exception") or usual)
    pattern = argument(call, 1 if found[2] else None, "match", "expected_regex")
    message = ast.Call(ast.Name("str"), [error_of(action)], [])
    return [claim, _matching(message, pattern)] if pattern and literal(pattern) else [claim]


def error_of(action: ast.expr) -> ast.expr:
    return ast.Call(ast.Name("error"), [action], [])


def _matching(subject: ast.expr, pattern: ast.expr) -> Claim:
    """Most patterns are plain text, in which a dot is meant as a dot."""
    if isinstance(pattern, ast.Call) and called(pattern) == "escape" and pattern.args:
        return Claim(subject, CONTAINS, pattern.args[0])
    if not isinstance(written := literal(pattern), str):
        return Claim(subject, CONTAINS, pattern)
    written = written.removeprefix(".*").removesuffix(".*")
    is_whole = written.startswith("^") and written.endswith("$")
    if re.search(r"[|*+?\[{]|\\\w", re.sub(r"\\\W", "", written)):
        return Claim(subject, MATCHES, ast.Constant(written))
    plain = re.sub(r"\\(\W)", r"\1", written.removeprefix("^").removesuffix("$"))
    return Claim(subject, "==" if is_whole else CONTAINS, ast.Constant(plain))


def _plain_name(call: ast.expr) -> str:
    return called(call).lower().replace("_", "")


def asserted(call: ast.Call) -> list[Claim]:
    """What a call of unittest's, mock's or another library's assertion claims."""
    name = _plain_name(call)
    if re.match(r"(assert)?(raises|warns)", name):
        return expectation(call, None)
    if not name.startswith("assert"):
        return []
    match name.removeprefix("assert"), call.args:
        case kind, [left, right, *_] if kind in _METHODS:
            return [_compared(left, _METHODS[kind], right)]
        case "" | "true" | "false" as kind, [value, *_]:
            return list(claims_of(value, kind != "false"))
        case "isnone" | "isnotnone" as kind, [value, *_]:
            return [Claim(value, "==" if kind == "isnone" else "!=", ast.Constant(None))]
        case "regex" | "regexpmatches", [value, pattern, *_]:
            return [_matching(value, pattern)]
        case "isinstance", [value, classes, *_]:
            return [Claim(value, INSTANCE, classes)]
        case "notisinstance", [value, classes, *_]:
            return [Claim(ast.Call(ast.Name("isinstance"), [value, classes], []), FALSE)]
        case "allclose", [left, right, *_]:
            return [_compared(left, "==", right, _tolerance(call, 2))]
        case "almostequal" | "almostequals" | "arrayalmostequal", [left, right, *_]:
            places, delta = argument(call, 2, "places", "decimal"), argument(call, None, "delta")
            bound = _size(delta, 0.5 * 10.0 ** -max(min(literal(places), 300), -300) if _is_number(places) else 5e-8)
            return [_compared(left, "==", right, Tolerance(0.0, bound, not (places or delta)))]
    options = [one for one in call.keywords if one.arg not in ("msg", "err_msg")]
    if re.match(r"assert(not|any|has)?(call|await)", name):
        mock = ast.parse(text(call.func), mode="eval").body
        return [Claim(getattr(mock, "value", mock), called(call), ast.Call(ast.Name(""), call.args, options))]
    subject, *others = call.args or [call.func]
    return [Claim(subject, called(call), ast.Call(ast.Name(""), others, options))]
