"""Reading a conversation, in the shapes of OpenAI's two APIs and of LangChain."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Any

from invar_agents.adapters.items import CALL_ITEMS, ITEMS, OUTPUT_ITEMS, item_error, read_blocks, read_call_item
from invar_agents.adapters.recording import Recording
from invar_agents.failures import error_in
from invar_agents.spending.usage import Usage
from invar_agents.values import as_arguments, as_text, pick

_ROLES = {"ai": "assistant", "aimessagechunk": "assistant", "human": "user", "function": "tool"}
ROLES = ("system", "developer", "user", "assistant", "tool")
# The lists and objects of a message that are read, or that hold neither a call nor a reply.
_KNOWN_KEYS = frozenset(
    {"content", "tool_calls", "invalid_tool_calls", "function_call", "usage", "usage_metadata", "metadata"}
    | {"response_metadata", "additional_kwargs", "annotations", "logprobs", "reasoning", "reasoning_details"}
    | {"thinking_blocks", "provider_specific_fields", "cache_control", "files", "extra_content", "container"}
    | {"provider_data"}
    | {"context_management", "stop_details", "token_usage"}
)
_CALL_IN_TEXT = re.compile(r"<(tool_call|tool_use|function_calls)>|<function=|\[TOOL_CALLS\]|^Action Input:", re.M)


def read_messages(
    recording: Recording,
    messages: Iterable[Any],
    *,
    failed: Callable[[Any], bool] = lambda output: False,
    known_ids: Container[Any] = (),
    said_at: Callable[[Any], int | None] = lambda message: None,
) -> None:
    """Record the messages with their calls, replies and tokens. Whatever is not understood becomes a gap.

    `failed(output)` finds failures beyond the recording's own rule. For a run that was also heard live, the calls with
    `known_ids` are left out, and `said_at(message)` gives the recording's `position` when that message was made.
    """
    reader = _Reader(recording, failed, known_ids, said_at)
    for number, message in enumerate(messages, 1):
        reader.read(message, f"message {number}")


def role_of(message: Any) -> str:
    """One of `ROLES`, or else the message's type."""
    given = message[0] if isinstance(message, tuple) else pick(message, "role", "type", default="user")
    role = str(given).strip().lower()
    return _ROLES.get(role, role)


