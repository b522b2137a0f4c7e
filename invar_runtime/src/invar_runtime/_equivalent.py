"""Rewrites a one-value predicate as an expression about the parameter that it tests."""

import ast
import builtins
import copy
import math
from collections.abc import Callable, Collection
from types import FunctionType
from typing import Any

from invar_runtime._bytecode import global_names
from invar_runtime._contract import Combined, Contract
from invar_runtime._signatures import signature_of
from invar_runtime._source import expression_of, variables_of


class Equivalent:
    """`expression` tests `subject` as the predicate does; `namespace` has its other names."""

    def __init__(self, predicate: Callable[..., object], subject: str, parameters: Collection[str]) -> None:
        self._subject = subject
        self._reserved = {subject, *parameters}
        self.namespace: dict[str, Any] = {}
        expression = self._rewrite(predicate)
        self.expression = expression and ast.fix_missing_locations(expression)

    def _rewrite(self, predicate: Callable[..., object]) -> ast.expr | None:
        if isinstance(predicate, Combined):
            operands = [self._rewrite(operand) or self._call(operand) for operand in predicate.operands]
            if predicate.operator == "not":
                return ast.UnaryOp(ast.Not(), operands[0])
            return ast.BoolOp(ast.And() if predicate.operator == "and" else ast.Or(), operands)
        if isinstance(predicate, Contract):
            return self._rewrite(predicate.predicate)
        if not isinstance(predicate, FunctionType) or hasattr(predicate, "__wrapped__"):
            return None
        body = expression_of(predicate)
        if body is None or not predicate.__code__.co_argcount:
            return None
        return self._substitute(predicate, copy.deepcopy(body))

    def _substitute(self, function: FunctionType, body: ast.expr) -> ast.expr | None:
        first, *others = signature_of(function).parameters.values()
        if any(other.default is other.empty for other in others):
            return None
        variables = variables_of(function)
        read = {*global_names(function.__code__), *function.__code__.co_freevars}
        free = {name: variables[name] for name in read if name in variables}
        free.update({other.name: other.default for other in others})
        bound = set()
        for node in ast.walk(body):
            if isinstance(node, ast.arg):
                bound.add(node.arg)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                bound.add(node.id)
        # Renaming is not scope-aware, so shadowing is left untranslated.
        if not bound.isdisjoint({first.name, *read, *free}):
            return None
        for name in (read & self._reserved).difference(free):
            if not hasattr(builtins, name):
                return None
            free[name] = getattr(builtins, name)

        self._reserved |= read.difference(free)
        renamed = {name: self._fresh(name) for name in sorted(bound)} | {first.name: self._subject}
        values = {name: self._refer_to(name, free[name]) for name in sorted(free)}
        rewritten: ast.expr = _Substitution(renamed, values).visit(body)
        return rewritten

    def _call(self, contract: Contract) -> ast.expr:
        subject = ast.Name(self._subject, ast.Load())
        return ast.Call(self._refer_to("contract", contract), [subject], [])

    def _refer_to(self, name: str, value: object) -> ast.expr:
        if type(value) in (int, str, bool) or (type(value) is float and math.isfinite(value)):
            return ast.parse(repr(value), mode="eval").body
        name = self._fresh(name)
        self.namespace[name] = value
        return ast.Name(name, ast.Load())

    def _fresh(self, name: str) -> str:
        while name in self._reserved:
            name += "_"
        self._reserved.add(name)
        return name


class _Substitution(ast.NodeTransformer):
    def __init__(self, renamed: dict[str, str], values: dict[str, ast.expr]) -> None:
        self._renamed = renamed
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self._renamed:
            return ast.Name(self._renamed[node.id], node.ctx)
        return self._values.get(node.id, node)

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(self._renamed[node.arg])
