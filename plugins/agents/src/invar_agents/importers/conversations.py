"""OpenAI-style message lists."""

from collections.abc import Callable, Mapping
from typing import Any

from invar_agents.adapters.base import Recording, agent_finished, pick, read_messages
from invar_agents.importers.reading import documents, expecting, looks_failed
from invar_agents.result import AgentResult

_ROLES = ("system", "developer", "user", "human", "assistant", "ai", "tool", "function")


def import_messages(source: Any, *, failed: Callable[[Any], bool] = looks_failed) -> AgentResult:
    """One conversation: a list of messages, an object with `messages`, or the path of a JSON file with either.

    `failed(output)` says whether a tool's output is a failure.
    """
    found, recording = documents(source), Recording("", "messages")
    with expecting(source, "one conversation's list of messages"):
        messages = pick(found[0], "messages", default=found[0]) if len(found) == 1 else found
        if not isinstance(messages, list | tuple) or not messages:
            raise ValueError("no messages were found")
        for number, message in enumerate(messages, 1):
            if not isinstance(pick(message, "role", "type"), str):
                keys = f", only {', '.join(list(message)[:8])}" if isinstance(message, Mapping) and message else ""
                raise ValueError(f"item {number} has no role{keys}")
            if (role := pick(message, "role")) is not None and role.strip().lower() not in _ROLES:
                raise ValueError(f"item {number} has the role {role!r}, which is not one of {', '.join(_ROLES)}")
        read_messages(recording, messages, failed=failed)
    result = recording.finish()
    result.input = next((each["content"] for each in result.messages if each["role"] == "user"), "")
    replies = sum(each["role"] == "assistant" and bool(each["content"]) for each in result.messages)
    result.steps = max(1, len(result.tool_calls) + replies)
    return agent_finished(result)
