"""OpenInference's spans, in the attributes of the GenAI conventions."""

import re
from collections import Counter, defaultdict
from itertools import takewhile
from typing import Any

from attrs import evolve

from invar_agents.importers.formats.blocks import call_block
from invar_agents.importers.model_calls import answer_parts, messages_in_response, prompt_messages
from invar_agents.importers.span_content import is_cut_json
from invar_agents.importers.spans import Span, ancestors
from invar_agents.values import as_text, parsed_json, pick

_KIND, _OPERATION = "openinference.span.kind", "gen_ai.operation.name"
_HARMLESS = ("CHAIN", "RETRIEVER", "RERANKER", "EMBEDDING", "GUARDRAIL", "EVALUATOR", "PROMPT", "UNKNOWN")
_STOPS_FOR_TOOLS = re.compile(r"""(finish|stop)_?reason': '(tool.?(call|use)|function.?call)""", re.IGNORECASE)
# The instrumentation of LangChain takes any step with "agent" in its name for an agent.
_LANGCHAIN_PLUMBING = re.compile(r"Runnable\w+<.*>|\w+OutputParser")
_HIDDEN = "__REDACTED__"


def convention(spans: list[Span]) -> list[Span]:
    """A trace that has GenAI spans of its own is left alone: to read both would count its calls twice."""
    if any(span.attributes.get(_OPERATION) in ("chat", "generate_content", "execute_tool") for span in spans):
        return spans
    spans = _nest_repeated_models(spans)
    kinds = {span: _kind(span) for span in spans if _KIND in span.attributes}
    if not kinds:
        return spans
    by_id: dict[object, Span] = {span.id: span for span in spans}
    above = {span: [parent for parent in ancestors(span, by_id) if parent in kinds] for span in kinds}
    runs_as_models = _runs_filed_as_models(kinds, above)
    answers = {span: _answer(span) for span, kind in kinds.items() if kind == "LLM" and span not in runs_as_models}
    outer_layers = {above[span][0] for span in answers if above[span]}
    requests: defaultdict[str, list[Any]] = defaultdict(list)
    for span in sorted((span for span in answers if span not in outer_layers), key=lambda span: span.start):
        for part in answers[span]:
            if part["type"] == "tool_call":
                requests[part["name"]].append(part["arguments"])
    _find_unmarked_tools(kinds, above, set(requests))
    steps = [span for span, kind in kinds.items() if kind in ("LLM", "TOOL")]
    with_steps = {parent for span in steps for parent in above[span]}
    acting = {next((parent for parent in above[span] if kinds[parent] == "AGENT"), None) for span in steps}
    tools = sorted((span for span in steps if kinds[span] == "TOOL"), key=lambda span: span.start)
    runs = Counter(map(_tool_name, tools))
    asked = {name: iter(arguments) for name, arguments in requests.items() if len(arguments) == runs[name]}
    described = {span: _tool(span, next(asked.get(_tool_name(span), iter(())), None)) for span in tools}
    for span, kind in kinds.items():
        if span in answers:
            found = _model(span, answers[span])
        elif kind == "AGENT" and (span in acting or span not in with_steps):
            name = pick(span.attributes, "agent.name", default=span.name)
            found = {_OPERATION: "invoke_agent", "gen_ai.agent.name": name, **_final_reply(span, above[span])}
        elif kind in ("AGENT", "LLM") or (kind == "CHAIN" and span in with_steps and not above[span]):
            found = {_OPERATION: "invoke_workflow", **_final_reply(span, above[span])}
        else:
            found = {_OPERATION: "chain" if kind in _HARMLESS and "tool.name" not in span.attributes else kind}
        described.setdefault(span, evolve(span, attributes=span.attributes | found))
    return [described.get(span, span) for span in spans]


def _kind(span: Span) -> str:
    kind = str(span.attributes.get(_KIND)).upper()
    return "CHAIN" if kind == "AGENT" and _LANGCHAIN_PLUMBING.fullmatch(span.name) else kind


def _nest_repeated_models(spans: list[Span]) -> list[Span]:
    """A framework and its client may each file one call of a model, apart. One lies within the other's time."""
    latest: dict[str, Span] = {}
    moved = {}
    parents = {span.parent for span in spans}
    for span in sorted((span for span in spans if _kind(span) == "LLM"), key=lambda span: (span.start, -span.end)):
        parts = _answer(span)
        outer = latest.get(answer := str(parts))
        is_within = outer and outer.name != span.name and span.end <= outer.end and outer.id not in parents
        if outer and is_within and parts and all(part["type"] != "unread" for part in parts):
            moved[span] = evolve(span, parent=outer.id)
        else:
            latest[answer] = span
    return [moved.get(span, span) for span in spans]


def _runs_filed_as_models(kinds: dict[Span, str], above: dict[Span, list[Span]]) -> set[Span]:
    """A model's span is a whole run if it holds several calls of a model, or a chain that makes one."""
    models = [span for span, kind in kinds.items() if kind == "LLM"]
    inside = Counter(above[span][0] for span in models if above[span])
    runs = {span for span in models if inside[span] > 1}
    for span in models:
        is_past_a_run = False
        for parent in takewhile(lambda parent: kinds[parent] != "TOOL", above[span]):
            is_past_a_run |= parent in runs or kinds[parent] in ("CHAIN", "AGENT")
            if is_past_a_run and kinds[parent] == "LLM":
                runs.add(parent)
    return runs