class _Reader:
    def __init__(
        self,
        recording: Recording,
        failed: Callable[[Any], bool],
        known_ids: Container[Any],
        said_at: Callable[[Any], int | None],
    ) -> None:
        self._recording, self._failed, self._known_ids, self._said_at = recording, failed, known_ids, said_at

    def read(self, message: Any, place: str) -> None:
        role, content = role_of(message), pick(message, "content", "output")
        if isinstance(message, str | tuple):
            content = message if isinstance(message, str) else message[-1]
        role = "tool" if role in OUTPUT_ITEMS else role
        plain = {"role": role, "type": pick(message, "type", default=role), "content": as_text(content)}
        self._recording.result.messages.append(plain)
        first = self._recording.position
        if role == "tool":
            self._answer(message, content, place)
            plain |= {"name": name} if (name := pick(message, "name")) else {}
        elif role == "assistant":
            plain["content"] = self._assistant(message, content, place)
        elif role == "user":
            plain["content"] = read_blocks(self._recording, content, place, known_ids=self._known_ids)
            if not plain["content"] and "tool_result" in str(content):  # some APIs send answers in the user's name
                plain |= {"role": "tool"}
            else:
                self._recording.user_said(plain["content"])
        elif role in CALL_ITEMS or role == "mcp_approval_request":
            if pick(message, "call_id") is not None:
                self._recording.abandon((None, pick(message, "call_id")))
            read_call_item(self._recording, message)
        elif role not in ROLES and role not in ITEMS:
            self._recording.missed(f"{place} is of the unknown type {role!r}")
        if role in ("assistant", "user"):
            self._note_unknown_keys(message, place)
        asked = [(name, args) for key, name, args, _ in _requests(message) if key in self._known_ids]
        asked += [(call.name, call.args) for call in self._recording.requested_since(first)]
        if asked and role != "tool":
            plain["tool_calls"] = [{"name": name, "args": as_arguments(args)} for name, args in asked]

    def _assistant(self, message: object, content: object, place: str) -> str:
        recording, requests = self._recording, list(_requests(message))
        # LangChain's own blocks give every provider's tools in one form.
        blocks = pick(message, "content_blocks", default=content) or pick(message, "refusal", default=content)
        ids = [pick(block, "tool_use_id", "tool_call_id", "call_id", "id") for block in _listed(blocks)]
        skipped = {key for key, *_ in requests} | {key for key in ids if key in self._known_ids}
        position = self._said_at(message)
        text = read_blocks(recording, blocks, place, known_ids=skipped, say=lambda said: recording.said(said, position))
        recording.result.final_output = text
        if not (requests or self._known_ids) and _CALL_IN_TEXT.search(text):
            recording.missed(f"{place} has a tool call written as text", "calls")
        if blocks is None and not requests:
            recording.missed(f"{place} has no content")
        fresh = [request for request in requests if request[0] not in self._known_ids]
        for key, *_ in fresh:  # ids repeat, so an answer belongs to the latest turn that used its id
            recording.abandon((None, key))
        for key, name, arguments, error in fresh:
            if not name:
                recording.missed(f"{place} has a call without a name", "calls")
            recording.requested((None, key), name or "unknown", arguments)
            if error:
                recording.ended((None, key), error=error)
        if not self._known_ids:
            usage = pick(message, "usage_metadata", "usage")
            if usage and (model := pick(message, "model")):
                recording.used(usage, model)
            elif usage:
                counts = Usage.read(usage)
                recording.used_tokens(counts.input_tokens, counts.output_tokens)
        return text

    def _answer(self, message: object, content: object, place: str) -> None:
        call_id, name = pick(message, "tool_call_id", "call_id", "name"), pick(message, "name")
        if call_id is None and pick(message, "type") in OUTPUT_ITEMS:
            call_id = pick(message, "id")
        if call_id in self._known_ids:
            return
        error = item_error(message, content) or (error_in(content) if self._failed(content) else None)
        if self._recording.ended((None, call_id), content, error=error):
            return
        if name:
            self._recording.requested((None, call_id), name, None)
            self._recording.ended((None, call_id), content, error=error)
        self._recording.missed(f"{place} answers a call that is not in the recording", "arguments" if name else "calls")

    def _note_unknown_keys(self, message: object, place: str) -> None:
        if not isinstance(message, Mapping):
            return
        unknown = [key for key, value in message.items() if key not in _KNOWN_KEYS and _listed(value)]
        if not message.get("tool_calls"):
            extra = message.get("additional_kwargs")
            unknown += [key for key in ("tool_calls", "function_call", "tool_outputs") if pick(extra, key)]
        for key in unknown:
            self._recording.missed(f"{place} has the unknown field {key!r}")


def _listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] if isinstance(value, Mapping) and value else []


def _requests(message: object) -> Iterator[tuple[Any, str, Any, str | None]]:
    """The id, name and arguments of each call that a chat message asks for, and the error if it is malformed."""
    single = pick(message, "function_call")
    for call in pick(message, "tool_calls") or ([single] if single else ()):
        function = pick(call, "function", "custom", default=call)
        name, holder = (function, call) if isinstance(function, str) else (pick(function, "name", default=""), function)
        yield pick(call, "call_id", "id", default=name), str(name), pick(holder, "arguments", "args", "input"), None
    for call in pick(message, "invalid_tool_calls", default=()):
        error = pick(call, "error", default="The arguments are not valid JSON.")
        yield pick(call, "id"), pick(call, "name", default="unknown"), pick(call, "args"), error
