"""OpenTelemetry traces that follow the GenAI conventions."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from invar_agents.adapters.base import Recording, agent_finished, as_text, pick
from invar_agents.importers.reading import documents, expecting, looks_failed, name_of
from invar_agents.importers.spans import Span, read_spans
from invar_agents.result import AgentResult
from invar_agents.values import parsed_json
from invar_core import UsageError

MAX_DEPTH = 500
_MODEL_OPERATIONS = ("chat", "generate_content", "text_completion")
_INPUT_TOKENS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")
_OUTPUT_TOKENS = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens")
_ARGUMENTS = ("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "tool_arguments")
_RESULT = ("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "tool_response")
_NUMBERED = re.compile(r"gen_ai\.(prompt|completion)\.(\d+)\.(role|content)")


def import_trace(
    source: Any, *, trace_id: str | None = None, failed: Callable[[Any], bool] = looks_failed
) -> AgentResult:
    """One trace, from parsed JSON or a file's path. `failed(output)` judges a tool whose span has no error."""
    found = documents(source)
    with expecting(source, "a trace in the JSON of OTLP, Tempo or Jaeger"):
        traces: defaultdict[str, dict[object, Span]] = defaultdict(dict)
        for span in read_spans(found):
            traces[span.trace].setdefault(span.id or span, span)  # an exporter that retries writes a span twice
        agents = [key for key, spans in traces.items() if any(map(_is_genai, spans.values()))]
        chosen = [key for key in agents if trace_id is None or key.lower() == trace_id.lower()]
        if len(chosen) == 1:
            return agent_finished(_Trace(traces[chosen[0]]).result(failed))
    if not agents:
        advice = "Export OTLP or Jaeger JSON from an agent whose spans have gen_ai attributes."
        raise UsageError(f"{name_of(source)} has no GenAI spans.", advice, code="no_trace")
    problem = f"has {len(agents)} traces" if trace_id is None else f"has no trace {trace_id}"
    raise UsageError(
        f"{name_of(source)} {problem}.", f"Set trace_id to one of: {', '.join(agents[:10])}.", code="bad_trace"
    )


class _Trace:
    def __init__(self, by_id: dict[object, Span]) -> None:
        self._by_id = by_id
        self._spans = sorted(filter(_is_genai, by_id.values()), key=lambda span: span.start)  # ties keep their order

    def result(self, failed: Callable[[Any], bool]) -> AgentResult:
        recording = Recording("", "opentelemetry")
        tools = [span for span in self._spans if _is_tool(span)]
        for span in tools:
            name = span.attributes.get("gen_ai.tool.name") or span.name.removeprefix("execute_tool").strip()
            recording.requested(span, name, pick(span.attributes, *_ARGUMENTS), agent=self._nested_agent(span))
            output = parsed_json(pick(span.attributes, *_RESULT))
            error = span.error or (as_text(output) if failed(output) else None)
            if call := recording.ended(span, output, error=error):
                call.timestamp = datetime.fromtimestamp(span.start / 1e9, UTC).isoformat()
        for span in self._counted():
            counts = (int(pick(span.attributes, *keys, default=0)) for keys in (_INPUT_TOKENS, _OUTPUT_TOKENS))
            recording.used_tokens(*counts)

        result = recording.finish()
        own = [span for span in self._spans if not _is_tool(span) and not any(map(_is_tool, self._above(span)))]
        talks = sorted(((span.end, _conversation(span)) for span in own), key=lambda pair: pair[0])
        asked = next((said for _, (said, _) in talks if said), [])
        result.input = next((each["content"] for each in reversed(asked) if each["role"] == "user"), "")
        said, replies = next((talk for _, talk in reversed(talks) if talk[1]), (asked, []))
        result.messages, result.final_output = said + replies, replies[-1]["content"] if replies else ""
        outermost = [span for span in own if not any(map(_is_genai, self._above(span)))]
        last_model = [span for span in own if _is_model(span)][-1:]
        judged = [span for span in outermost if not _is_model(span)] + last_model  # an earlier one was retried
        result.errors = list(dict.fromkeys(span.error for span in judged if span.error))
        result.steps = len(tools) + 1
        result.latency = (max(span.end for span in self._spans) - self._spans[0].start) / 1e9 or None
        # Spans of model calls alone come from an instrumented client, which cannot see whether tools ran.
        sees_agent = any(_operation(span) == "invoke_agent" for span in own)
        result.has_trace = bool(tools) or (sees_agent and not any(map(_asks_for_tools, own)))
        # Instrumentation leaves the content out unless it is asked for.
        result.has_reply = bool(replies)
        result.has_arguments = not tools or any(pick(span.attributes, *_ARGUMENTS) is not None for span in tools)
        result.metadata["trace_id"] = self._spans[0].trace
        return result

    def _above(self, span: Span) -> Iterator[Span]:
        for _ in range(MAX_DEPTH):
            if (parent := self._by_id.get(span.parent)) is None:
                return
            yield (span := parent)
        raise ValueError(f"spans are nested more than {MAX_DEPTH} deep, or are their own parents")

    def _counted(self) -> list[Span]:
        """Each layer of instrumentation repeats the tokens of those inside it, so only the innermost count."""
        using = [span for span in self._spans if pick(span.attributes, *_INPUT_TOKENS, *_OUTPUT_TOKENS) is not None]
        repeating = set()
        for span in using:
            past_tool = False
            for above in self._above(span):
                past_tool |= _is_tool(above)
                if not (past_tool and _is_model(above)):  # some frameworks run a tool inside the model's span
                    repeating.add(above)
        return [span for span in using if span not in repeating]

    def _nested_agent(self, span: Span) -> str:
        names = [
            str(above.attributes.get("gen_ai.agent.name", ""))
            for above in self._above(span)
            if _operation(above) == "invoke_agent"
        ]
        # A gateway and the framework behind it may each report the same agent, spelt their own way.
        is_tested = not names or names[0].replace("-", "_") == names[-1].replace("-", "_")
        return "" if is_tested else names[0]


