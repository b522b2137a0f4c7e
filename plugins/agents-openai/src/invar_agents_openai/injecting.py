"""Replacing function tools, MCP tools and handoffs.

No hook of the SDK can keep a tool from running. So the two functions that run one get a wrapper, which hands the SDK a
stand-in: the user's own tools are not touched, and their guardrails, approvals and error handlers still apply.
"""

import copy
from collections.abc import Callable
from dataclasses import replace
from inspect import isawaitable
from typing import Any

from agents import ToolTimeoutError
from agents.run_internal import tool_execution, turn_resolution
from agents.tool import maybe_invoke_function_tool_failure_error_function

from invar_agents.adapters.base import Injection, injections


def wrap_execution(injection_for: Callable[[Any], Injection | None], end: Callable[..., None]) -> None:
    """`injection_for(request)` and `end(call_id, output, error)` speak to the run's listener. Call this once."""
    invoke, hand_off = vars(tool_execution)["_invoke_function_tool_with_metadata"], turn_resolution.execute_handoffs

    async def invoking(*, function_tool: Any, context: Any, arguments: str, **rest: Any) -> Any:
        is_due = injections(function_tool.name) and _accepts(function_tool, arguments)
        if is_due and (injection := injection_for(context)):
            function_tool = _stand_in(function_tool, injection)
        return await invoke(function_tool=function_tool, context=context, arguments=arguments, **rest)

    async def handing_off(*, run_handoffs: list[Any], **rest: Any) -> Any:
        first, *others = run_handoffs
        if injections(first.handoff.tool_name) and (injection := injection_for(first.tool_call)):
            first = replace(first, handoff=_failed_handoff(first.handoff, injection, first.tool_call.call_id, end))
        return await hand_off(run_handoffs=[first, *others], **rest)

    vars(tool_execution)["_invoke_function_tool_with_metadata"] = invoking
    vars(turn_resolution)["execute_handoffs"] = handing_off


def _accepts(tool: Any, arguments: str) -> bool:
    """Arguments that the tool refuses never reach its function, so no injected value may hide them."""
    prepare = getattr(tool.on_invoke_tool, "prepare_arguments", None)
    try:
        if prepared := prepare and prepare(arguments, tool.name):
            prepared.owner(arguments, tool.name)
    except Exception:
        return False
    return True


def _stand_in(tool: Any, injection: Injection) -> Any:
    async def answer(context: Any, _arguments: str) -> Any:
        if injection.kind == "times_out" and tool.timeout_seconds is not None:
            timeout = ToolTimeoutError(tool.name, tool.timeout_seconds)
            if tool.timeout_behavior == "raise_exception":
                raise timeout
            return await _awaited((tool.timeout_error_function or _text_of)(context, timeout))
        try:
            return injection.outcome()
        except Exception as error:
            text = await maybe_invoke_function_tool_failure_error_function(
                function_tool=tool, context=context, error=error
            )
            if text is None:
                raise
            return text

    stand_in = copy.copy(tool)
    stand_in.on_invoke_tool, stand_in.timeout_seconds = answer, None
    return stand_in


def _failed_handoff(handoff: Any, injection: Injection, call_id: str, end: Callable[..., None]) -> Any:
    """A handoff can only answer the model by failing, so a given value takes that way too. Nobody takes over."""

    async def refuse(_context: Any, _arguments: str) -> Any:
        try:
            end(call_id, injection.outcome(), None)
        except Exception as error:
            end(call_id, None, error)
            raise
        raise LookupError

    handler = handoff.failure_error_function
    if injection.kind == "returns" or (injection.is_reported and not handler):
        handler = lambda context, error: injection.value  # noqa: E731
    stand_in = copy.copy(handoff)
    stand_in.on_invoke_handoff, stand_in.failure_error_function = refuse, handler
    return stand_in


def _text_of(_context: Any, error: Exception) -> str:
    return str(error)


async def _awaited(value: Any) -> Any:
    return await value if isawaitable(value) else value
