"""The source of a function that has no name to be called by: a lambda, a closure, or one that a doctest defines."""

import ast
import linecache
from contextlib import suppress
from types import FunctionType
from typing import Any

DOCTEST_FILE = "<example "
"""How the file name of code that a doctest defines begins. `linecache` has its text."""


def definition_in_source(function: FunctionType) -> ast.Lambda | ast.FunctionDef | ast.AsyncFunctionDef | None:
    code = function.__code__
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    except (SyntaxError, ValueError):
        return None
    # Several lambdas may share a line. The instructions' positions tell which body is this one's.
    starts = {(line, column) for line, _, column, end in code.co_positions() if line and column is not None and end}
    candidates = []
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == code.co_name:
            if min(part.lineno for part in (node, *node.decorator_list)) == code.co_firstlineno:
                return node
        elif isinstance(node, ast.Lambda) and code.co_name == "<lambda>" and node.lineno == code.co_firstlineno:
            first, last = (node.body.lineno, node.body.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)
            candidates.append((sum(first <= start < last for start in starts), first, node))
    return max(candidates, key=lambda candidate: candidate[:2])[2] if candidates else None


def outer_values(function: FunctionType, definition: ast.AST) -> dict[str, Any]:
    """The variables of enclosing functions and the globals that it may read."""
    names = sorted({node.id for node in ast.walk(definition) if isinstance(node, ast.Name)})
    own = function.__code__.co_varnames
    values = {name: function.__globals__[name] for name in names if name in function.__globals__ and name not in own}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet assigned
            values[name] = cell.cell_contents
    return {name: value for name, value in values.items() if value is not function}
