"""Rules on contracts that are well formed, but say less than they seem to."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_python import Finding, rule
from invar_python_rules.conditions import cannot_fail, repeats_annotations, type_names
from invar_python_rules.invariants import is_under_invariant
from invar_python_rules.lookup import lookup
from invar_python_rules.predicates import PRECONDITIONS, Predicate, is_always_true, keeps_the_signature, predicates
from invar_python_rules.roles import only_declares

if TYPE_CHECKING:
    from invar_python import Definition, Module

_WANTED_PERCENT = 80
_SCALARS = {"int", "float", "Decimal", "Fraction", "str", "bytes"}
_SHARE = """
    from invar_runtime import post, pre

    {}
    def share(cents: int, people: int) -> int:
        return cents // people
"""
_BOUNDED = _SHARE.format("@pre(lambda cents, people: cents >= 0 and people > 0)")


@rule(
    severity=Severity.WARN,
    category="contracts",
    reason="A predicate that no value can fail reads like a check, and holds for a wrong result too.",
    bad=_SHARE.format("@post(lambda result: result > 0 or result <= 0)"),
    good=_SHARE.format("@post(lambda result, cents: abs(result) <= abs(cents))"),
    next_step="Write a condition that a wrong argument or result would break.",
    cannot_detect=["A truth that takes arithmetic to see, such as n * n >= 0"],
)
def semantic_tautology(module: Module) -> Iterator[Finding]:
    """No value can fail a predicate, as in `len(items) >= 0`."""
    for predicate in predicates(module):
        if not is_always_true(predicate.code) and cannot_fail(module, predicate):
            yield Finding(predicate.node, f"no value can fail this contract of {predicate.function.name}")


@rule(
    severity=Severity.INFO,
    category="contracts",
    reason="The guard generates values of the annotated types, so a predicate that repeats them rules nothing out.",
    bad=_SHARE.format("@pre(lambda people: isinstance(people, int))"),
    good=_BOUNDED,
    next_step="Say which values of the type are allowed.",
    cannot_detect=["A type that the predicate and the annotation spell differently"],
)
def redundant_type_contract(module: Module) -> Iterator[Finding]:
    """A predicate only repeats the annotations."""
    for predicate in predicates(module):
        if repeats_annotations(module, predicate):
            yield Finding(predicate.node, f"this contract of {predicate.function.name} only repeats the annotation")


@rule(
    severity=Severity.WARN,
    category="contracts",
    reason="Preconditions that bound one number and skip the next have often forgotten a zero or a negative.",
    bad=_SHARE.format("@pre(lambda cents: cents >= 0)"),
    good=_BOUNDED,
    next_step="Bound the parameter in a @pre. If every value is allowed, say what becomes of it in a @post.",
    needs_acceptance="a @pre that also rejects inputs that worked",
    cannot_detect=[
        "A bound that is missing on a collection or an object",
        "Anything, where a precondition comes from another file",
    ],
)
def partial_contract(module: Module) -> Iterator[Finding]:
    """A function has preconditions, but none of its contracts mentions a number, text or untyped parameter."""
    by_function: dict[str, list[Predicate]] = {}
    for predicate in predicates(module):
        by_function.setdefault(predicate.function.name, []).append(predicate)
    for known in by_function.values():
        function = known[0].function
        preconditions = [predicate for predicate in known if predicate.form == "pre"]
        if not preconditions or len(preconditions) < _count_preconditions(function):
            continue
        if any(
            not precondition.knows_signature or precondition.mismatch() or is_always_true(precondition.code)
            for precondition in preconditions
        ):
            continue
        mentioned = {name for predicate in known for name in predicate.mentioned()}
        arguments = function.node.args
        left = [
            repr(parameter.arg)
            for parameter in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)
            if parameter.arg not in mentioned and _needs_a_bound(module, parameter)
        ]
        if left:
            yield Finding(preconditions[0].node, f"no contract of {function.name} mentions {', '.join(left)}")


def _count_preconditions(function: Definition) -> int:
    """Also those whose code is elsewhere. A decorator that is not of a contract library may hold one."""
    count = 0
    for name, role, node in zip(function.decorators, function.roles, function.node.decorator_list, strict=True):
        if name == "invar_runtime.pre" and isinstance(node, ast.Call):
            count += sum(not isinstance(argument, ast.Constant | ast.JoinedStr) for argument in node.args)
        elif name in PRECONDITIONS or name.endswith("()") or not keeps_the_signature(name, role):
            count += 1
    return count


def _needs_a_bound(module: Module, parameter: ast.arg) -> bool:
    if parameter.arg in ("self", "cls") or parameter.arg.startswith("_"):
        return False
    return parameter.annotation is None or not _SCALARS.isdisjoint(type_names(module, parameter.annotation))


@rule(
    severity=Severity.WARN,
    category="contracts",
    reason="Predicates bind by name, so a parameter's name gets the argument, and the result goes unchecked.",
    bad=_SHARE.format("@post(lambda cents: cents >= 0)"),
    good=_SHARE.format("@post(lambda result: result >= 0)"),
    next_step="Name the lambda's parameter `result`, or use @pre if the argument is meant.",
    cannot_detect=["A test of an argument that the function may change"],
)
def postcondition_ignores_result(module: Module) -> Iterator[Finding]:
    """A postcondition tests only arguments, although the function returns a value."""
    for predicate in predicates(module):
        function, taken = predicate.function, predicate.taken
        if predicate.decorator != "invar_runtime.post" or not isinstance(predicate.code, ast.Lambda):
            continue
        if not (predicate.knows_signature and taken and set(taken) <= set(function.parameters)):
            continue
        if _returns_a_value(module, function) and not any(
            _may_change(module, predicate, parameter) for parameter in taken
        ):
            names = ", ".join(map(repr, taken))
            yield Finding(predicate.node, f"this postcondition of {function.name} tests {names}, not the result")


def _returns_a_value(module: Module, function: Definition) -> bool:
    values = [statement.value for statement in lookup(module).own(function, ast.Return)]
    values += [expression.value for expression in lookup(module).own(function, ast.Yield)]
    return any(value and not (isinstance(value, ast.Constant) and value.value is None) for value in values)


def _may_change(module: Module, predicate: Predicate, name: str) -> bool:
    types = type_names(module, predicate.annotation_of(name))
    if types and types <= {*_SCALARS, "bool", "None", "tuple", "frozenset"}:
        return False
    found, node = lookup(module), predicate.function.node
    touched = [attribute.value for attribute in found.inside(node, ast.Attribute)]
    touched += [
        subscript.value for subscript in found.inside(node, ast.Subscript) if not isinstance(subscript.ctx, ast.Load)
    ]
    touched += [assignment.target for assignment in found.inside(node, ast.AugAssign)]
    for call in found.inside(node, ast.Call):
        if not module.resolve(call.func).startswith("builtins."):
            touched += [*call.args, *(keyword.value for keyword in call.keywords)]
    return any(found.mentions(expression, name) for expression in touched)


@rule(
    severity=Severity.WARN,
    category="contracts",
    reason="Without the reason, nobody can tell later whether the function could be tested after all.",
    bad="""
        from invar_runtime import skip_property_test

        @skip_property_test
        def power(exponent: int) -> int:
            return 10**exponent
    """,
    good="""
        from invar_runtime import skip_property_test

        @skip_property_test("a large exponent takes minutes")
        def power(exponent: int) -> int:
            return 10**exponent
    """,
    next_step='Give the reason: @skip_property_test("...").',
)
def skip_without_reason(module: Module) -> Iterator[Finding]:
    """`@skip_property_test` gives no reason."""
    for function in module.functions:
        for name, node in zip(function.decorators, function.node.decorator_list, strict=True):
            if name != "invar_runtime.skip_property_test":
                continue
            given = [*node.args, *(keyword.value for keyword in node.keywords)] if isinstance(node, ast.Call) else []
            if all(isinstance(argument, ast.Constant) and not str(argument.value or "").strip() for argument in given):
                yield Finding(node, f"{function.name} skips property tests without a reason")


@rule(
    severity=Severity.WARN,
    category="contracts",
    zones=["core"],
    reason="A pass says little about a file in which few functions promise anything.",
    bad=_SHARE.format(""),
    good=_BOUNDED,
    next_step="Add contracts to the public functions, starting with those that most code calls.",
    cannot_detect=["A contract that is too weak"],
)
def contract_quality_ratio(module: Module) -> Iterator[Finding]:
    """Under 80% of a core file's public functions and methods have a contract."""
    public = [
        function
        for function in module.functions
        if not (
            function.is_nested
            or function.name.startswith("_")
            or "._" in function.name
            or only_declares(module, function)
        )
    ]
    count = sum(function.has_contract or is_under_invariant(module, function) for function in public)
    if count * 100 < len(public) * _WANTED_PERCENT:
        yield Finding(None, f"{count} of {len(public)} public functions have a contract, under {_WANTED_PERCENT}%")
