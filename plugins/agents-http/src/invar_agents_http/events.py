"""Reading a stream of server-sent events as one reply."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from attrs import define, field

from invar_agents import Gap, Reply
from invar_agents.adapters.base import as_text, parsed_json, pick

_ENDINGS = ("done", "end", "final", "result", "complete")
_KINDS = (*_ENDINGS, "message", "delta", "token", "text", "chunk", "start", "metadata", "usage", "tool_calls")
_KEEP_ALIVES = ("ping", "heartbeat", "keepalive", "keep-alive")
_MAX_GAPS = 10


def value_at(body: Any, key: str | None) -> Any:
    """The value of a key, or else at the end of a path with dots.

    >>> value_at({"choices": [{"text": "Hi"}]}, "choices.0.text"), value_at({"a.b": 1}, "a.b"), value_at({}, "a.0")
    ('Hi', 1, None)
    """
    if key is None or key in body:
        return body.get(key)
    for step in key.split("."):
        if isinstance(body, list) and re.fullmatch(r"-?\d+", step) and -len(body) <= int(step) < len(body):
            body = body[int(step)]
        else:
            body = body.get(step) if isinstance(body, dict) else None
    return body


def events_in(stream: bytes) -> Iterator[tuple[str, str]]:
    """The name and the data of each event. Unlike a browser, this refuses a last event that was cut off."""
    name, data = "", list[str]()
    *lines, rest = re.split(r"\r\n|\r|\n", stream.decode("utf-8-sig"))
    for line in lines:
        key, _, value = line.partition(":")
        if key == "data":
            data.append(value.removeprefix(" "))
        elif key == "event":
            name = value.strip()
        elif not line:
            if data or name:
                yield name or "message", "\n".join(data)
            name, data = "", []
        elif key not in ("", "id", "retry"):
            raise ValueError("a line is no field of an event")
    if data or name or rest:
        raise ValueError("it stops in the middle of an event")


@define
class Stream:
    """Gathers events into `body`, which has the form of a reply in JSON. What is not understood becomes a gap."""

    output_key: str
    tools_key: str | None
    other_keys: tuple[str | None, ...]
    body: dict[Any, Any] = field(factory=dict)
    replies: list[Reply] = field(factory=list)
    gaps: list[Gap] = field(factory=list)
    _pieces: list[str] = field(factory=list)
    _calls: dict[object, Any] = field(factory=dict)
    _has_ended: bool = False
    _is_chat: bool = False

    def read(self, stream: bytes, *, is_framed: bool) -> None:
        """A stream `is_framed` if HTTP itself would have shown that it was cut off."""
        for name, text in events_in(stream):
            self._take(name, text)
        self._end_reply()
        if self.replies:
            self.body.setdefault(self.output_key, self.replies[-1].text)
        if self.tools_key in self.body:
            self.body[self.tools_key] = list(self._calls.values())
        if not self._has_ended and (self._is_chat or not is_framed):
            self._missed("the stream has no event that ends it, so it may have been cut off")

    def _take(self, name: str, text: str) -> None:
        data = parsed_json(text)
        kinds = {name, *(str(data[key]) for key in ("type", "event") if isinstance(data, dict) and key in data)}
        is_ending = text.strip() == "[DONE]" or not kinds.isdisjoint(_ENDINGS)
        self._has_ended |= is_ending
        if "error" in kinds:
            self._failed(pick(data, "error", "message") or text or "The stream has an error event.")
        elif unknown := sorted(kinds - {*_KINDS, *_KEEP_ALIVES}):
            self._missed(f"the stream has an event of the unknown type {unknown[0][:50]!r}")
        elif text.strip() in ("", "[DONE]") or not kinds.isdisjoint(_KEEP_ALIVES):
            return
        elif not isinstance(data, dict):
            self._missed("the stream has an event that is no JSON object")
        elif not self._take_object(data, is_ending=is_ending) and (keys := sorted(set(data) - {"type", "event"})):
            self._missed(f"the stream has an event with no key that is known, only {', '.join(keys[:8])}")

    def _take_object(self, data: dict[str, Any], *, is_ending: bool) -> bool:
        keys = (*self.other_keys, "usage", "model", "available_tools", "pending_tool_calls")
        others = {key: value for key in keys if (value := value_at(data, key)) is not None}
        self.body |= others
        if error := pick(data, "error", "errors"):
            self._failed(error)
        if (calls := value_at(data, self.tools_key)) is not None:
            self._take_calls(calls, is_ending=is_ending)
        output, piece = value_at(data, self.output_key), data.get("delta")
        if is_chat := bool(data.get("choices")) and isinstance(value_at(data, "choices.0.delta"), dict):
            self._take_chat_chunk(data["choices"][0])
        elif output is not None and (is_ending or not isinstance(output, str)):
            self.body[self.output_key] = output
        elif isinstance(piece := piece if output is None else output, str):
            self._pieces.append(piece)
        elif piece is not None:
            self._missed("the stream has a delta that is no text")
        return bool(others or error or is_chat) or any(part is not None for part in (calls, output, piece))

    def _take_calls(self, calls: object, *, is_ending: bool) -> None:
        if not isinstance(calls, list):
            raise ValueError(f"{self.tools_key!r} must be a list, not {type(calls).__name__}")
        self.body[self.tools_key] = []
        if is_ending and _names(calls)[: len(self._calls)] == _names(list(self._calls.values())):
            self._calls.clear()  # the last event sums up
        elif calls:
            self._end_reply()
        for call in calls:
            key = as_text(pick(call, "id")) or object()
            known = self._calls.get(key)
            if known and pick(call, "name") not in (None, pick(known, "name")):
                key, known = object(), None
            self._calls[key] = known | call if known else call

    def _take_chat_chunk(self, choice: Mapping[str, Any]) -> None:
        self._is_chat, reason = True, choice.get("finish_reason")
        self._has_ended |= reason is not None
        self._pieces.append(as_text(pick(choice["delta"], "content", "refusal")))
        if choice["delta"].get("tool_calls") or choice["delta"].get("function_call"):
            self._missed("the stream asks for a tool, and does not show whether it ran")
        if reason in ("length", "content_filter"):
            self._failed(f"The reply was stopped: its finish_reason is {reason}.")

    def _end_reply(self) -> None:
        pieces, self._pieces = [piece for piece in self._pieces if piece], []
        # Some services send all the text so far each time, or once more at the end.
        grows = all(later.startswith(piece) and later != piece for piece, later in pairwise(pieces))
        repeats = len(pieces) > 1 and (grows or pieces[-1] == "".join(pieces[:-1]))
        if repeats and len(pieces) == 2:
            self._missed("the stream's second piece of text may repeat the first, or add to it")
        if text := pieces[-1] if repeats else "".join(pieces):
            self.replies.append(Reply(text, len(self._calls)))

    def _failed(self, error: object) -> None:
        self.body.setdefault("errors", []).extend(error if isinstance(error, list) else [error])

    def _missed(self, cause: str) -> None:
        if Gap(cause) not in self.gaps and len(self.gaps) < _MAX_GAPS:
            self.gaps.append(Gap(cause))


def _names(calls: list[Any]) -> list[object]:
    return [call if isinstance(call, str) else pick(call, "name", "tool") for call in calls]
