"""Asking a service to replace its tools, and reading whether it did."""

import json
from typing import Any

from invar_agents import AgentResult
from invar_agents.adapters.base import Injection, cannot_inject, fire, injections


def asked_for(key: str | None) -> dict[str, Any]:
    """What the request gains under `inject`."""
    if not injections():
        return {}
    if key is None:
        raise cannot_inject(
            "A web service runs its own tools, so it has to replace them itself.",
            "Set inject_key if it can, or else test its agent with the framework's adapter.",
        )
    return {key: [_described(injection) for injection in injections()]}


def _described(injection: Injection) -> dict[str, Any]:
    value = injection.value
    if injection.kind == "raises":
        value = value.__name__ if isinstance(value, type) else f"{type(value).__name__}: {value}"
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise cannot_inject(f"The value for {injection.tool} is no JSON: {error}.", "Give plain data.") from None
    left = injection.calls and sorted(number - injection.seen for number in injection.calls if number > injection.seen)
    return {"tool": injection.tool, "kind": injection.kind, "value": value, "calls": left}


def take_injected(result: AgentResult) -> None:
    """Count the service's calls. It must have replaced those that it was asked to."""
    for call in result.tool_calls:
        is_marked, injection = bool(call.injected), fire(call.name)
        call.injected = injection.kind if injection and is_marked else call.injected
        if injection and not is_marked:
            raise cannot_inject(
                f"The service was asked to replace a call of {call.name}, and ran the tool.",
                'Have it obey the injections, and mark each such call with "injected": true.',
            )
        if injection and injection.kind != "returns":
            call.success, call.error = False, call.error or str(injection.value)
