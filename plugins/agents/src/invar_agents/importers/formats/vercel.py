"""The Vercel AI SDK, from version 4 on: its model messages, its UI messages and its telemetry."""

from collections.abc import Iterator
from typing import Any

from attrs import evolve

from invar_agents.importers.formats.blocks import call_block, result_block
from invar_agents.importers.spans import Span
from invar_agents.values import parsed_json, pick

_HARMLESS = (
    *("step-start", "source", "source-url", "source-document", "redacted-reasoning", "reasoning-file"),
    *("tool-approval-request", "tool-approval-response"),
)
_OUTPUTS = ("text", "json", "content")
_FAILED_OUTPUTS = ("error-text", "error-json", "execution-denied")
_ENDED_STATES = ("result", "output-available", "output-error", "output-denied")


def messages(items: list[Any]) -> list[Any]:
    return [message for item in items for message in (_messages(item) if isinstance(item, dict) else [item])]


def _messages(item: dict[str, Any]) -> Iterator[Any]:
    content, parts = item.get("content"), item.get("parts")
    rest = {**item, "parts": None, "toolInvocations": None, "providerOptions": None, "providerMetadata": None}
    if isinstance(parts, list) and parts and all(pick(part, "type") for part in parts):
        invocations = [] if any(map(_invocation, parts)) else _invocation_parts(item)
        yield from _steps(rest, invocations + parts)
    elif item.get("toolInvocations"):
        yield from _steps(rest, [*_invocation_parts(item), content or ""])
    elif isinstance(content, list) and any(_is_own(pick(part, "type")) for part in content):
        if blocks := [_block(part) for part in content if pick(part, "type") not in _HARMLESS]:
            yield {**rest, "role": "user" if item.get("role") == "tool" else item.get("role"), "content": blocks}
    else:
        yield {**item, "providerOptions": None} if "providerOptions" in item else item


def _is_own(kind: object) -> bool:
    return kind in _HARMLESS or str(kind).startswith("tool-")


def _block(part: Any) -> Any:
    kind, call_id = pick(part, "type"), pick(part, "toolCallId")
    if kind == "tool-call":
        return call_block(call_id, part.get("toolName"), pick(part, "input", "args"))
    if kind == "tool-error":
        return result_block(call_id, part.get("error"), is_error=True)
    if kind != "tool-result":
        return part
    output = part.get("output")
    if (form := pick(output, "type")) in _OUTPUTS + _FAILED_OUTPUTS:
        return result_block(call_id, pick(output, "value", "reason"), is_error=form in _FAILED_OUTPUTS)
    if form and "value" in output:
        return {"type": f"{kind} with {form}"}
    return result_block(call_id, pick(part, "output", "result"), is_error=bool(part.get("isError")))


def _invocation_parts(item: dict[str, Any]) -> list[Any]:
    return [{"type": "tool-invocation", "toolInvocation": call} for call in item.get("toolInvocations") or ()]


def _invocation(part: Any) -> Any:
    kind = str(pick(part, "type"))
    return pick(part, "toolInvocation", default=part) if kind.startswith("tool-") or kind == "dynamic-tool" else None


def _steps(message: dict[str, Any], parts: list[Any]) -> Iterator[Any]:
    """A UI message holds all the steps of a turn, and each call holds its own result."""
    blocks: list[Any] = []
    results: list[Any] = []
    for part in parts:
        call, kind = _invocation(part), str(pick(part, "type"))
        if results and not call:
            yield from ({**message, "content": blocks}, {"role": "user", "content": results})
            blocks, results = [], []
        if call:
            name = pick(call, "toolName", default=kind.removeprefix("tool-"))
            blocks.append(call_block(call.get("toolCallId"), name, pick(call, "input", "args", "rawInput")))
            if (state := call.get("state")) in _ENDED_STATES and not call.get("preliminary"):
                output = pick(call, "errorText", "output", "result")
                results.append(result_block(blocks[-1]["id"], output, is_error=state in _ENDED_STATES[2:]))
        elif part and kind not in _HARMLESS and not kind.startswith("data-"):
            blocks.append(part)
    yield from [{**message, "content": blocks}] if blocks else []
    yield from [{"role": "user", "content": results}] if results else []


def convention(spans: list[Span]) -> list[Span]:
    """Its telemetry, in OpenInference's attributes."""
    return [_described(span) if "ai.operationId" in span.attributes else span for span in spans]


def _described(span: Span) -> Span:
    given, operation = span.attributes, str(span.attributes["ai.operationId"])
    if "openinference.span.kind" in given or "gen_ai.operation.name" in given:
        return span
    if operation == "ai.toolCall":
        kind, found = "TOOL", {"tool.name": given.get("ai.toolCall.name")}
        found["input.value"] = pick(given, "ai.toolCall.args", "ai.toolCall.input")
        found["output.value"] = pick(given, "ai.toolCall.result", "ai.toolCall.output")
    elif operation.endswith((".doGenerate", ".doStream")):
        text, calls = pick(given, "ai.response.text", "ai.response.object"), given.get("ai.response.toolCalls")
        answer = {"role": "assistant", "content": text, "tool_calls": parsed_json(calls)} if text or calls else None
        kind, found = "LLM", {"input.value": given.get("ai.prompt.messages"), "output.value": answer}
    else:
        is_run = operation.startswith(("ai.generate", "ai.stream"))
        kind, found = "EMBEDDING" if operation.startswith("ai.embed") else "CHAIN" if is_run else operation, {}
    return evolve(span, attributes={**given, **found, "openinference.span.kind": kind})