def _find_unmarked_tools(kinds: dict[Span, str], above: dict[Span, list[Span]], requested: set[str]) -> None:
    """Older instrumentations give a tool a plain span. It has the name that the model asked for, as its node may."""
    marked = {_tool_name(span) for span, kind in kinds.items() if kind == "TOOL"}
    named = [span for span, kind in kinds.items() if kind == "CHAIN" and span.name in requested and above[span]]
    wrappers = {parent for span in named for parent in above[span] if parent.name == span.name}
    for span in named:
        if span not in wrappers and span.name not in marked and _value(span, "output") is not None:
            kinds[span] = "TOOL"


def _value(span: Span, side: str) -> Any:
    value = parsed_json(span.attributes.get(f"{side}.value"))
    return None if value == _HIDDEN else value


def _tool_name(span: Span) -> str:
    return str(span.attributes.get("tool.name") or span.name)


def _tool(span: Span, requested: Any) -> Span:
    arguments, output, error = _value(span, "input"), _value(span, "output"), span.error
    if isinstance(pick(arguments, "kwargs"), dict) and "args" in arguments:
        arguments = requested if arguments["args"] else arguments["kwargs"]
    elif not isinstance(arguments, dict) or not arguments or list(arguments) == ["input"]:
        # LangChain logs the arguments as one text, in no fixed syntax.
        arguments = requested if requested is not None or arguments != {} else {}
    message = pick(output, "kwargs", "data", default=output)
    if pick(message, "tool_call_id") and "content" in message:
        output = message["content"]
        error = error or ((as_text(output) or "The tool failed.") if message.get("status") == "error" else None)
    found = {_OPERATION: "execute_tool", "gen_ai.tool.name": _tool_name(span)}
    content = {"gen_ai.tool.call.arguments": arguments, "gen_ai.tool.call.result": output}
    return evolve(span, attributes=span.attributes | found | content, error=error)


def _model(span: Span, parts: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        _OPERATION: "chat",
        "gen_ai.input.messages": prompt_messages(_flattened(span, "input") or _value(span, "input")),
        "gen_ai.output.messages": [{"role": "assistant", "parts": parts}] if parts else None,
        "gen_ai.usage.input_tokens": pick(span.attributes, "llm.token_count.prompt", "gen_ai.usage.input_tokens"),
        "gen_ai.usage.output_tokens": pick(span.attributes, "llm.token_count.completion", "gen_ai.usage.output_tokens"),
    }


def _answer(span: Span) -> list[dict[str, Any]]:
    """The provider's own response comes first, since only it has the tools that the provider ran."""
    output = _value(span, "output")
    messages = messages_in_response(output) or _flattened(span, "output")
    if not messages and _is_prose(output):
        messages = [{"role": "assistant", "content": output}]
    if messages and _HIDDEN not in str(messages):
        parts = answer_parts(messages)
        if all(part["type"] == "text" for part in parts) and _STOPS_FOR_TOOLS.search(str(output)):
            parts.append({"type": "unread", "content": "it stops for a tool, and names none"})
        return parts
    cause = "its answer is in no known form" if output else "it has no answer. Have the instrumentation capture content"
    return [] if span.error and not output else [{"type": "unread", "content": cause}]


def _is_prose(value: object) -> bool:
    return isinstance(value, str) and bool(value) and not is_cut_json(value)


def _final_reply(span: Span, above: list[Span]) -> dict[str, Any]:
    output = _value(span, "output")
    is_reply = _is_prose(output) and not above
    return {"gen_ai.output.messages": [{"role": "assistant", "content": output}]} if is_reply else {}


def _flattened(span: Span, side: str) -> list[dict[str, Any]]:
    """The messages in attributes such as `llm.output_messages.0.message.tool_calls.1.tool_call.function.name`."""
    tree: dict[str, Any] = {}
    for key, value in span.attributes.items():
        if key.startswith(f"llm.{side}_messages."):
            *path, leaf = key.split(".")[2:]
            branch = tree
            for name in path:
                branch = branch.setdefault(name, {})
            branch[leaf] = value
    messages = _in_order(tree, "message")
    for message in messages:
        contents = message.pop("contents", {})
        blocks = [_content_block(contents[number]) for number in sorted(contents, key=int)]
        calls = _in_order(message.get("tool_calls", {}), "tool_call")
        if name := message.pop("function_call_name", None):
            calls.append({"name": name, "arguments": message.pop("function_call_arguments_json", None)})
        if any(block.get("type") == "tool_use" for block in blocks):  # the same calls, in their place among the text
            placed = [(block.get("name"), block.get("input")) for block in blocks]
            calls = [call for call in calls if _name_and_arguments(call) not in placed]
        role = "assistant" if side == "output" or message.get("role") == "model" else message.get("role")
        message |= {"role": role, "content": blocks or message.get("content"), "tool_calls": calls}
    return messages


def _content_block(item: dict[str, Any]) -> Any:
    if (call := item.get("tool_call")) is None:
        return item.get("message_content", item)
    return call_block(call.get("id"), *_name_and_arguments(call))


def _name_and_arguments(call: object) -> tuple[Any, Any]:
    function = pick(call, "function", default=call)
    return pick(function, "name"), parsed_json(pick(function, "arguments"))


def _in_order(numbered: dict[str, Any], name: str) -> list[Any]:
    return [numbered[number].get(name, numbered[number]) for number in sorted(numbered, key=int)]
