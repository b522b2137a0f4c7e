"""Rules for the code that does I/O."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_python import Finding, rule
from invar_python_rules.entry_points import entry_kind
from invar_python_rules.lookup import lookup

if TYPE_CHECKING:
    from invar_python import Definition, Module

_ACCEPTED = ("Result", "ResultE", "NoReturn", "Never")
_BRANCHES = (ast.If, ast.IfExp, ast.For, ast.AsyncFor, ast.While, ast.ExceptHandler)
_CALLED_BY_A_FRAMEWORK = {
    *("route", "get", "post", "put", "patch", "delete", "head", "options", "websocket", "middleware", "on_event"),
    *("command", "callback", "group", "fixture", "receiver", "register", "tool"),
    *("property", "cached_property", "contextmanager", "asynccontextmanager", "override"),
}


@rule(
    severity=Severity.WARN,
    category="shell",
    zones=["shell"],
    reason="I/O fails in ordinary use. A Result puts that in the signature, where the caller has to deal with it.",
    bad="""
        from pathlib import Path

        def load(path: Path) -> str:
            return path.read_text()
    """,
    good="""
        from pathlib import Path

        from returns.result import Failure, Result, Success

        def load(path: Path) -> Result[str, OSError]:
            try:
                return Success(path.read_text())
            except OSError as error:
                return Failure(error)
    """,
    next_step="Return Result[value, error] from `returns`, or move the function to the core if it does no I/O.",
    cannot_detect=["A function without a return annotation", "An exception that escapes despite the Result"],
)
def shell_result(module: Module) -> Iterator[Finding]:
    """A shell function returns a plain value instead of a Result."""
    for function in module.functions:
        returned = function.node.returns
        if returned is None or ast.unparse(returned) in ("None", "'None'") or _has_no_choice(function):
            continue
        names = [*module.return_types(function), *function.decorators]
        if entry_kind(module, function):
            continue
        if not any(name.startswith("returns.") or name.rpartition(".")[2] in _ACCEPTED for name in names):
            yield Finding(function.node, f"{function.name} returns {ast.unparse(returned)}, not a Result")


def _has_no_choice(function: Definition) -> bool:
    """Whether Python, a framework or an enclosing function dictates what it returns."""
    heads = (
        decorator.func if isinstance(decorator, ast.Call) else decorator for decorator in function.node.decorator_list
    )
    words = {
        ast.unparse(head).rpartition(".")[2]
        for head, name, role in zip(heads, function.decorators, function.roles, strict=True)
        if role != "wrapper" and not name.startswith(("invar_runtime.", "deal."))
    }
    is_special = function.node.name.startswith("__") and function.node.name.endswith("__")
    return function.is_nested or is_special or not words.isdisjoint(_CALLED_BY_A_FRAMEWORK)


@rule(
    severity=Severity.INFO,
    category="shell",
    zones=["shell"],
    reason="Decisions in the shell can be tested only with real I/O. In the core, the guard searches them.",
    bad="""
        # With shell_max_branches = 1
        def report(cents: int) -> None:
            if cents < 0:
                print("overdrawn")
            elif cents == 0:
                print("empty")
    """,
    good="""
        # With shell_max_branches = 1
        def report(warning: str) -> None:
            if warning:
                print(warning)
    """,
    next_step="Move the decisions into a core function, or explain them with `# @shell_complexity: reason`.",
    cannot_detect=["Branches in `and`, `or` and comprehensions"],
)
def shell_too_complex(module: Module) -> Iterator[Finding]:
    """A shell function has more than shell_max_branches of `if`, `elif`, loops, `except` and `case`."""
    found, limit = lookup(module), module.settings.shell_max_branches
    for function in module.functions:
        count = sum(len(found.own(function, kind)) for kind in _BRANCHES)
        count += sum(len(match.cases) for match in found.own(function, ast.Match))
        if count > limit:
            message = f"{function.name} has {count} branches, and the limit is {limit}"
            yield Finding(function.node, message, evidence={"size": count})
