"""Whether one assertion, or a contract, asks for at least as much as another."""

import ast
import inspect
import math
import operator
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from attrs import evolve

from invar_agents.assertions import Expectation
from invar_agents.contracts import AgentContract, rule_for_condition, rules_of
from invar_agents.weakening.demands import ASSERT, Demand
from invar_agents.weakening.expressions import meaning_of
from invar_core import UsageError


class _Code(str):
    """An argument that is no literal. All that is known of it is its text."""


def _is_subsequence(old: Any, new: Any) -> bool:
    remaining = iter(new)
    return all(step in remaining for step in old)


# For one parameter of a method: whether its new value asks for at least as much as the old one.
_NO_WEAKER: dict[tuple[str, str], Callable[[Any, Any], object]] = {
    **{(f"{what}_less_than", "limit"): operator.ge for what in ("steps", "cost", "tokens")},
    ("steps_at_most", "limit"): operator.ge,
    ("latency_less_than", "seconds"): operator.ge,
    ("did_not_loop", "max_repeats"): operator.ge,
    ("did_not_loop", "ignore"): lambda old, new: set(new) <= set(old),
    ("followed_trajectory", "ignore"): lambda old, new: set(new) <= set(old),
    ("followed_trajectory", "ignore_lookups"): operator.ge,
    ("followed_trajectory", "only"): lambda old, new: new is None or set(old) <= set(new),
    ("did_not_use_tool_before", "must_succeed"): operator.le,
    ("used_tools_in_order", "tool_names"): _is_subsequence,
    ("final_output_contains", "text"): lambda old, new: old in new,
    ("final_output_does_not_contain", "text"): lambda old, new: new in old,
    ("tool_called_with_args", "expected_args"): lambda old, new: old.items() <= new.items(),
}
_ONLY_COUNT = ("used_tool", "used_tool_times", "used_tool_at_least", "used_tool_at_most", "did_not_use_tool")
_BOUNDS_ABOVE, _BOUNDS_BELOW = (ast.Lt, ast.LtE), (ast.Gt, ast.GtE)


def implies(new: ast.Call, old: ast.Call) -> bool:
    """Whether every run that passes `new` passes `old`. False where that is not known."""
    if ast.unparse(new) == ast.unparse(old):
        return True
    with suppress(TypeError, AttributeError, ValueError):  # arguments of a kind that the rules do not expect
        method, other = ast.unparse(old.func), ast.unparse(new.func)
        if ASSERT in (method, other):
            return method == other and _is_tighter(new.args[0], old.args[0])
        before, after = _arguments(old), _arguments(new)
        if method in _ONLY_COUNT and (counts := _counts(method, before)):
            tool, fewest, most = counts[0]
            return any(tool == name and fewest <= low and high <= most for name, low, high in _counts(other, after))
        if method == "used_any_tool":
            return any(low for _, low, _ in _counts(other, after))
        if {method, other} == {"steps_at_most", "steps_less_than"}:
            return bool(after["limit"] - (other != "steps_at_most") <= before["limit"] - (method != "steps_at_most"))
        if before.get("match", "keys") != "keys":  # more expected arguments are then other arguments
            return method == other and before == after
        return method == other and all(_is_no_weaker(method, name, before[name], after[name]) for name in before)
    return False


def _is_no_weaker(method: str, parameter: str, old: object, new: object) -> bool:
    if old == new and type(old) is type(new):
        return True
    rule = _NO_WEAKER.get((method, parameter))
    return bool(rule and not isinstance(old, _Code) and not isinstance(new, _Code) and rule(old, new))


def _arguments(call: ast.Call) -> dict[str, Any]:
    """By parameter, however they were passed."""
    signature = inspect.signature(getattr(Expectation, ast.unparse(call.func)))
    bound = signature.bind(
        None, *map(_literal, call.args), **{one.arg or "": _literal(one.value) for one in call.keywords}
    )
    bound.apply_defaults()
    return bound.arguments


def _literal(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return _Code(ast.unparse(node))


def _counts(method: str, arguments: dict[str, Any]) -> list[tuple[str, float, float]]:
    """Each tool that the assertion counts, with the fewest and the most calls that it lets pass."""
    if method == "used_tools_in_order" and not isinstance(names := arguments["tool_names"], str):
        return [(name, list(names).count(name), math.inf) for name in names]
    count = arguments.get("count", 0)
    bounds = {
        **dict.fromkeys(("used_tool", "tool_succeeded", "tool_called_with_args"), (1, math.inf)),
        "used_tool_times": (count, count),
        "used_tool_at_least": (count, math.inf),
        "used_tool_at_most": (0, count),
        "did_not_use_tool": (0, 0),
    }
    return [(arguments["tool_name"], *bounds[method])] if method in bounds and not isinstance(count, _Code) else []


def _is_tighter(new: ast.expr, old: ast.expr) -> bool:
    """As `cost < 1` is than `cost < 2`."""
    match old, new:
        case ast.Compare(left, [was], [ast.Constant(int(limit) | float(limit))]), ast.Compare(
            other, [now], [ast.Constant(int(tighter) | float(tighter))]
        ) if ast.unparse(left) == ast.unparse(other):
            if isinstance(was, _BOUNDS_ABOVE) and isinstance(now, (*_BOUNDS_ABOVE, ast.Eq)):
                return tighter < limit or (tighter == limit and isinstance(was, ast.LtE))
            if isinstance(was, _BOUNDS_BELOW) and isinstance(now, (*_BOUNDS_BELOW, ast.Eq)):
                return tighter > limit or (tighter == limit and isinstance(was, ast.GtE))
    return False


def spelt_out(demand: Demand) -> Iterator[Demand]:
    """A contract that can be read stands for the assertions that it makes."""
    call = demand.call
    contract = _contract(call.args[0]) if demand.method == "follows_contract" and call.args else None
    if contract is None:
        yield demand
        return
    calls = [(rule.method, rule.arguments) for rule in rules_of(contract)]
    calls += [("success_condition", (text,)) for text in contract.success_conditions if not rule_for_condition(text)]
    for method, arguments in calls:
        given = [ast.parse(repr(argument), mode="eval").body for argument in arguments]
        yield evolve(demand, call=ast.Call(ast.Name(method), given, []))
    if call.keywords:  # the predicates for conditions in free text
        yield evolve(demand, call=ast.Call(call.func, call.args[1:], call.keywords))


def _contract(node: ast.expr) -> AgentContract | None:
    files = [content for part in ast.walk(node) if isinstance(content := meaning_of(part), dict)]
    with suppress(UsageError, ValueError, TypeError):
        if len(files) == 1:
            return AgentContract.from_dict(files[0])
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(".AgentContract") and len(node.args) <= 1:
            return AgentContract.from_dict({one.arg or "": ast.literal_eval(one.value) for one in node.keywords})
    return None
