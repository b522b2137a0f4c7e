"""OpenTelemetry traces that follow the GenAI conventions."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from attrs import evolve

from invar_agents.adapters.base import Recording, agent_finished, looks_failed, parsed_json, pick
from invar_agents.importers.reading import documents, expecting, keys_of, name_of, readers, tool_names
from invar_agents.importers.span_content import Answer, Request, answer_of, asks_for_tools, is_cut_json, prompt_of
from invar_agents.importers.spans import Span, ancestors
from invar_agents.importers.trace_turns import Exchange, place_turns, user_turns
from invar_agents.result import AgentResult, Part
from invar_core import UsageError

_MODEL_OPERATIONS = ("chat", "generate_content", "text_completion")
_AGENT_OPERATIONS = ("invoke_agent", "invoke_workflow")
_HARMLESS_OPERATIONS = ("embeddings", "create_agent", "retrieval", "chain", "execute_event_loop_cycle")
_INPUT_TOKENS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")
_OUTPUT_TOKENS = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens")
_ARGUMENTS = ("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "tool_arguments")
_RESULT = ("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "tool_response")
_OUTPUT_TOOL = "final_result"  # by which a model gives Pydantic AI a structured answer
# How other conventions mark the span of a tool or a model.
_FOREIGN_NAMES = ("gen_ai.tool.name", "tool.name", "tool_name", "ai.toolCall.name", "llm.model_name")
_FOREIGN_KINDS = ("tool", "llm", "generation", "tools/call")
_ABOUT_AGENTS = re.compile(r"(?i)(?<![a-z])(?:ai|llm|tool|model|prompt|openinference|traceloop|mcp)(?![a-z])|^agent")


def import_trace(
    source: Any, *, trace_id: str | None = None, failed: Callable[[Any], bool] = looks_failed
) -> AgentResult:
    """One trace, from parsed JSON or a file's path. `failed(output)` judges a tool whose span has no error."""
    found = documents(source)
    with expecting(source, "a trace"):
        traces = _traces(found)
        agents = [key for key, spans in traces.items() if any(map(_is_genai, spans.values()))]
        chosen = [key for key in agents if trace_id is None or key.lower() == trace_id.lower()]
        if len(chosen) == 1:
            return agent_finished(_Trace(traces[chosen[0]], failed).result())
    if not agents:
        marks = (_foreign_mark(span) for spans in traces.values() for span in spans.values())
        if mark := next(filter(None, marks), ""):
            problem = f"has no GenAI spans: its spans follow another convention, with {mark}"
        else:
            problem = "has no GenAI spans" if traces else "has no spans in a format that is known"
        advice = "Export a trace with the spans of a model or a tool. See the formats in docs/agent-logs.md."
        raise UsageError(f"{name_of(source)} {problem}.", advice, code="no_trace")
    problem = f"has {len(agents)} traces" if trace_id is None else f"has no trace {trace_id}"
    raise UsageError(
        f"{name_of(source)} {problem}.", f"Set trace_id to one of: {', '.join(agents[:10])}.", code="bad_trace"
    )


def spans_in(document: Any) -> list[Span]:
    strays: list[Any] = []
    spans = list(_read_spans(document, strays))
    if spans and strays:
        raise ValueError(f"an item among the spans is not one{keys_of(strays[0])}")
    return spans


def may_show_an_agent(span: Span) -> bool:
    """False for a span of something else, such as a web request."""
    return _is_tool(span) or bool(_foreign_mark(span)) or any(map(_ABOUT_AGENTS.search, span.attributes))


def _traces(found: list[Any]) -> dict[str, dict[object, Span]]:
    """The spans of each trace by their ids, with the attributes of the GenAI conventions."""
    traces: defaultdict[str, dict[object, Span]] = defaultdict(dict)
    for span in sorted(spans_in(found), key=lambda span: span.is_update):
        first = traces[span.trace].setdefault(span.id or span, span)  # an exporter that retries writes a span twice
        if span.is_update:
            given = {key: value for key, value in span.attributes.items() if value is not None}
            ending = span if span.end or span.error else first
            traces[span.trace][span.id] = evolve(
                first, end=max(first.end, span.end), error=ending.error, attributes=first.attributes | given
            )
    for key, by_id in traces.items():
        spans = list(by_id.values())
        for convention in readers("convention"):
            spans = convention(spans)
        traces[key] = {span.id or span: span for span in _nest_agents_in_tools(spans)}
    return traces


