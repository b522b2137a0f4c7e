"""Whether a test checks something by Python's own means, with no `expect`.

This reads the source and does not trace the run: an `assert` in a loop over no calls is a check that held, and a trace
function would displace debuggers and coverage. An `assert` that no run could fail is left out: one that a constant or
the environment switches off, or whose failure is swallowed. It follows the helpers that the test calls by name, but
not an agent that it only hands to an adapter.
"""

import ast
import inspect
import linecache
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from types import FunctionType, NoneType
from typing import Any

# As in mock.assert_called_once, numpy's assert_allclose, pytest.raises and jsonschema.validate.
_CHECKING_NAME = re.compile(r"assert.*|raises|warns|fail|(?:model_)?validate(?:_json)?")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_CATCHES_ASSERTION = re.compile(r"\b(?:AssertionError|Exception|BaseException)\b")
# What a condition may use, and still be evaluated here without running the user's code.
_FIXED_VALUES = (bool, int, float, str, NoneType)
_FIXED_ATTRIBUTES = {"environ", "get", "getenv", "lower", "platform", "version_info"}


def has_plain_assert(test: Callable[..., Any], arguments: Mapping[str, Any]) -> bool:
    """`arguments` are its fixtures. Any `raise` counts in the test itself; in a helper it may be the agent's."""
    nodes = reached(test, arguments)
    return any(_is_check(node) or (is_test and isinstance(node, ast.Raise)) for node, is_test in nodes)


def attributes_read(test: Callable[..., Any], arguments: Mapping[str, Any]) -> set[str]:
    """The names of the attributes that the test or its helpers read, of whatever object."""
    return {node.attr for node, _ in reached(test, arguments) if isinstance(node, ast.Attribute)}


def reached(test: Callable[..., Any], arguments: Mapping[str, Any]) -> Iterator[tuple[ast.AST, bool]]:
    """The nodes of the test and of its helpers, and whether each is the test's own."""
    waiting, visited = [test], set()
    while waiting:
        callee = waiting.pop()
        function = inspect.unwrap(getattr(callee, "__func__", callee))
        if not isinstance(function, FunctionType) or function in visited:
            continue
        visited.add(function)
        code, is_test = function.__code__, callee is test
        if not is_test and "site-packages" in code.co_filename:
            continue
        names = {**function.__globals__, **_enclosed(function), **(arguments if is_test else {})}
        if inspect.ismethod(callee) and code.co_argcount:
            names[code.co_varnames[0]] = callee.__self__
        for node in _statements(function):
            yield node, is_test
            if isinstance(node, ast.Call) and (helper := _helper(node.func, names)):
                waiting.append(helper)


def _is_check(node: ast.AST) -> bool:
    if isinstance(node, ast.Assert):
        return __debug__ and _constant_truth(node.test) is not True
    if isinstance(node, ast.Raise):
        return "AssertionError" in ast.unparse(node)
    return isinstance(node, ast.Call) and bool(_CHECKING_NAME.fullmatch(_last_name(node.func)))


def _constant_truth(node: ast.expr) -> bool | None:
    """None if it depends on the run. `assert (condition, "message")` does not, and nor does an unread generator."""
    if isinstance(node, ast.Tuple | ast.List) and not any(isinstance(item, ast.Starred) for item in node.elts):
        return bool(node.elts)
    return bool(node.value) if isinstance(node, ast.Constant) else isinstance(node, ast.GeneratorExp) or None


def _fixed_truth(condition: ast.expr, fixed: dict[str, Any]) -> bool | None:
    """None if the run has a say in it."""
    for node in ast.walk(condition):
        if isinstance(node, ast.Name) and node.id not in fixed:
            return _constant_truth(condition)
        if isinstance(node, ast.Attribute) and node.attr not in _FIXED_ATTRIBUTES:
            return _constant_truth(condition)
    try:
        return bool(eval(ast.unparse(condition), dict(fixed)))
    except Exception:  # such as a variable that is not set, where the run did not come
        return None


def _fixed_names(function: FunctionType) -> dict[str, Any]:
    """The module's settings. A global that some function assigns may be a tool's record of what happened."""
    code = function.__code__
    changing = {*code.co_varnames, *code.co_cellvars, *code.co_freevars, *_assigned_globals(code.co_filename)}
    return {
        name: value
        for name, value in function.__globals__.items()
        if name not in changing and (type(value) in _FIXED_VALUES or value is os or value is sys)
    }


