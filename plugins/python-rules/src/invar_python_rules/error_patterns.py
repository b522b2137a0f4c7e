"""Suggestions on where values are validated, and how failures are reported."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from invar_python_rules.conditions import type_names
from invar_python_rules.lookup import lookup
from invar_python_rules.suggesting import (
    HIGH,
    LOW,
    MEDIUM,
    Suggestion,
    annotations_of,
    is_failure,
    pattern,
    rejects,
    requirements,
)

if TYPE_CHECKING:
    from invar_python import Definition, Module

_VALIDATING = ("valid", "check", "verify", "parse", "clean")
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__attrs_post_init__", "model_post_init")


@pattern(
    "Validation",
    "P0",
    reason="Whoever sent three wrong values learns of one, and has to try three times.",
    bad="""
        def validate(name: str, age: int) -> None:
            if not name:
                raise ValueError("the name is empty")
            if age < 0:
                raise ValueError("the age is negative")
    """,
    good="""
        def problems(name: str, age: int) -> list[str]:
            checks = {"the name is empty": not name, "the age is negative": age < 0}
            return [problem for problem, is_found in checks.items() if is_found]
    """,
    next_step="Collect the errors in a list, and report them together.",
)
def pattern_validation(module: Module) -> Iterator[Suggestion]:
    """checks in a row stop at the first error. Confidence grows with their number, and a name like `validate`."""
    for function in module.functions:
        runs = groupby(function.node.body, lambda branch: _only_rejects(module, branch))
        checks = max((list(run) for is_check, run in runs if is_check), key=len, default=[])
        # A second check of the same value usually depends on the first.
        count = len({_subject(module, check.test) for check in checks if isinstance(check, ast.If)})
        if count > 1:
            score = count - 2 + any(word in function.node.name for word in _VALIDATING)
            message = f"{function.name} stops at the first of {len(checks)} checks that fails"
            yield checks[0], (LOW, MEDIUM, HIGH)[min(score, 2)], message


def _only_rejects(module: Module, statement: ast.stmt) -> bool:
    if not (isinstance(statement, ast.If) and rejects(module, statement)):
        return False
    return all(_only_rejects(module, branch) for branch in statement.orelse)


def _subject(module: Module, test: ast.expr) -> str:
    """The first value that a condition looks at, with its field or key."""
    match test:
        case ast.Compare(ast.Constant(str(key)), [ast.In() | ast.NotIn()], [ast.Name(name)]):
            return f"{name}[{key!r}]"
        case ast.Call(ast.Attribute(ast.Name(name), "get"), [ast.Constant(key), *_]):
            return f"{name}[{key!r}]"
        case ast.Compare(ast.Constant(), _, [inner, *_]) | ast.Compare(inner) | ast.UnaryOp(_, inner):
            return _subject(module, inner)
        case ast.Subscript(inner, ast.Constant(int())):  # it depends on the length
            return _subject(module, inner)
        case ast.BoolOp(_, [inner, *_]) | ast.Call(ast.Name(), [inner, *_]) | ast.Call(ast.Attribute(inner), []):
            return _subject(module, inner)
    return ast.unparse(test)


@pattern(
    "SmartConstructor",
    "P1",
    reason="If a wrong instance cannot be made, no caller has to check one, and none can forget to.",
    bad="""
        from dataclasses import dataclass

        @dataclass(frozen=True)
        class Order:
            quantity: int

        def unit_price(order: Order, cents: int) -> int:
            if order.quantity <= 0:
                raise ValueError("the order is empty")
            return cents // order.quantity
    """,
    good="""
        from dataclasses import dataclass

        @dataclass(frozen=True)
        class Order:
            quantity: int

            def __post_init__(self) -> None:
                if self.quantity <= 0:
                    raise ValueError("the order is empty")

        def unit_price(order: Order, cents: int) -> int:
            return cents // order.quantity
    """,
    next_step="Move the checks into the constructor, or into a class method that returns a Result.",
)
def pattern_smart_constructor(module: Module) -> Iterator[Suggestion]:
    """callers in the class's file validate fields that its constructor does not. Two give high confidence."""
    classes = {
        definition.name: definition for definition in module.nodes(ast.ClassDef) if not definition.name.startswith("_")
    }
    unchecked = {name: _unchecked_fields(module, definition) for name, definition in classes.items()}
    validated: dict[str, dict[str, set[str]]] = {}
    for function in module.functions if any(unchecked.values()) else ():
        for name, field in _validated_fields(module, function, unchecked):
            if function.owner is not classes[name]:
                validated.setdefault(name, {}).setdefault(function.name, set()).add(field)
    for name, callers in validated.items():
        fields = ", ".join(sorted(set().union(*callers.values())))
        message = f"{name} accepts any {fields}, and leaves the checks to {', '.join(callers)}"
        yield classes[name], HIGH if len(callers) > 1 else MEDIUM, message