def _read_spans(document: Any, strays: list[Any]) -> Iterator[Span]:
    if isinstance(document, Span):
        yield document
    elif isinstance(document, list):
        for part in document:
            yield from _read_spans(part, strays)
    elif isinstance(document, dict):
        spans = next((found for read in readers("spans") if (found := read(document)) is not None), None)
        if spans is not None:
            yield from spans
        elif inner := pick(document, "trace", "data", "result"):
            yield from _read_spans(inner, strays)
        elif "name" in document:
            strays.append(document)


def _nest_agents_in_tools(spans: list[Span]) -> list[Span]:
    """An agent that a tool ran may be filed beside its caller. Its times and its answer give it away."""
    by_id: dict[object, Span] = {span.id: span for span in spans}
    tools: defaultdict[str, list[Span]] = defaultdict(list)
    for tool in filter(_is_tool, spans):
        if isinstance(result := pick(tool.attributes, *_RESULT), str) and result:
            tools[result].append(tool)
    last_turns = {span.parent: span for span in sorted(filter(_is_model, spans), key=lambda span: span.end)}
    moved = {}
    for agent in (span for span in spans if _is_agent(span) and span.id in last_turns):
        for tool in tools.get(answer_of(last_turns[agent.id]).text, ()):
            caller = by_id.get(tool.parent)
            is_beside = caller is not None and caller is not agent and caller.parent == agent.parent
            if is_beside and tool.start < agent.start and agent.end <= tool.end:
                moved[agent] = evolve(agent, parent=tool.id)
    return [moved.get(span, span) for span in spans]


