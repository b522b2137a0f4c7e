"""Rules on whether contracts are there, and well formed."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity, nearest
from invar_python import Finding, rule
from invar_python_rules.invariants import invariant_predicates, is_under_invariant
from invar_python_rules.predicates import is_always_true, predicates
from invar_python_rules.roles import only_declares

if TYPE_CHECKING:
    from invar_python import Module

_HALF = """
    from invar_runtime import post, pre

    {}
    def half(cents: int) -> int:
        '''
        >>> half(4)
        2
        '''
        return cents // 2
"""


@rule(
    severity=Severity.BLOCK,
    category="contracts",
    zones=["core"],
    reason="The guard can search for a counterexample only where a function says what it needs or promises.",
    bad="""
        def half(cents: int) -> int:
            return cents // 2
    """,
    good=_HALF.format("@post(lambda result, cents: abs(result) <= abs(cents))"),
    next_step="Add @pre for what it needs, or @post for what it promises, from invar_runtime.",
    cannot_detect=["A contract that is too weak", "Functions inside functions, which the guard cannot call"],
)
def missing_contract(module: Module) -> Iterator[Finding]:
    """A core function or method has neither a precondition nor a postcondition. A class's invariant counts for
    `__init__` and the public methods of its instances. A private function that is itself a predicate needs none.
    """
    conditions = {predicate.code for predicate in predicates(module)}
    for function in module.functions if module.settings.require_contracts else ():
        is_condition = function.name.startswith("_") and function.node in conditions
        is_covered = function.has_contract or is_condition or is_under_invariant(module, function)
        if not (is_covered or function.is_nested or only_declares(module, function)):
            yield Finding(function.node, f"{function.name} has no contract")


@rule(
    severity=Severity.WARN,
    category="docs",
    zones=["core"],
    reason="A contract allows many results. An example pins one down, and shows a call that meets the precondition.",
    bad="""
        from invar_runtime import pre

        @pre(lambda cents: cents >= 0)
        def half(cents: int) -> int:
            return cents // 2
    """,
    good=_HALF.format("@pre(lambda cents: cents >= 0)"),
    next_step="Add a `>>>` example to its docstring.",
    cannot_detect=["An example that never calls the function"],
)
def missing_doctest(module: Module) -> Iterator[Finding]:
    """A core function with a contract has no example."""
    for function in module.functions if module.settings.require_doctests else ():
        docstring = ast.get_docstring(function.node, clean=False) or ""
        if function.has_contract and not function.is_nested and ">>>" not in docstring:
            yield Finding(function.node, f"{function.name} has no doctest example")


@rule(
    severity=Severity.BLOCK,
    category="contracts",
    reason="A predicate that cannot fail counts as a contract and checks nothing.",
    bad=_HALF.format("@pre(lambda cents: True)"),
    good=_HALF.format("@pre(lambda cents: cents >= 0)"),
    next_step="Write a condition that a wrong argument or result would break.",
    cannot_detect=["A condition that is always true because of its types, which semantic_tautology looks for"],
)
def empty_contract(module: Module) -> Iterator[Finding]:
    """A predicate is constantly true."""
    for predicate in predicates(module):
        if is_always_true(predicate.code):
            yield Finding(predicate.node, f"this contract of {predicate.function.name} is always true")
    for owner, node, code in invariant_predicates(module):
        if is_always_true(code):
            yield Finding(node, f"this invariant of {owner.name} is always true")


@rule(
    severity=Severity.BLOCK,
    category="contracts",
    reason="Predicates bind to the function's parameters by name. One that cannot be bound makes every call raise.",
    bad=_HALF.format("@pre(lambda amount: amount >= 0)"),
    good=_HALF.format("@pre(lambda cents: cents >= 0)"),
    next_step="Give the predicate's parameters the names that the function uses.",
    cannot_detect=["A predicate from another file", "A contract above a decorator that may change the signature"],
)
def param_mismatch(module: Module) -> Iterator[Finding]:
    """A predicate names a parameter that the function lacks."""
    for predicate in predicates(module):
        subject = f"this contract of {predicate.function.name}"
        if problem := predicate.mismatch():
            yield Finding(predicate.node, f"{subject} {problem}")
        for name in predicate.unresolved_names() if predicate.form == "pre" else ():
            advice = f"{nearest(name.id, predicate.function.parameters)} Take it as a parameter, or define it."
            yield Finding(name, f"{subject} reads {name.id!r}, which is not defined", advice.strip())


@rule(
    severity=Severity.BLOCK,
    category="contracts",
    reason="A postcondition sees the result, the parameters and the module's names, but not the function's locals.",
    bad=_HALF.format("@post(lambda result: abs(result) <= abs(total))"),
    good=_HALF.format("@post(lambda result, cents: abs(result) <= abs(cents))"),
    next_step="Use the result, a parameter that the lambda takes, or a name that the module defines.",
    cannot_detect=["Any name, in a file with a star import", "A predicate that is not a lambda"],
)
def postcondition_scope_error(module: Module) -> Iterator[Finding]:
    """A postcondition reads a name that resolves nowhere."""
    for predicate in predicates(module):
        for name in predicate.unresolved_names() if predicate.form != "pre" else ():
            message = f"this postcondition of {predicate.function.name} reads {name.id!r}, which is not defined there"
            yield Finding(name, message)
