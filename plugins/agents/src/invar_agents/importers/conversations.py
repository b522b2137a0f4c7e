"""OpenAI-style message lists."""

from collections.abc import Callable, Mapping
from typing import Any

from invar_agents.adapters.base import ITEMS, Recording, agent_finished, as_text, looks_failed, pick, read_messages
from invar_agents.adapters.messages import ROLES, role_of
from invar_agents.importers.reading import documents, expecting, tool_names
from invar_agents.result import AgentResult

_BODY_KEYS = ("content", "tool_calls", "function_call", "refusal")


def import_messages(source: Any, *, failed: Callable[[Any], bool] = looks_failed) -> AgentResult:
    """One conversation: a list of messages, an object with `messages`, or the path of a JSON file with either.

    `failed(output)` says whether a tool's output is a failure.
    """
    found, recording = documents(source), Recording("", "messages", failed=failed)
    with expecting(source, "one conversation's list of messages"):
        holder = found[0] if len(found) == 1 else None
        messages = pick(holder, "messages", default=holder) if len(found) == 1 else found
        _refuse_other_formats(messages)
        read_messages(recording, messages)
        if pick(holder, "tools"):
            recording.offered(tool_names(pick(holder, "tools")))
        for key in ("choices", "response", "output", "completion"):
            if pick(holder, key):
                recording.missed(f"the recording has {key!r} beside its messages, which was not read")
    result = recording.finish()
    for request in result.metadata.get("pending_tool_calls", ()):
        recording.missed(f"the recording does not show whether {request['name']} ran when it was asked for", "calls")
    result.input = next((message["content"] for message in result.messages if message["role"] == "user"), "")
    result.errors += [as_text(error)] if (error := pick(holder, "error")) else []
    replies = sum(message["role"] == "assistant" and bool(message["content"]) for message in result.messages)
    result.steps = max(1, len(result.tool_calls) + replies)
    result.has_reply = bool(result.replies)
    agent_acted = bool(result.replies) and not result.why_incomplete("calls")
    result.has_trace = bool(result.tool_calls) or agent_acted
    return agent_finished(result)


def _refuse_other_formats(messages: object) -> None:
    if not isinstance(messages, list | tuple) or not messages:
        raise ValueError(f"no messages were found{_keys(messages)}")
    for number, message in enumerate(messages, 1):
        if not isinstance(pick(message, "role", "type"), str):
            raise ValueError(f"item {number} has no role{_keys(message)}")
        if (role := pick(message, "role")) is not None and role_of(message) not in ROLES:
            raise ValueError(f"item {number} has the role {role!r}, which is not one of {', '.join(ROLES)}")
        content = pick(message, "content")
        for block in content if isinstance(content, list) and role_of(message) == "assistant" else ():
            if isinstance(block, Mapping) and not {"type", "text"} & set(block):
                raise ValueError(f"item {number} has a block with no type{_keys(block)}")
    if not any(role_of(message) in ITEMS or pick(message, *_BODY_KEYS) is not None for message in messages):
        raise ValueError(f"no item has a message's content{_keys(messages[0])}")


def _keys(value: object) -> str:
    return f", only {', '.join(map(str, list(value)[:12]))}" if isinstance(value, Mapping) and value else ""
