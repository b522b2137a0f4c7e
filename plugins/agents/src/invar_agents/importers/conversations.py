"""Conversations, as lists of messages."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from invar_agents.adapters.base import Recording, agent_finished, as_text, looks_failed, pick, read_messages
from invar_agents.importers.model_calls import messages_in_response
from invar_agents.importers.reading import companions_of, documents, expecting, keys_of, tool_names, translated
from invar_agents.importers.span_content import is_cut_json
from invar_agents.result import AgentResult, Gap
from invar_agents.values import parsed_json

_LISTS = ("messages", "contents", "input", "traj")
_RESPONSES = ("response", "choices", "candidates", "output")
_UNREAD = ("completion", "previous_response_id", "cachedContent")


def import_messages(source: Any, *, failed: Callable[[Any], bool] = looks_failed) -> AgentResult:
    """One conversation: a list of messages, an object with `messages`, or the path of a JSON file with either.

    `failed(output)` says whether a tool's output is a failure.
    """
    found, recording = documents(source), Recording("", "messages", failed=failed)
    with expecting(source, "one conversation's list of messages"):
        holder = found[0] if len(found) == 1 else None
        request = pick(holder, "request", default=holder)
        messages = (_asked(request, holder) or ([holder] if pick(holder, "role") else holder)) if holder else found
        if not isinstance(messages, list | tuple) or not any(messages):
            raise ValueError(f"no messages were found{keys_of(messages)}")
        if all(map(is_conversation, messages)):
            raise ValueError(f"it is a list of {len(messages)} conversations, so pass them one at a time")
        messages = [*messages, *_in_companions(source, messages), *_answered(holder, list(messages))]
        read_messages(recording, translated(messages, recording))
        if pick(request, "tools"):
            recording.offered(tool_names(pick(request, "tools")))
        for key in _UNREAD:
            if pick(request, key):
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


def is_conversation(data: object) -> bool:
    """Whether this is an object that holds a run's messages, and not one of them."""
    if not isinstance(data, dict) or "role" in data:
        return False
    request = pick(data, "request", default=data)
    if "type" in data:  # an item of the Responses API, or a span, may have an `input` too
        return isinstance(pick(request, "messages", "contents", "traj"), list)
    return isinstance(_asked(request, data), list)


def _asked(request: object, holder: object) -> Any:
    messages = pick(request, *_LISTS)
    is_prompt = isinstance(messages, str) and isinstance(pick(holder, *_RESPONSES), dict | list)
    return [{"role": "user", "content": messages}] if is_prompt else messages


def _answered(holder: object, messages: list[Any]) -> list[Any]:
    """The model's response, where it is logged beside the request."""
    found: list[Any] = []
    for key in _RESPONSES:
        if not (response := pick(holder, key)):
            continue
        is_text = isinstance(response, str) and not is_cut_json(response) and parsed_json(response) is response
        answer = [{"role": "assistant", "content": response}] if is_text else messages_in_response(response)
        is_choice = len(pick(response, "choices", "candidates", default=response if key[0] == "c" else ())) > 1
        if not answer or is_choice or found:
            found.append(Gap(f"the recording has {key!r} beside its messages, which was not read"))
        elif messages[-len(answer) :] != answer and not (is_text and pick(messages[-1], "content") == response):
            found += answer
    return found


def _in_companions(source: object, messages: Iterable[Any]) -> list[Any]:
    if not isinstance(source, str | PathLike):
        return []
    files = dict.fromkeys(file for item in messages for file in companions_of(Path(source), item))
    return [item for file in files for item in documents(file)]
