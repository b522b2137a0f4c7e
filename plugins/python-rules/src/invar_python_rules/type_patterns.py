"""Suggestions for types that say what a check at run time says now."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_python_rules.conditions import type_names
from invar_python_rules.lookup import lookup
from invar_python_rules.suggesting import HIGH, LOW, MEDIUM, Suggestion, annotations_of, pattern, rejects

if TYPE_CHECKING:
    from invar_python import Module

_PRIMITIVES = ("builtins.str", "builtins.int", "builtins.float", "builtins.bytes")
_COLLECTIONS = {"list", "tuple", "set", "frozenset", "dict", "deque", "sequence", "collection", "mapping"}


@pattern(
    "NewType",
    "P0",
    reason="Arguments of one type can be swapped, and no checker notices.",
    bad="""
        def link(user: str, order: str, shop: str) -> str:
            return f"/{shop}/{user}/{order}"
    """,
    good="""
        from typing import NewType

        UserId = NewType("UserId", str)
        OrderId = NewType("OrderId", str)

        def link(user: UserId, order: OrderId, shop: str) -> str:
            return f"/{shop}/{user}/{order}"
    """,
    next_step="Give each meaning a NewType, or make the parameters keyword-only.",
)
def pattern_newtype(module: Module) -> Iterator[Suggestion]:
    """positional parameters share a primitive type. Two give low confidence, three medium, and more high."""
    for function in module.functions:
        by_type: dict[str, list[str]] = {}
        for parameter in (*function.node.args.posonlyargs, *function.node.args.args):
            if parameter.annotation and (name := module.resolve(parameter.annotation)) in _PRIMITIVES:
                by_type.setdefault(name.removeprefix("builtins."), []).append(parameter.arg)
        for name, shared in by_type.items():
            if len(shared) > 1:
                message = f"{function.name} takes {', '.join(shared)} as {name}, so they are easy to swap"
                yield function.node, {2: LOW, 3: MEDIUM}.get(len(shared), HIGH), message


@pattern(
    "NonEmpty",
    "P0",
    reason="A type that cannot be empty moves the check to where the collection is made, once.",
    bad="""
        def cheapest(prices: list[int]) -> int:
            if not prices:
                raise ValueError("no prices")
            return min(prices)
    """,
    good="""
        def cheapest(prices: tuple[int, *tuple[int, ...]]) -> int:
            return min(prices)
    """,
    next_step="Take a type with a first item, such as tuple[T, *tuple[T, ...]], or state @pre(NonEmpty).",
)
def pattern_nonempty(module: Module) -> Iterator[Suggestion]:
    """a collection is checked for emptiness. Confidence is high where an annotated one is refused."""
    found = lookup(module)
    for function in module.functions:
        annotations = annotations_of(function)
        for branch in found.own(function, ast.If):
            name = _tested_for_emptiness(branch.test)
            if name not in annotations or not isinstance(branch.body[-1], ast.Raise | ast.Return):
                continue
            types = {type_name.lower() for type_name in type_names(module, annotations[name])}
            is_indexed = any(
                getattr(subscript.value, "id", "") == name and ast.unparse(subscript.slice) in ("0", "-1")
                for subscript in found.inside(function.node, ast.Subscript)
            )
            if types and types <= _COLLECTIONS:
                confidence = HIGH if rejects(module, branch) else MEDIUM if is_indexed else LOW
            elif not types and (is_indexed or isinstance(branch.test, ast.Compare)):
                confidence = MEDIUM if rejects(module, branch) else LOW
            else:
                continue
            yield branch, confidence, f"{function.name} checks at run time that {name!r} is not empty"


def _tested_for_emptiness(test: ast.expr) -> str:
    match test:
        case (
            ast.UnaryOp(ast.Not(), ast.Name(name) | ast.Call(ast.Name("len"), [ast.Name(name)]))
            | ast.Compare(ast.Call(ast.Name("len"), [ast.Name(name)]), [ast.Eq() | ast.LtE()], [ast.Constant(0)])
            | ast.Compare(ast.Call(ast.Name("len"), [ast.Name(name)]), [ast.Lt()], [ast.Constant(1)])
            | ast.Compare(ast.Name(name), [ast.Eq()], [ast.List([])])
        ):
            return name
    return ""


@pattern(
    "Literal",
    "P0",
    reason="With the values in the type, a checker finds a wrong one before the code runs, and the guard tries each.",
    bad="""
        def sign(side: str) -> int:
            if side not in ("debit", "credit"):
                raise ValueError(side)
            return -1 if side == "debit" else 1
    """,
    good="""
        from typing import Literal

        def sign(side: Literal["debit", "credit"]) -> int:
            return -1 if side == "debit" else 1
    """,
    next_step="Annotate the parameter with Literal[...], or use an Enum.",
)
def pattern_literal(module: Module) -> Iterator[Suggestion]:
    """a parameter is checked against a fixed set. Confidence is high where other values of its type are refused."""
    found = lookup(module)
    for function in module.functions:
        if function.node.name in ("__getattr__", "__setattr__", "__getitem__"):  # anything may be asked of them
            continue
        annotations = annotations_of(function)
        for comparison in found.own(function, ast.Compare):
            name, sign = getattr(comparison.left, "id", ""), comparison.ops[0]
            if name not in annotations or not isinstance(sign, ast.In | ast.NotIn):
                continue
            types = type_names(module, annotations[name]) - {"None"}
            if not (values := _fixed_values(module, comparison.comparators[0])) or not types <= {"str", "int", "bytes"}:
                continue
            is_excluding = isinstance(sign, ast.NotIn)
            branches = found.inside(function.node, ast.If)
            is_refused = is_excluding and any(
                branch.test is comparison and rejects(module, branch) for branch in branches
            )
            confidence = (LOW, MEDIUM, HIGH)[is_refused + (is_excluding and bool(types))]
            yield comparison, confidence, f"{name!r} of {function.name} could be Literal[{', '.join(values)}]"


def _fixed_values(module: Module, node: ast.expr) -> list[str]:
    value = module.value_of(node)
    if isinstance(value, ast.Call) and len(value.args) == 1 and module.resolve(value.func) == "builtins.frozenset":
        value = value.args[0]
    items = value.elts if isinstance(value, ast.Tuple | ast.List | ast.Set) else []
    values = [repr(e.value) for e in items if isinstance(e, ast.Constant) and type(e.value) in (str, int, bytes)]
    return values if len(values) == len(items) > 1 else []


@pattern(
    "ExhaustiveMatch",
    "P0",
    reason="Without the check, a member that is added later falls through, and nothing says so.",
    bad="""
        from enum import Enum

        class Side(Enum):
            DEBIT = 1
            CREDIT = 2

        def sign(side: Side) -> int:
            match side:
                case Side.DEBIT:
                    return -1
                case Side.CREDIT:
                    return 1
    """,
    good="""
        from enum import Enum
        from typing import assert_never

        class Side(Enum):
            DEBIT = 1
            CREDIT = 2

        def sign(side: Side) -> int:
            match side:
                case Side.DEBIT:
                    return -1
                case Side.CREDIT:
                    return 1
                case _:
                    assert_never(side)
    """,
    next_step="Give each member a case, and end with `case _: assert_never(value)`.",
)
def pattern_exhaustive(module: Module) -> Iterator[Suggestion]:
    """a match over an enum has no `assert_never`. Confidence is high where a member is seen to fall through."""
    found = lookup(module)
    for node in module.nodes(ast.Match):
        patterns = [e for case in node.cases for e in getattr(case.pattern, "patterns", None) or [case.pattern]]
        members = [e.value for e in patterns if isinstance(e, ast.MatchValue) and isinstance(e.value, ast.Attribute)]
        owners = {ast.unparse(member.value) for member in members}
        is_checked = any(module.resolve(call.func).endswith("assert_never") for call in found.inside(node, ast.Call))
        if len(owners) != 1 or is_checked:
            continue
        owner, definition = owners.pop(), module.value_of(members[0].value)
        missing = []
        if isinstance(definition, ast.ClassDef):
            if not any(module.resolve(base).endswith(("Enum", "Choices")) for base in definition.bases):
                continue
            names = [
                ast.unparse(statement.targets[0]) for statement in definition.body if isinstance(statement, ast.Assign)
            ]
            handled = {member.attr for member in members}
            missing = [name for name in names if name not in handled and not name.startswith("_")]
        elif not owner.rpartition(".")[2][:1].isupper():
            continue
        has_default = any(isinstance(alternative, ast.MatchAs) and not alternative.pattern for alternative in patterns)
        detail = f", and no case for {', '.join(missing)}" if missing else ""
        confidence = HIGH if missing and not has_default else MEDIUM
        yield node, confidence, f"this match over {owner} has no exhaustiveness check{detail}"
