"""What the SDK's items say about tool calls."""

import re
from typing import Any

from invar_agents.adapters.base import Recording, as_text, pick

# An item has no status for a function tool: the SDK answers the model with one of these texts instead.
_SDK_FAILURE = re.compile(
    r"An error occurred while (running the tool|parsing tool arguments)|Tool '.*' (timed out after|not found)"
    r"|Tool execution was not approved"
)


def is_answer(item: Any) -> bool:
    return pick(item, "type") in ("tool_call_output_item", "handoff_output_item")


def read_request(recording: Recording, key: object, raw: Any, agent: str = "") -> None:
    kind, arguments = pick(raw, "type", default=""), pick(raw, "arguments", "action", "operation", "input")
    name = pick(raw, "name", default=kind.removesuffix("_call") or "unknown")
    recording.requested(key, name, as_text(arguments), agent=agent)
    if is_hosted(raw):
        output = pick(raw, "output", "results", "outputs")
        recording.ended(key, output, error=item_error(raw, output))


def is_hosted(raw: Any) -> bool:
    """Whether the provider has already run the tool."""
    return bool(pick(raw, "type", default="function_call") != "function_call" and pick(raw, "call_id") is None)


def item_error(raw: Any, output: Any) -> str | None:
    if pick(raw, "error") or pick(raw, "status", default="completed") != "completed":
        return as_text(pick(raw, "error") or output) or f"The call is {pick(raw, 'status')}."
    return output if isinstance(output, str) and _SDK_FAILURE.match(output) else None