def _operation(span: Span) -> str:
    return str(span.attributes.get("gen_ai.operation.name") or span.name.partition(" ")[0])


def _is_tool(span: Span) -> bool:
    # Google's ADK adds a span that sums up parallel calls.
    return _operation(span) == "execute_tool" and "(merged" not in span.name


def _is_model(span: Span) -> bool:
    operation = _operation(span)
    return operation in _MODEL_OPERATIONS or (operation != "invoke_agent" and "gen_ai.request.model" in span.attributes)


def _is_genai(span: Span) -> bool:
    described = any(key.startswith("gen_ai.") for key in span.attributes)
    return _is_tool(span) or (described and (_is_model(span) or _operation(span) == "invoke_agent"))


def _asks_for_tools(span: Span) -> bool:
    answers = (
        value for key, value in span.attributes.items() if "finish_reason" in key or key == "gen_ai.output.messages"
    )
    return any("tool_call" in str(value) for value in answers)


def _conversation(span: Span) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """What a model or an agent was told, and what it answered."""
    numbered: dict[str, dict[int, dict[str, Any]]] = {"prompt": {}, "completion": {}}
    for key, value in span.attributes.items():
        if match := _NUMBERED.fullmatch(key):
            numbered[match[1]].setdefault(int(match[2]), {})[match[3]] = value
    request, response = (
        parsed_json(span.attributes.get(f"gcp.vertex.agent.llm_{end}")) for end in ("request", "response")
    )
    said, answered = (
        parsed_json(span.attributes.get(key)) or [each for _, each in sorted(numbered[side].items())]
        for key, side in (("gen_ai.input.messages", "prompt"), ("gen_ai.output.messages", "completion"))
    )
    reply = pick(response, "content")
    return _plain(said or pick(request, "contents")), _plain(answered or ([reply] if reply else []))


def _plain(messages: Any) -> list[dict[str, Any]]:
    plain = []
    for message in messages if isinstance(messages, list) else ():  # an exporter may cut long JSON short
        parts = [part for part in pick(message, "parts", default=()) if pick(part, "type", default="text") == "text"]
        texts = (as_text(pick(part, "content", "text")) for part in parts if not pick(part, "thought"))
        role = pick(message, "role", default="assistant")
        content = "".join(texts) or as_text(pick(message, "content"))
        if content or role != "user":  # some APIs send a tool's answer as a user's message without text
            plain.append({"role": "assistant" if role == "model" else role, "content": content})
    return plain
