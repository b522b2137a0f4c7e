"""What the attributes of a model's or an agent's span say was told, and answered."""

import re
from typing import Any

from attrs import define, field, frozen

from invar_agents.importers.spans import Span
from invar_agents.values import as_arguments, as_text, parsed_json, pick

_NUMBERED = re.compile(r"gen_ai\.(prompt|completion)\.(\d+)\.(?:(role|content)|tool_calls\.(\d+)\.(id|name|arguments))")
_OUTPUT_KEYS = ("gen_ai.output.messages", "gcp.vertex.agent.llm_response")
_HARMLESS_PARTS = ("reasoning", "thinking", "blob", "file", "uri", "image-url", "binary")
_HARMLESS_KEYS = ("thought_signature", "inline_data", "file_data")
_ASKS_FOR_TOOLS = re.compile("tool.?(call|use)|function.?call", re.IGNORECASE)


@frozen
class Request:
    """A call that a model asked for. If the provider ran it, `answer` is the part with its result, or {}."""

    id: str | None
    name: str
    arguments: Any
    answer: Any = None


@define
class Answer:
    """`parts` are texts and requests, in order. `unread` and `unsaid` are causes: the second hides only text."""

    parts: list[str | Request] = field(factory=list)
    unread: list[str] = field(factory=list)
    unsaid: list[str] = field(factory=list)
    is_recorded: bool = False
    outputs: list[Any] = field(factory=list)
    """What tools gave, if this is a message in a prompt."""

    @property
    def text(self) -> str:
        return "".join(part for part in self.parts if isinstance(part, str))

    @property
    def requests(self) -> list[Request]:
        return [part for part in self.parts if isinstance(part, Request)]


def is_cut_json(value: Any) -> bool:
    return isinstance(value, str) and value.lstrip()[:1] in ("[", "{") and parsed_json(value) is value


def asks_for_tools(span: Span) -> bool:
    return any(_ASKS_FOR_TOOLS.search(str(value)) for key, value in span.attributes.items() if "finish_reason" in key)


def prompt_of(span: Span) -> list[dict[str, Any]]:
    """What a model or an agent was told."""
    request = parsed_json(span.attributes.get("gcp.vertex.agent.llm_request"))
    messages = parsed_json(span.attributes.get("gen_ai.input.messages")) or _numbered(span, "prompt")
    messages = messages or pick(request, "contents")
    plain: list[dict[str, Any]] = []
    for message in messages if isinstance(messages, list) else ():
        _read_message(message, content := Answer())
        role = pick(message, "role", default="assistant")
        plain += [{"role": "tool", "content": as_text(output)} for output in content.outputs]
        # Some APIs send a tool's answer as a user's message without text.
        if content.text or not (role == "user" or content.outputs):
            plain.append({"role": "assistant" if role == "model" else role, "content": content.text})
            if asked := [
                {"name": one.name, "args": as_arguments(one.arguments)}
                for one in content.requests
                if one.answer is None
            ]:
                plain[-1]["tool_calls"] = asked
    return plain


def answer_of(span: Span) -> Answer:
    answer = Answer()
    response = pick(parsed_json(span.attributes.get(_OUTPUT_KEYS[1])), "content")
    messages = parsed_json(span.attributes.get(_OUTPUT_KEYS[0])) or _numbered(span, "completion")
    messages = messages or ([response] if response else [])
    if isinstance(messages, list) and messages:
        answer.is_recorded = True
        for message in messages:
            _read_message(message, answer)
    elif unreadable := [key for key in _OUTPUT_KEYS if is_cut_json(span.attributes.get(key))]:
        answer.unread.append(f"its {unreadable[0]} is cut short")
    elif messages:
        answer.unread.append(f"its {_OUTPUT_KEYS[0]} is not a list of messages")
    return answer


def _numbered(span: Span, side: str) -> list[dict[str, Any]]:
    messages: dict[int, dict[str, Any]] = {}
    for key, value in span.attributes.items():
        if (match := _NUMBERED.fullmatch(key)) and match[1] == side:
            message = messages.setdefault(int(match[2]), {})
            if match[3]:
                message[match[3]] = value
            else:
                message.setdefault("calls", {}).setdefault(match[4], {"type": "tool_call"})[match[5]] = value
    return [message for _, message in sorted(messages.items())]


def _read_message(message: object, answer: Answer) -> None:
    parts = [*pick(message, "parts", default=()), *pick(message, "calls", default={}).values()]
    parts += [{"type": "tool_call", **call, **call.get("function", {})} for call in pick(message, "tool_calls") or ()]
    content = pick(message, "content")
    if isinstance(content, list):
        parts = content + parts
    elif content is not None:
        answer.parts.append(as_text(content))
    elif not parts:
        answer.unsaid.append("a message has no content")
    results = {pick(part, "id"): part for part in parts if str(pick(part, "type")).endswith("tool_call_response")}
    for part in parts:
        call = pick(part, "function_call")
        kind = "function_call" if call else pick(part, "type", default="text" if "text" in part else None)
        if kind == "tool_call_response" or pick(part, "function_response"):
            answer.outputs.append(pick(pick(part, "function_response", default=part), "result", "response"))
        elif pick(part, "thought") or kind in _HARMLESS_PARTS or str(kind).endswith("tool_call_response"):
            continue
        elif kind == "unread":
            answer.unread.append(part["content"])
        elif kind in ("text", "refusal", "output_text"):
            if (text := pick(part, "content", "text")) is None:
                answer.unsaid.append("a text has no content")
            answer.parts.append(as_text(text))
        elif kind in ("tool_call", "function_call", "server_tool_call") and pick(call or part, "name"):
            call = call or part
            is_hosted = kind == "server_tool_call" or pick(part, "builtin")
            arguments = pick(call, "arguments", "args", "server_tool_call")
            result = results.get(pick(call, "id"), {}) if is_hosted else None
            answer.parts.append(Request(pick(call, "id"), str(pick(call, "name")), arguments, result))
        elif kind or not set(part) <= set(_HARMLESS_KEYS):
            answer.unread.append(f"it has a part of the unknown type {kind or ', '.join(list(part)[:3])!r}")
