"""Reads what a predicate returned, when that was not simply True."""

import ast
import re
from collections.abc import Callable, Iterator
from types import AsyncGeneratorType, CoroutineType, GeneratorType

from invar_runtime._bytecode import function_behind, nested_code, returns_f_string
from invar_runtime._errors import ContractDefinitionError
from invar_runtime._source import expression_of, variables_of


def accepts(predicate: Callable[..., object], verdict: object) -> bool:
    """Whether `verdict` is a pass: it is truthy, and no failure message."""
    if not verdict:
        return False
    if isinstance(verdict, str):
        return not _is_message(predicate, verdict)
    if type(verdict) in (GeneratorType, CoroutineType, AsyncGeneratorType):
        if isinstance(verdict, CoroutineType):
            verdict.close()
        raise ContractDefinitionError(
            f"the predicate returned a {type(verdict).__name__}, which is always true; "
            "predicates are synchronous, and a generator needs all() or any() around it"
        )
    return True


def _is_message(predicate: Callable[..., object], text: str) -> bool:
    """Tell `x > 0 or "must be positive"` from `name.strip()`: the predicate wrote the text."""
    function = function_behind(predicate)
    if function is None:
        return False
    if expression := expression_of(function):
        for outcome in _outcomes(expression):
            if isinstance(outcome, ast.Name):
                if outcome.id not in function.__code__.co_varnames:
                    constant = variables_of(function).get(outcome.id)
                    if isinstance(constant, str) and constant == text:
                        return True
            elif isinstance(outcome, ast.Constant):
                if outcome.value == text:
                    return True
            elif (parts := _fixed_parts(outcome)) and all(part in text for part in parts):
                return True
        return False
    code = function.__code__
    literals = [c for each in nested_code(code) for c in each.co_consts if isinstance(c, str)]
    return text in literals or (returns_f_string(code) and any(c in text for c in literals if c))


def _outcomes(node: ast.expr) -> Iterator[ast.expr]:
    """The subexpressions whose value, if truthy, can become that of the whole."""
    match node:
        case ast.BoolOp(ast.Or(), operands):
            for operand in operands:
                yield from _outcomes(operand)
        case ast.BoolOp(ast.And(), operands):
            yield from _outcomes(operands[-1])
        case ast.IfExp(_, body, orelse):
            yield from _outcomes(body)
            yield from _outcomes(orelse)
        case _:
            yield node


def _fixed_parts(node: ast.expr) -> list[str]:
    """The literal pieces of text that a formatting expression always produces."""
    match node:
        case ast.Constant(str(text)):
            return [text]
        case ast.JoinedStr(pieces):
            return [part for piece in pieces for part in _fixed_parts(piece)]
        case ast.BinOp(left, ast.Add(), right):
            return _fixed_parts(left) + _fixed_parts(right)
        case ast.BinOp(ast.Constant(str(template)), ast.Mod(), _):
            return re.split(r"%(?:\(.*?\))?[^a-zA-Z%]*.", template)
        case ast.Call(ast.Attribute(ast.Constant(str(template)), "format")):
            return re.split(r"\{.*\}", template)
    return []
