"""Finds a predicate's text and syntax tree in its source file."""

import ast
import contextlib
import dis
import functools
import inspect
import linecache
from collections import ChainMap
from collections.abc import Mapping
from types import CodeType, FunctionType
from typing import Any

Definition = ast.Lambda | ast.FunctionDef


def expression_of(function: FunctionType) -> ast.expr | None:
    """A lambda's body, or the value of a function's only statement, a `return`. Do not mutate."""
    return _expression(function.__code__, _text_of(function))


def source_of(function: FunctionType) -> str | None:
    """That expression, as written."""
    node = expression_of(function)
    return ast.get_source_segment(_text_of(function), node) if node else None


def variables_of(function: FunctionType) -> Mapping[str, Any]:
    """The function's closure values, in front of its globals."""
    closure = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # The variable is not assigned yet.
            closure[name] = cell.cell_contents
    return ChainMap(closure, function.__globals__)


def _text_of(function: FunctionType) -> str:
    return "".join(linecache.getlines(function.__code__.co_filename, function.__globals__))


@functools.lru_cache(maxsize=256)
def _expression(code: CodeType, text: str) -> ast.expr | None:
    candidates = [node for node in _definitions(text).get(code.co_firstlineno, ()) if _fits(node, code)]
    lambdas = [node.body for node in candidates if isinstance(node, ast.Lambda)]
    if lambdas:
        return lambdas[0] if len(lambdas) == 1 else _body_compiled_to(code, lambdas)
    for node in candidates:
        if isinstance(node, ast.FunctionDef):
            match node.body:
                case [ast.Return(value)] | [ast.Expr(ast.Constant(str())), ast.Return(value)]:
                    return value
    return None


@functools.lru_cache(maxsize=16)
def _definitions(text: str) -> dict[int, list[Definition]]:
    """A file's lambdas and functions, by the line that their code objects report."""
    by_line: dict[int, list[Definition]] = {}
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):  # The file was edited after its import.
        return by_line
    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda):
            by_line.setdefault(node.lineno, []).append(node)
        elif isinstance(node, ast.FunctionDef):
            first = node.decorator_list[0] if node.decorator_list else node
            by_line.setdefault(first.lineno, []).append(node)
    return by_line


def _fits(node: Definition, code: CodeType) -> bool:
    arguments = node.args.posonlyargs + node.args.args + node.args.kwonlyargs
    return (
        getattr(node, "name", "<lambda>") == code.co_name
        and [argument.arg for argument in arguments] == inspect.getargs(code).args
    )


def _body_compiled_to(code: CodeType, bodies: list[ast.expr]) -> ast.expr | None:
    """The innermost body that covers the most instructions. Both count columns in bytes."""
    spans = [
        ((at.lineno, at.col_offset), (at.end_lineno, at.end_col_offset))
        for instruction in dis.get_instructions(code)
        if (at := instruction.positions) and None not in at and instruction.opname != "RETURN_VALUE"
    ]

    def covered(body: ast.expr) -> int:
        start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        return sum(start <= first < last <= end for first, last in spans)

    best = max(bodies, key=lambda body: (covered(body), body.lineno, body.col_offset))
    return best if covered(best) else None
