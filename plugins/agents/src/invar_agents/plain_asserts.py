"""Whether a test checks something by Python's own means, with no `expect`.

This reads the source and does not trace the run: an `assert` in a loop over no calls is a check that held, and a trace
function would displace debuggers and coverage. It follows the helpers that the test calls by name, but not an agent
that it only hands to an adapter.
"""

import ast
import inspect
import linecache
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

# As in mock.assert_called_once, numpy's assert_allclose, pytest.raises and jsonschema.validate.
_CHECKING_NAME = re.compile(r"assert.*|raises|warns|fail|(?:model_)?validate(?:_json)?")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def has_plain_assert(test: Callable[..., Any], arguments: Mapping[str, Any]) -> bool:
    """`arguments` are its fixtures. Any `raise` counts in the test itself; in a helper it may be the agent's."""
    nodes = _reached(test, arguments)
    return any(_is_check(node) or (is_test and isinstance(node, ast.Raise)) for node, is_test in nodes)


def attributes_read(test: Callable[..., Any], arguments: Mapping[str, Any]) -> set[str]:
    """The names of the attributes that the test or its helpers read, of whatever object."""
    return {node.attr for node, _ in _reached(test, arguments) if isinstance(node, ast.Attribute)}


def _reached(test: Callable[..., Any], arguments: Mapping[str, Any]) -> Iterator[tuple[ast.AST, bool]]:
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
        for node in _statements(code):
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


def _live_children(node: ast.AST) -> Iterator[ast.AST]:
    """Without the statements that follow a jump, and the branch that a constant rules out."""
    truth = _constant_truth(node.test) if isinstance(node, ast.If) else None
    dead_branch = None if truth is None else "orelse" if truth else "body"
    for name, value in ast.iter_fields(node):
        for child in () if name == dead_branch else value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST):
                yield child
            if isinstance(child, ast.Return | ast.Raise | ast.Continue | ast.Break):
                break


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


@lru_cache(maxsize=1024)
def _statements(code: CodeType) -> tuple[ast.AST, ...]:
    """The nodes of a function's body. An inner function is left out unless the body calls it."""
    definitions = (node for node in _nodes_of(code.co_filename) if _first_line(node) == code.co_firstlineno)
    if (definition := next(definitions, None)) is None:
        return ()
    called = {_last_name(node.func) for node in ast.walk(definition) if isinstance(node, ast.Call)}

    def under(node: ast.AST) -> Iterator[ast.AST]:
        for child in _live_children(node):
            if not isinstance(child, (*_DEFINITIONS, ast.ClassDef)):
                yield child
                yield from under(child)
            elif getattr(child, "name", None) in called:
                yield from filter(_is_check, ast.walk(child))

    return tuple(under(definition))


def _first_line(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> int:
    return min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])


@lru_cache(maxsize=32)
def _nodes_of(file: str) -> list[ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda]:
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:  # it was edited after its import
        return []
    return [node for node in ast.walk(tree) if isinstance(node, _DEFINITIONS)]
