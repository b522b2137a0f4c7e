"""Class invariants, and the methods that they are a contract for."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from invar_python import Definition, Module

_DECORATORS = ("invar_runtime.invariant", "deal.inv", "icontract.invariant")
_KEYWORDS = ("condition", "validator")
_WITHOUT_AN_INSTANCE = ("builtins.staticmethod", "builtins.classmethod")


def is_under_invariant(module: Module, function: Definition) -> bool:
    name = function.node.name
    if not function.owner or (name.startswith("_") and name != "__init__"):
        return False
    has_instance = not any(decorator in _WITHOUT_AN_INSTANCE for decorator in function.decorators)
    return has_instance and bool(_invariants(module, function.owner))


def invariant_predicates(module: Module) -> Iterator[tuple[ast.ClassDef, ast.expr, ast.Lambda | ast.FunctionDef]]:
    """Each class with a predicate as it is written, and its code, where that is in this file."""
    for owner in module.nodes(ast.ClassDef):
        for call in _invariants(module, owner):
            given = call.args if module.resolve(call.func) == _DECORATORS[0] else call.args[:1]
            for node in (*given, *(keyword.value for keyword in call.keywords if keyword.arg in _KEYWORDS)):
                code = module.value_of(node)
                if isinstance(code, ast.Lambda) or (isinstance(code, ast.FunctionDef) and not code.decorator_list):
                    yield owner, node, code


def _invariants(module: Module, owner: ast.ClassDef) -> list[ast.Call]:
    calls = (decorator for decorator in owner.decorator_list if isinstance(decorator, ast.Call))
    return [call for call in calls if module.resolve(call.func) in _DECORATORS]