def _unchecked_fields(module: Module, owner: ast.ClassDef) -> dict[str, int]:
    """Each with its position among the constructor's arguments."""
    found = lookup(module)
    declared = [statement for statement in owner.body if isinstance(statement, ast.AnnAssign)]
    fields = [ast.unparse(field.target) for field in declared]
    guards: list[ast.AST] = [*owner.decorator_list]
    checked = {ast.unparse(e.target) for e in declared if isinstance(e.value, ast.Call) and _constrains(e.value)}
    for method in owner.body:
        if not isinstance(method, ast.FunctionDef):
            continue
        if method.name == "__init__":
            fields = [
                parameter.arg for parameter in (*method.args.posonlyargs, *method.args.args, *method.args.kwonlyargs)
            ][1:]
        if method.name in _CONSTRUCTORS:
            guards += [*method.decorator_list, *found.inside(method, ast.Assert), *found.inside(method, ast.Call)]
            guards += [branch.test for branch in found.inside(method, ast.If) if rejects(module, branch)]
        elif any("validator" in ast.unparse(decorator) for decorator in method.decorator_list):
            return {}
    for guard in guards:
        checked.update(variable.id for variable in found.inside(guard, ast.Name))
        checked.update(attribute.attr for attribute in found.inside(guard, ast.Attribute))
    return {name: position for position, name in enumerate(fields) if name not in checked}


def _constrains(field: ast.Call) -> bool:
    return any(keyword.arg not in ("default", "default_factory", "factory") for keyword in field.keywords)


def _validated_fields(
    module: Module, function: Definition, unchecked: dict[str, dict[str, int]]
) -> Iterator[tuple[str, str]]:
    """Classes and fields that the function checks on an instance, or just before it makes one."""
    found, tests = lookup(module), requirements(module, function)
    if not tests:
        return
    instances = {name: type_names(module, annotation) for name, annotation in annotations_of(function).items()}
    for statement in found.own(function, ast.Assign):
        match statement:
            case ast.Assign([ast.Name(variable)], ast.Call(ast.Name(name))):
                instances[variable] = {name}
    for read in (attribute for test in tests for attribute in found.inside(test, ast.Attribute)):
        for name in instances.get(getattr(read.value, "id", ""), ()):
            if read.attr in unchecked.get(name, ()):
                yield name, read.attr
    for call in found.own(function, ast.Call):
        name = getattr(call.func, "id", "")
        keywords = {keyword.arg: keyword.value for keyword in call.keywords}
        for field, position in unchecked.get(name, {}).items():
            given = call.args[position] if position < len(call.args) else keywords.get(field)
            is_typed = isinstance(given, ast.Name) and instances.get(given.id)
            if is_typed and any(found.mentions(test, getattr(given, "id", "")) for test in tests):
                yield name, field


@pattern(
    "StructuredError",
    "P1",
    reason="A caller that has to tell failures apart, or needs the value at fault, can only parse the text.",
    bad="""
        from returns.result import Failure, Result, Success

        def port(number: int) -> Result[int, str]:
            return Success(number) if 0 < number < 65536 else Failure(f"{number} is no port")
    """,
    good="""
        from dataclasses import dataclass

        from returns.result import Failure, Result, Success

        @dataclass(frozen=True)
        class NoPort:
            number: int

        def port(number: int) -> Result[int, NoPort]:
            return Success(number) if 0 < number < 65536 else Failure(NoPort(number))
    """,
    next_step="Return an object with the values as fields, and format it where it is shown.",
)
def pattern_structured_error(module: Module) -> Iterator[Suggestion]:
    """failures are returned as formatted strings. Two in a function give high confidence."""
    found = lookup(module)
    for function in module.functions:
        calls = [call for call in found.own(function, ast.Call) if call.args and _template(module, call.args[0])]
        failures: list[ast.AST] = [call for call in calls if is_failure(module, call)]
        failures += [
            statement for statement in found.own(function, ast.Return) if _is_error_text(module, statement.value)
        ]
        if failures:
            message = f"{function.name} returns its failures as formatted strings"
            yield failures[0], HIGH if len(failures) > 1 else MEDIUM, message


def _template(module: Module, node: ast.expr) -> str:
    """The first fixed text of a formatted string, or "" for anything else."""
    match module.value_of(node):
        case ast.JoinedStr(parts) if any(isinstance(part, ast.FormattedValue) for part in parts):
            return str(getattr(parts[0], "value", "")) if isinstance(parts[0], ast.Constant) else "{}"
        case ast.BinOp(ast.Constant(str(text)), ast.Mod() | ast.Add()):
            return text
        case ast.Call(ast.Attribute(ast.Constant(str(text)), "format")):
            return text
    return ""


def _is_error_text(module: Module, value: ast.expr | None) -> bool:
    match value:
        case ast.Tuple([ast.Constant(None | False), text]):
            return " " in _template(module, text)
    return value is not None and _template(module, value).lower().startswith(("error:", "error ", "failed", "invalid "))