class _Trace:
    """Tool spans are the calls, and the answers of the models are the check on them.

    A model's answer says what it asked for, so a request with no tool span shows that spans are missing. It also holds
    the tools that the provider ran, which have no span. One model call may have a span from each layer of
    instrumentation: those are read as one turn.
    """

    def __init__(self, by_id: dict[object, Span], failed: Callable[[Any], bool]) -> None:
        self._by_id, self._failed = by_id, failed
        self._spans = sorted(filter(_is_genai, by_id.values()), key=lambda span: span.start)  # ties keep their order
        self._recording = Recording("", "opentelemetry", failed=failed)
        self._layers: defaultdict[Span, list[Span]] = defaultdict(list)
        for span in self._spans:
            if _is_tool(span) or _is_model(span):
                self._layers[self._outermost_layer(span)].append(span)
        self._tools = [span for span in self._layers if _is_tool(span)]
        self._answers = {span: self._answer(layers) for span, layers in self._layers.items() if _is_model(span)}
        self._own = [span for span in self._spans if not _is_tool(span) and not self._is_in_tool(span)]

    def result(self) -> AgentResult:
        recording, result = self._recording, self._recording.result
        requests = {request.id: request for answer in self._answers.values() for request in answer.requests}
        agents = [span for span in self._own if _is_agent(span)]
        turns = user_turns(self._exchanges())
        if not turns and len(agents) == 1 and (said := Exchange(agents[0], prompt_of(agents[0])).said):
            turns = {agents[0]: said[-1]}  # only the agent's span has the prompt
            recording.user_said(said[-1])
        for span in self._layers:
            if span in turns:
                recording.user_said(turns[span])
            if _is_tool(span):
                self._read_tool(span, requests)
            else:
                self._read_turn(span)
        for span in self._counted():
            counts = (int(pick(span.attributes, *keys, default=0)) for keys in (_INPUT_TOKENS, _OUTPUT_TOKENS))
            recording.used_tokens(*counts)
        self._read_reply()
        self._note_missing_tools()
        self._note_unknown_spans()
        recording.finish()
        place_turns(result, self._prompt(next(iter(turns))) if turns else [], self._failed)

        outermost = [span for span in self._own if not any(map(_is_genai, self._above(span)))]
        last_model = [span for span in self._own if _is_model(span)][-1:]
        judged = [span for span in outermost if not _is_model(span)] + last_model  # an earlier one was retried
        result.errors = list(dict.fromkeys(span.error for span in judged if span.error))
        result.steps = len(result.tool_calls) + 1
        result.latency = (max(span.end for span in self._spans) - self._spans[0].start) / 1e9 or None
        # Spans of model calls alone come from an instrumented client, which cannot see whether tools ran.
        if not (self._tools or any(map(_is_agent, self._own))):
            recording.missed("the trace has spans of model calls alone, which do not show whether tools ran", "calls")
        result.has_trace = bool(result.tool_calls) or not result.why_incomplete("calls")
        result.metadata["trace_id"] = self._spans[0].trace
        return result

    def _prompt(self, span: Span) -> list[dict[str, Any]]:
        return max(map(prompt_of, self._layers.get(span, [span])), key=len)

    def _exchanges(self) -> Iterator[Exchange]:
        has_acted = False
        for span in self._layers:
            if _is_tool(span):
                has_acted = True
            elif not self._is_in_tool(span):
                agent, answer = next(filter(_is_agent, self._above(span)), None), self._answers[span]
                name = _agent_name(agent) if agent else ""
                yield Exchange(span, self._prompt(span), "" if answer.requests else answer.text, has_acted, agent, name)
                has_acted = False

    def _read_tool(self, span: Span, requests: dict[str | None, Request]) -> None:
        recording, layers, name = self._recording, self._layers[span], _tool_name(span)
        attributes = {key: value for layer in reversed(layers) for key, value in layer.attributes.items()}
        arguments, call_id = pick(attributes, *_ARGUMENTS), attributes.get("gen_ai.tool.call.id")
        error = next((layer.error for layer in layers if layer.error), None)
        if (arguments is None or is_cut_json(arguments)) and call_id and call_id in requests:
            arguments = pick(requests[call_id], "arguments", default=arguments)
        if arguments is None or (is_cut_json(arguments) and not error):
            state = "missing. Have the instrumentation capture content" if arguments is None else "cut short"
            recording.missed(f"the arguments of {name} are {state}", "arguments")
        recording.result.has_arguments = arguments is not None or (
            span is not self._tools[0] and recording.result.has_arguments
        )
        if not name:
            recording.missed(f"the span {span.name!r} does not name its tool", "calls")
        recording.requested(span, name or "unknown", arguments, agent=self._nested_agent(span))
        if "pydantic_ai.tool.deferral.name" in attributes:  # it waits for approval
            return
        if call := recording.ended(span, parsed_json(pick(attributes, *_RESULT)), error=error):
            call.timestamp = datetime.fromtimestamp(span.start / 1e9, UTC).isoformat()
            call.interval = span.start, span.end

    def _read_turn(self, span: Span) -> None:
        recording, answer, is_own = self._recording, self._answers[span], not self._is_in_tool(span)
        hidden: tuple[Part, ...] = ("calls", "replies") if is_own else ("calls",)
        for cause in answer.unread:
            recording.missed(f"the span {span.name!r} was not understood: {cause}", *hidden)
        if is_own and (answer.unsaid or not (answer.is_recorded or answer.unread or span.error)):
            cause = next(iter(answer.unsaid), "it has no content. Have the instrumentation capture content")
            recording.missed(f"the reply in the span {span.name!r} is incomplete: {cause}", "replies")
        definitions = (layer.attributes.get("gen_ai.tool.definitions") for layer in self._layers[span])
        names = tool_names(parsed_json(next(filter(None, definitions), None)))
        recording.offered(names and [name for name in names if not name.startswith(_OUTPUT_TOOL)])
        text = ""
        for part in answer.parts:
            if isinstance(part, str):
                text += part * is_own
            elif part.answer is not None:
                recording.said(text)
                text = ""
                recording.offered([part.name])
                recording.started(key := object(), part.name, part.arguments, agent=self._nested_agent(span))
                output = pick(part.answer, "result", "response", "server_tool_call_response")
                if part.answer and (call := recording.ended(key, output)):
                    call.interval = None
        recording.said(text)

    def _answer(self, layers: list[Span]) -> Answer:
        """The fullest account of one model call."""
        answer = max(map(answer_of, layers), key=lambda found: (found.is_recorded, not found.unread, not found.unsaid))
        if answer.text and self._is_cut(answer.text):
            answer.unsaid.append(f"it is cut short at {len(answer.text)} characters")
        if dropped := sum(layer.dropped_attributes for layer in layers):
            answer.unread.append(f"the exporter dropped {dropped} of its attributes")
        return answer

    def _is_cut(self, text: str) -> bool:
        """Plain text has no end to miss. It was cut if it is as long as any attribute, and that length is a limit."""
        size = len(text)
        is_round = size >= 100 and (size % 500 == 0 or size.bit_count() == 1)
        if not (is_round or size in self._cut_lengths):
            return text.rstrip().lower().endswith(("[truncated]", "(truncated)", "<truncated>"))
        return size == self._longest

    @cached_property
    def _texts(self) -> list[str]:
        return [value for span in self._spans for value in span.attributes.values() if isinstance(value, str)]

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self._texts), default=0)

    @cached_property
    def _cut_lengths(self) -> set[int]:
        longest = [text for text in self._texts if len(text) == self._longest]
        return {self._longest} if len(set(longest)) > 1 or any(map(is_cut_json, longest)) else set()

    def _read_reply(self) -> None:
        recording, result = self._recording, self._recording.result
        own = sorted(self._own, key=lambda span: span.end)
        prompts = [prompt for span in own if (prompt := prompt_of(span))]
        asked = reversed(prompts[0] if prompts else [])
        result.input = next((message["content"] for message in asked if message["role"] == "user"), "")
        last = next((self._answers[span] for span in reversed(own) if span in self._answers), Answer())
        agent = next((span for span in reversed(own) if _is_agent(span)), None)
        whole = answer_of(agent) if agent else Answer()
        final = pick(agent and agent.attributes, "final_result")  # Pydantic AI's
        if (structured := self._structured_answer(last)) and final is not None:
            recording.answered(parsed_json(structured.arguments))
        elif known := next((found for found in (whole, last) if found.text and not found.unread + found.unsaid), None):
            recording.answered(known.text)
        else:
            result.has_reply = False
            recording.missed(
                "the trace does not hold the final reply. Have the instrumentation capture content", "replies"
            )
        reply = [{"role": "assistant", "content": result.final_output}] * result.has_reply
        result.messages = (prompts[-1] if prompts else []) + reply

    def _structured_answer(self, answer: Answer) -> Request | None:
        found = (request for request in answer.requests if request.name.startswith(_OUTPUT_TOOL))
        return next((request for request in found if request.arguments is not None), None)

    def _note_missing_tools(self) -> None:
        spans = Counter(map(_tool_name, self._tools))
        latest_tool = max((span.start for span in self._tools), default=-1)
        asked: Counter[str] = Counter()
        for span, answer in self._answers.items():
            asked.update(request.name for request in answer.requests if request.answer is None)
            if not answer.requests and latest_tool < span.start and any(map(asks_for_tools, self._layers[span])):
                self._recording.missed(f"the span {span.name!r} asks for a tool, and no tool's span follows", "calls")
        for name in asked - spans:
            if not name.startswith(_OUTPUT_TOOL):
                self._recording.missed(f"the model asked for {name}, and no span shows whether it ran", "calls")

    def _note_unknown_spans(self) -> None:
        with_steps = {above for span in self._layers for above in self._above(span)}
        seen_agents = {_agent_name(span) for span in with_steps if _is_agent(span)} - {""}
        for span in self._by_id.values():
            operation = span.attributes.get("gen_ai.operation.name")
            if span.is_update:
                self._recording.missed(f"the start of the span {span.name!r} is not in the recording")
            if any(child not in self._by_id for child in span.children):
                self._recording.missed(f"the span {span.name!r} has children that are not in the recording")
            if _is_agent(span) and span not in with_steps and _agent_name(span) not in seen_agents:
                self._recording.missed(f"the span {span.name!r} shows none of its agent's steps", "calls")
            elif _is_tool(span) and span.dropped_attributes:
                self._recording.missed(f"the exporter dropped attributes of the span {span.name!r}", "arguments")
            elif _is_genai(span) or operation in (*_HARMLESS_OPERATIONS, "execute_tool"):
                continue
            elif operation:
                self._recording.missed(f"the span {span.name!r} has the unknown operation {operation!r}")
            elif (mark := _foreign_mark(span)) and not self._repeats_a_step(span):
                self._recording.missed(f"the span {span.name!r} follows another convention, with {mark}")

    def _repeats_a_step(self, span: Span) -> bool:
        """Whether a span of another convention is one more layer around the inside of a call that was read."""
        step = next(filter(_is_genai, self._above(span)), None)
        name = pick(span.attributes, *_FOREIGN_NAMES[:-1])
        if step and _is_tool(step):
            return name == _tool_name(step) or (name is None and "mcp.method.name" in span.attributes)
        return bool(step and _is_model(step) and name is None and "tool" not in _foreign_mark(span).lower())

    def _outermost_layer(self, span: Span) -> Span:
        """The span of the same call from the outermost instrumentation, as an MCP client's is to its server's."""
        for above in filter(_is_genai, self._above(span)):
            if _is_tool(span):
                ids = {layer.attributes.get("gen_ai.tool.call.id") for layer in (span, above)}
                is_protocol = "mcp.method.name" in span.attributes or (len(ids) == 1 and None not in ids)
                is_same = _is_tool(above) and _tool_name(above) == _tool_name(span) and is_protocol
            else:
                is_same = _is_model(above)
            if not is_same:
                break
            span = above
        return span

    def _is_in_tool(self, span: Span) -> bool:
        return any(map(_is_tool, self._above(span)))

    def _above(self, span: Span) -> Iterator[Span]:
        return ancestors(span, self._by_id)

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
        agents = [above for above in self._above(span) if _operation(above) == "invoke_agent" and _agent_name(above)]
        is_tested = not agents or _agent_name(agents[0]) == _agent_name(agents[-1])
        return "" if is_tested else str(agents[0].attributes["gen_ai.agent.name"])


