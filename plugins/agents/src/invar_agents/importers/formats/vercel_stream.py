"""The events of the Vercel AI SDK's UI message stream and of its `fullStream`, as the messages that they build."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from invar_agents.importers.formats.blocks import call_block, result_block, text_block
from invar_agents.result import Gap
from invar_agents.values import as_text, pick

_ASKS = ("tool-input-available", "tool-input-error", "tool-call")
_ANSWERS = ("tool-output-available", "tool-result")
_FAILURES = ("tool-input-error", "tool-output-error", "tool-output-denied", "tool-error")
_ENDS = ("finish", "error", "abort")
_STEP_ENDS = ("finish-step", "step-finish")
_HARMLESS = (
    *("start", "start-step", "step-start", "text-start", "text-end", "message-metadata", "file", "raw"),
    *("reasoning", "reasoning-start", "reasoning-delta", "reasoning-end", "reasoning-signature", "redacted-reasoning"),
    *("source", "source-url", "source-document", "tool-input-start", "tool-input-delta", "tool-input-end"),
    *("tool-call-streaming-start", "tool-call-delta", "tool-approval-request", "tool-approval-response"),
    "reasoning-file",
)


def messages(items: list[Any]) -> list[Any]:
    """Whole messages, such as the user's, may stand between the streams."""
    if not any(_is_event(item) and item["type"] in ("text-delta", *_ASKS) for item in items):
        return items
    runs = groupby(items, _is_event)
    return [
        message
        for is_stream, run in runs
        for message in (_built(_with_streamed_calls(list(run))) if is_stream else run)
    ]


def _is_event(item: object) -> bool:
    return isinstance(item, dict) and "role" not in item and isinstance(item.get("type"), str)


def _with_streamed_calls(events: list[Any]) -> list[Any]:
    """The SDK's adapter for LangChain may send a call in pieces alone. Its answer shows that they are complete."""
    answered = {event.get("toolCallId") for event in events if event["type"] in (*_ANSWERS, *_FAILURES)}
    answered -= {event.get("toolCallId") for event in events if event["type"] in _ASKS}
    pieces: dict[object, list[str]] = {call_id: [] for call_id in answered - {None}}
    for event in events:
        if event["type"] == "tool-input-delta" and event.get("toolCallId") in pieces:
            pieces[event["toolCallId"]].append(event["inputTextDelta"])
    return [
        event | {"type": "tool-input-available", "input": "".join(pieces[event["toolCallId"]])}
        if event["type"] == "tool-input-start" and pieces.get(event.get("toolCallId"))
        else event
        for event in events
    ]


def _built(events: list[Any]) -> Iterator[Any]:
    blocks: list[Any] = []
    asked, begun = set(), set()
    for event in events:
        kind, call_id = event["type"], event.get("toolCallId")
        if kind == "text-delta":
            blocks.append(text_block(pick(event, "delta", "text", "textDelta")))
        elif kind == "tool-input-start":
            begun.add(call_id or event.get("id"))
        elif kind in _ASKS and not (kind in _FAILURES and call_id in asked):
            asked.add(call_id)
            blocks.append(call_block(call_id, event.get("toolName"), pick(event, "input", "args")))
        elif kind not in (*_HARMLESS, *_ANSWERS, *_FAILURES, *_ENDS, *_STEP_ENDS) and not kind.startswith("data-"):
            yield Gap(f"the stream has an event of the unknown type {kind!r}")
        is_answer = kind in (*_ANSWERS, *_FAILURES) and not event.get("preliminary")
        if blocks and (is_answer or kind in (*_ENDS, *_STEP_ENDS)):
            yield {"role": "assistant", "content": blocks}
            blocks = []
        if is_answer and kind != "tool-input-error":  # which the SDK follows with the call's tool-output-error
            output = pick(event, "errorText", "error", "output", "result")
            yield {"role": "user", "content": [result_block(call_id, output, is_error=kind in _FAILURES)]}
        elif kind in _ENDS[1:]:
            yield RuntimeError(as_text(pick(event, "errorText", "error", "reason")) or "The stream was aborted.")
    yield from [{"role": "assistant", "content": blocks}] if blocks else []
    if begun - asked:
        yield Gap("the stream begins a call and does not complete it", "calls")
    if not any(event["type"] in _ENDS for event in events[-3:]):
        yield Gap("the stream has no end, so it may have been cut off")