def _live_children(node: ast.AST, fixed: dict[str, Any]) -> Iterator[ast.AST]:
    for _, value in ast.iter_fields(node):
        yield from _live(value if isinstance(value, list) else [value], fixed)


def _live(nodes: list[Any], fixed: dict[str, Any]) -> Iterator[ast.AST]:
    """Without the statements that follow a jump, and the branch that a fixed condition rules out."""
    for node in nodes:
        taken = [node] if isinstance(node, ast.AST) else []
        if isinstance(node, ast.If) and (truth := _fixed_truth(node.test, fixed)) is not None:
            taken = list(_live(node.body if truth else node.orelse, fixed))
        yield from taken
        if taken and isinstance(taken[-1], ast.Return | ast.Raise | ast.Continue | ast.Break):
            break


def _swallowed(definition: ast.AST) -> set[ast.AST]:
    """The `assert`s whose failure is caught, with nothing raised in its place."""
    bodies: list[ast.stmt] = []
    for node in ast.walk(definition):
        if isinstance(node, ast.Try):
            catching = (h for h in node.handlers if not h.type or _CATCHES_ASSERTION.search(ast.unparse(h.type)))
            if (handler := next(catching, None)) and not any(map(_ends_the_test, ast.walk(handler))):
                bodies += node.body
        elif isinstance(node, ast.With):
            calls = (item.context_expr for item in node.items if isinstance(item.context_expr, ast.Call))
            if any(_last_name(c.func) == "suppress" and _CATCHES_ASSERTION.search(ast.unparse(c)) for c in calls):
                bodies += node.body
    return {node for statement in bodies for node in ast.walk(statement) if isinstance(node, ast.Assert)}


def _ends_the_test(node: ast.AST) -> bool:
    return isinstance(node, ast.Raise) or _is_check(node)


def _last_name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _enclosed(function: FunctionType) -> dict[str, Any]:
    try:
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:  # a variable that was never set
        return {}
    return dict(zip(function.__code__.co_freevars, cells, strict=True))


def _helper(node: ast.expr, names: Mapping[str, Any]) -> Callable[..., Any] | None:
    """The function that a call names, unless it is Invar's own."""
    found = _named(node, names)
    is_function = isinstance(found, FunctionType) or inspect.ismethod(found)
    return found if is_function and not str(found.__module__).startswith("invar_") else None


def _named(node: ast.expr, names: Mapping[str, Any]) -> Any:
    """Looked up statically, so that none of the user's code runs."""
    if isinstance(node, ast.Name):
        return names.get(node.id)
    if isinstance(node, ast.Call):  # the methods of `Checker()` are those of its class
        return made if isinstance(made := _named(node.func, names), type) else None
    if isinstance(node, ast.Attribute) and (owner := _named(node.value, names)) is not None:
        member = inspect.getattr_static(owner, node.attr, None)
        if isinstance(member, FunctionType) and not inspect.ismodule(owner):
            return member.__get__(owner)
        return member.__func__ if isinstance(member, staticmethod | classmethod) else member
    return None


def _statements(function: FunctionType) -> tuple[ast.AST, ...]:
    """The nodes of a function's body. An inner function is left out unless the body calls it."""
    code = function.__code__
    definitions = (node for node in _definitions_in(code.co_filename) if _first_line(node) == code.co_firstlineno)
    if (definition := next(definitions, None)) is None:
        return ()
    called = {_last_name(node.func) for node in ast.walk(definition) if isinstance(node, ast.Call)}
    fixed, swallowed = _fixed_names(function), _swallowed(definition)

    def under(node: ast.AST) -> Iterator[ast.AST]:
        for child in _live_children(node, fixed):
            if not isinstance(child, (*_DEFINITIONS, ast.ClassDef)):
                yield child
                yield from under(child)
            elif getattr(child, "name", None) in called:
                yield from filter(_is_check, ast.walk(child))

    return tuple(node for node in under(definition) if node not in swallowed)


def _first_line(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> int:
    return min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])


@lru_cache(maxsize=32)
def _assigned_globals(file: str) -> set[str]:
    nodes = (node for definition in _definitions_in(file) for node in ast.walk(definition))
    return {name for node in nodes if isinstance(node, ast.Global) for name in node.names}


@lru_cache(maxsize=32)
def nodes_in(file: str) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse("".join(linecache.getlines(file)))))
    except SyntaxError:  # it was edited after its import
        return []


@lru_cache(maxsize=32)
def _definitions_in(file: str) -> list[ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda]:
    return [node for node in nodes_in(file) if isinstance(node, _DEFINITIONS)]