def _operation(span: Span) -> str:
    return str(span.attributes.get("gen_ai.operation.name") or span.name.partition(" ")[0])


def _is_tool(span: Span) -> bool:
    # Google's ADK adds a span that sums up parallel calls.
    return _operation(span) == "execute_tool" and "(merged" not in span.name


def _is_model(span: Span) -> bool:
    operation = _operation(span)
    return operation in _MODEL_OPERATIONS or (
        "gen_ai.request.model" in span.attributes
        and "gen_ai.operation.name" not in span.attributes
        and operation not in (*_AGENT_OPERATIONS, "execute_tool")
    )


def _is_genai(span: Span) -> bool:
    described = any(key.startswith("gen_ai.") for key in span.attributes)
    return _is_tool(span) or (described and (_is_model(span) or _is_agent(span)))


def _is_agent(span: Span) -> bool:
    return _operation(span) in _AGENT_OPERATIONS


def _agent_name(span: Span) -> str:
    """A gateway and the framework behind it may each report the same agent, spelt their own way."""
    return str(span.attributes.get("gen_ai.agent.name", "")).replace("-", "_")


def _tool_name(span: Span) -> str:
    return str(span.attributes.get("gen_ai.tool.name") or span.name.removeprefix("execute_tool").strip())


def _foreign_mark(span: Span) -> str:
    """The attribute by which another convention says that this is the span of a tool or a model, or ""."""
    for key, value in span.attributes.items():
        is_kind = (
            key.endswith(("span.kind", "observation.type", "method.name")) and str(value).lower() in _FOREIGN_KINDS
        )
        if is_kind or key in _FOREIGN_NAMES:
            return f"{key} = {value!r}"
    return ""
