"""The items of OpenAI's Responses API, and the content blocks of a message. What is not listed here is a gap."""

from collections.abc import Callable, Container
from typing import Any

from invar_agents.adapters.recording import Recording
from invar_agents.failures import error_in
from invar_agents.values import as_text, pick

_TOOLS = (
    *("function", "custom_tool", "mcp", "shell", "local_shell", "apply_patch", "computer", "web_search", "file_search"),
    *("code_interpreter", "image_generation", "tool_search", "clock", "video_metadata", "video_read"),
)
CALL_ITEMS = frozenset(f"{tool}_call" for tool in _TOOLS)
OUTPUT_ITEMS = frozenset({"tool_search_output", *(f"{kind}_output" for kind in CALL_ITEMS)})
_HARMLESS_ITEMS = frozenset(
    {"reasoning", "reasoning_deadline", "current_time_reminder", "mcp_list_tools", "mcp_approval_response"}
    | {"additional_tools", "configuration_update", "compaction_trigger"}
)
ITEMS = CALL_ITEMS | OUTPUT_ITEMS | _HARMLESS_ITEMS | {"mcp_approval_request"}

_TEXT_BLOCKS = ("text", "input_text", "output_text", "refusal")
_HARMLESS_BLOCKS = frozenset(
    {"reasoning", "thinking", "redacted_thinking", "image", "image_url", "input_image", "file", "input_file"}
    | {"document", "text-plain", "input_audio", "video", "search_result", "container_upload", "mid_conv_system"}
)
_CALL_BLOCKS = ("tool_call", "tool_use", "function_call", "custom_tool_call", "invalid_tool_call")
_PROVIDER_CALL_BLOCKS = ("server_tool_call", "server_tool_use", "mcp_tool_use")


def item_name(item: Any) -> str:
    return str(pick(item, "name", default=pick(item, "type", default="function_call").removesuffix("_call")))


def item_error(item: Any, output: Any) -> str | None:
    """What an item, a block or a message says itself of a failure, whatever the output holds."""
    status = pick(item, "status", default="completed")
    if pick(item, "error") or pick(item, "is_error", "isError") or status not in ("completed", "success", "ok"):
        return as_text(pick(item, "error") or output) or f"The call's status is {status}."
    return None


def is_hosted(item: Any) -> bool:
    """Whether the provider has already run the tool, so that no output item follows."""
    return pick(item, "type", default="function_call") != "function_call" and pick(item, "call_id") is None


def read_call_item(recording: Recording, item: Any, *, scope: object = None, agent: str = "") -> None:
    """Record a call or a request for approval, under the key `(scope, its id)`."""
    key = (scope, pick(item, "call_id", "approval_request_id", "id"))
    arguments = pick(item, "arguments", "action", "actions", "operation", "input")
    if arguments is None:
        arguments = {name: value for name in ("queries", "code") if (value := pick(item, name))}
    if pick(item, "type") == "mcp_approval_request" or not is_hosted(item):
        recording.requested(key, item_name(item), as_text(arguments), agent=agent)
    else:
        output = pick(item, "output", "results", "outputs")
        recording.started(key, item_name(item), as_text(arguments), agent=agent)
        recording.ended(key, output, error=item_error(item, output))


def read_blocks(
    recording: Recording,
    content: Any,
    place: str,
    *,
    known_ids: Container[Any] = (),
    agent: str = "",
    say: Callable[[str], object] = lambda text: None,
) -> str:
    """Record the calls and the answers among a message's blocks, under the keys `(None, id)`, and give its text.

    `say` gets each stretch of text, before the call that follows it is recorded. `place` names the message in a gap.
    """
    blocks = content if isinstance(content, list | tuple) else [] if content is None else [content]
    texts: list[str] = []
    unsaid = 0
    for block in blocks:
        kind = "text" if isinstance(block, str) else _kind(block)
        text = block if isinstance(block, str) else pick(block, "text", "refusal", "content")
        call_id = pick(block, "tool_use_id", "tool_call_id", "call_id", "id")
        if kind in _TEXT_BLOCKS and isinstance(text, str):
            texts.append(text)
        elif kind in _HARMLESS_BLOCKS or kind in _HARMLESS_ITEMS or (call_id in known_ids and "tool" in kind):
            continue
        elif kind in (*_CALL_BLOCKS, *_PROVIDER_CALL_BLOCKS) and (name := _block_name(block)):
            if call_id not in known_ids:
                say("".join(texts[unsaid:]))
                unsaid = len(texts)
                record = recording.started if kind in _PROVIDER_CALL_BLOCKS else recording.requested
                caller = agent or str(pick(block, "agent", default=""))
                record((None, call_id), name, pick(block, "args", "input", "arguments"), agent=caller)
        elif kind.endswith("tool_result"):
            output = pick(block, "content", "output")
            if not recording.ended((None, call_id), output, error=item_error(block, output) and error_in(output)):
                recording.missed(f"{place} answers a call that is not in the recording", "calls")
        else:
            recording.missed(f"{place} has a block of the unknown type {kind!r}")
    say("".join(texts[unsaid:]))
    return "".join(texts)


def _kind(block: object) -> str:
    if pick(block, "type") == "non_standard":  # LangChain's wrapper for what it does not know either
        return _kind(pick(block, "value"))
    keys = ", ".join(map(str, list(block)[:3])) if isinstance(block, dict) else type(block).__name__
    return str(pick(block, "type", default=keys))


def _block_name(block: object) -> str:
    # LangChain names every call to a remote MCP server "remote_mcp".
    return str(pick(pick(block, "extras"), "tool_name") or pick(block, "name") or "")
