"""What the pattern suggestions share: their filter by confidence and priority, and finding a function's checks."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import TYPE_CHECKING

from invar_core import Rule, Severity
from invar_python import Finding, rule
from invar_python_rules.lookup import lookup

if TYPE_CHECKING:
    from invar_python import Definition, Module

LOW, MEDIUM, HIGH = _CONFIDENCES = ("low", "medium", "high")

Suggestion = tuple[ast.AST, str, str]
"""Where, the confidence, and the message."""


def pattern(
    title: str, priority: str, *, reason: str, bad: str, good: str, next_step: str
) -> Callable[[Callable[[Module], Iterable[Suggestion]]], Rule]:
    """Like `rule`, for a function that yields suggestions. The `pattern_*` settings choose among them."""

    def describe(suggest: Callable[[Module], Iterable[Suggestion]]) -> Rule:
        @wraps(suggest)
        def check(module: Module) -> Iterator[Finding]:
            settings = module.settings
            is_excluded = any(
                _key(excluded) in (_key(title), _key(suggest.__name__)) for excluded in settings.pattern_exclude
            )
            if is_excluded or priority not in settings.pattern_priorities:
                return
            wanted = _CONFIDENCES[_CONFIDENCES.index(settings.pattern_min_confidence) :]
            for node, confidence, message in suggest(module):
                if confidence in wanted:
                    evidence = {"pattern": title, "confidence": confidence, "priority": priority}
                    yield Finding(node, f"{message} ({priority}, {confidence} confidence)", evidence=evidence)

        check.__doc__ = f"{title} ({priority}): {suggest.__doc__}"
        return rule(
            severity=Severity.INFO,
            category="patterns",
            zones=["core", "shell", "other"],
            reason=reason,
            bad=bad,
            good=good,
            next_step=next_step,
        )(check)

    return describe


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower())).removeprefix("pattern")


def is_failure(module: Module, value: ast.expr | None) -> bool:
    return isinstance(value, ast.Call) and module.resolve(value.func).endswith(("Failure", ".Err"))


def rejects(module: Module, branch: ast.If) -> bool:
    """Whether the branch ends by raising, or by returning a failure."""
    last = branch.body[-1]
    return isinstance(last, ast.Raise) or (isinstance(last, ast.Return) and is_failure(module, last.value))


def requirements(module: Module, function: Definition) -> list[ast.expr]:
    """The conditions by which a function turns values away."""
    found = lookup(module)
    tests = [branch.test for branch in found.own(function, ast.If) if rejects(module, branch)]
    return tests + [assertion.test for assertion in found.own(function, ast.Assert)]


def annotations_of(function: Definition) -> dict[str, ast.expr | None]:
    arguments = function.node.args
    return {
        parameter.arg: parameter.annotation
        for parameter in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)
    }
