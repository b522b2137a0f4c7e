"""Conversations, as lists of messages."""

from collections.abc import Callable
from typing import Any

from invar_agents.adapters.base import Recording, agent_finished, as_text, looks_failed, pick, read_messages
from invar_agents.importers.reading import documents, expecting, keys_of, tool_names, translated
from invar_agents.result import AgentResult

_LISTS = ("messages", "contents", "input", "traj")
_UNREAD = ("choices", "candidates", "response", "output", "completion", "previous_response_id", "cachedContent")


def import_messages(source: Any, *, failed: Callable[[Any], bool] = looks_failed) -> AgentResult:
    """One conversation: a list of messages, an object with `messages`, or the path of a JSON file with either.

    `failed(output)` says whether a tool's output is a failure.
    """
    found, recording = documents(source), Recording("", "messages", failed=failed)
    with expecting(source, "one conversation's list of messages"):
        holder = found[0] if len(found) == 1 else None
        messages = pick(holder, *_LISTS, default=holder) if len(found) == 1 else found
        if not isinstance(messages, list | tuple) or not messages:
            raise ValueError(f"no messages were found{keys_of(messages)}")
        if all(isinstance(pick(item, *_LISTS), list) and not pick(item, "role", "type") for item in messages):
            raise ValueError(f"it is a list of {len(messages)} conversations, so pass them one at a time")
        read_messages(recording, translated(list(messages), recording))
        if pick(holder, "tools"):
            recording.offered(tool_names(pick(holder, "tools")))
        for key in _UNREAD:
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
