"""Counting a function's calls and loop turns. An endless mutant thus ends soon, and alike on every machine."""

import ast
import builtins
import sys

_NAME = "__invar_step__"


class TooManySteps(BaseException):
    """Not an `Exception`, so that `except Exception` in users' code lets it through."""


class Steps:
    def __init__(self) -> None:
        self.taken = 0
        self._limit = sys.maxsize
        setattr(builtins, _NAME, self._step)

    def start(self, limit: int = sys.maxsize) -> None:
        self.taken, self._limit = 0, limit

    @property
    def ran_out(self) -> bool:
        return self.taken > self._limit

    def _step(self) -> bool:
        self.taken += 1
        if self.taken > self._limit:
            raise TooManySteps
        return True


def add_steps(function: ast.FunctionDef | ast.AsyncFunctionDef, *, has_loops: bool) -> None:
    for node in list(ast.walk(function)) if has_loops else [function]:
        if node is function or isinstance(node, ast.For | ast.AsyncFor | ast.While):
            node.body.insert(0, ast.copy_location(ast.Expr(_step_at(node.body[0])), node.body[0]))
        elif isinstance(node, ast.comprehension):
            node.ifs.insert(0, _step_at(node.target))


def _step_at(place: ast.AST) -> ast.expr:
    return ast.copy_location(ast.Call(ast.copy_location(ast.Name(_NAME, ast.Load()), place), [], []), place)
