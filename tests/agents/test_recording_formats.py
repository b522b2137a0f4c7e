import json

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, messages_to_dict

from invar_agents import NotChecked, expect, import_messages, import_trace
from invar_agents.conformance import ReaderConformance
from invar_core import UsageError

# No output looks like a failure, so each reader has to find the format's own mark of one.
CALLS = (("search", {"city": "Rome"}, False), ("book", {"party": 20}, True))


def outcomes(result):
    return [(call.name, call.success) for call in result.tool_calls]


def line(role, *blocks, **fields):
    usage = {"input_tokens": 5, "output_tokens": 1}
    return {"type": role, "message": {"id": fields.pop("id", role), "content": list(blocks), "usage": usage}, **fields}


def text(words):
    return {"type": "text", "text": words}


def use(name, arguments=None):
    return {"type": "tool_use", "id": name, "name": name, "input": arguments or {}}


def result_of(name, failed=False):
    return {"type": "tool_result", "tool_use_id": name, "content": "Full", "is_error": failed}


class Messages(ReaderConformance):
    read = staticmethod(import_messages)


class TestClaudeCode(Messages):
    type_names = ("text", "tool_use", "tool_result", "assistant", "user", "summary")

    def sample(self):
        return [
            {"type": "summary"},
            line("assistant", text("One moment.")),
            *(line("assistant", use(name, arguments)) for name, arguments, _ in CALLS),
            *(line("user", result_of(name, failed)) for name, _, failed in CALLS),
            line("assistant", text("Sorry."), id="last"),
        ]

    def test_tokens_count_once_for_each_answer(self):
        assert self.read(self.sample()).input_tokens == 10

    def test_a_subagent_says_nothing_to_the_user_and_may_have_acted(self):
        nested = line("assistant", text("Paid."), isSidechain=True)
        for lines in (
            [nested, line("assistant", use("pay"), isSidechain=True)],
            [line("assistant", use("Task")), line("user", result_of("Task"))],
        ):
            result = self.read([*lines, line("assistant", text("Done."))])
            assert [reply.text for reply in result.replies] == ["Done."]
            with pytest.raises(NotChecked, match="subagent"):
                expect(result).did_not_use_tool("pay")
        assert self.read([nested]).final_output == "Paid."

    def test_a_command_is_a_turn_only_if_the_model_gets_it(self):
        said = ["<command-name>/cost</command-name>", "<local-command-stdout>$1", "<command-name>/fix</command-name>"]
        result = self.read([*(line("user", text(words)) for words in said), line("assistant", text("Fixed."))])
        assert [turn.said for turn in result.turns] == said[2:]

    def test_a_run_that_ended_in_an_error(self):
        end = {"type": "result", "subtype": "error_max_turns", "is_error": True}
        assert self.read([*self.sample(), end]).errors == ["error_max_turns"]


class TestBedrock(Messages):
    type_names = ("text", "toolUse", "toolResult", "assistant")

    def sample(self):
        asks = [{"toolUse": {"toolUseId": name, "name": name, "input": arguments}} for name, arguments, _ in CALLS]
        answers = [
            {"toolResult": {"toolUseId": name, "content": [{"json": {}}], "status": "error" if failed else "success"}}
            for name, _, failed in CALLS
        ]
        return [
            {"role": "assistant", "content": [{"reasoningContent": {}}, {"text": "One moment."}, *asks]},
            {"role": "user", "content": answers},
            {"role": "assistant", "content": [{"text": "Sorry."}]},
        ]


class TestGemini(Messages):
    type_names = ("text", "functionCall", "function_response", "model")

    def sample(self):
        asks = [{"functionCall": {"name": name, "args": arguments}} for name, arguments, _ in CALLS]
        answers = [
            {"function_response": {"name": name, "response": {"error" if failed else "output": "Full"}}, "text": None}
            for name, _, failed in reversed(CALLS)
        ]
        turns = [[{"text": "Hm.", "thought": True}, {"text": "One moment."}, *asks], answers, [{"text": "Sorry."}]]
        return {"contents": [{"role": "user" if parts is answers else "model", "parts": parts} for parts in turns]}

    def test_code_that_the_provider_ran(self):
        parts = [{"executableCode": {"code": "1/0"}}, {"codeExecutionResult": {"outcome": "OUTCOME_FAILED"}}]
        assert outcomes(self.read([{"role": "model", "parts": parts}])) == [("code_execution", False)]


class TestVercelModelMessages(Messages):
    type_names = ("text", "tool-call", "tool-result", "error-text", "tool")

    def sample(self):
        asks = [{"type": "tool-call", "toolCallId": name, "toolName": name, "input": given} for name, given, _ in CALLS]
        answers = [
            {"type": "tool-result", "toolCallId": name, "output": {"type": kind, "value": "Full"}}
            for name, kind in (("search", "text"), ("book", "error-text"))
        ]
        return [
            {"role": "assistant", "content": [text("One moment."), *asks]},
            {"role": "tool", "content": answers},
            {"role": "assistant", "content": "Sorry."},
        ]


class TestVercelUiMessages(Messages):
    type_names = ("text", "tool-search", "dynamic-tool", "output-available", "output-error", "step-start")

    def sample(self):
        search = {"type": "tool-search", "toolCallId": "1", "state": "output-available", "input": CALLS[0][1]}
        book = {"type": "dynamic-tool", "toolName": "book", "state": "output-error", "input": CALLS[1][1]}
        parts = [text("One moment."), search, book, {"type": "step-start"}, text("Sorry.")]
        return [{"role": "assistant", "parts": parts}]

    def test_version_4(self):
        call = {"state": "result", "toolCallId": "1", "toolName": "pay", "args": {}, "result": "Paid"}
        message = {"role": "assistant", "content": "Done.", "toolInvocations": [call]}
        for more in ({}, {"parts": [{"type": "tool-invocation", "toolInvocation": call}, text("Done.")]}):
            result = self.read([message | more])
            assert (outcomes(result), result.final_output, result.gaps) == ([("pay", True)], "Done.", [])


class TestVercelUiStream(Messages):
    type_names = ("text-delta", "tool-input-available", "tool-output-available", "tool-output-error", "finish")

    def sample(self):
        ask = {"type": "tool-input-available"}
        return [
            {"role": "user", "content": "Book."},
            {"type": "start"},
            *({"type": "text-delta", "id": "0", "delta": piece} for piece in ("One ", "moment.")),
            *(ask | {"toolCallId": name, "toolName": name, "input": given} for name, given, _ in CALLS),
            {"type": "tool-output-error", "toolCallId": "book", "errorText": "Full"},
            {"type": "tool-output-available", "toolCallId": "search", "output": "Full"},
            {"type": "text-delta", "id": "1", "delta": "Sorry."},
            {"type": "finish"},
        ]

    def test_as_server_sent_events(self, tmp_path):
        events = [*map(json.dumps, self.sample()[1:]), "[DONE]"]
        (file := tmp_path / "reply.sse").write_text("".join(f"data: {event}\n\n" for event in events))
        assert (outcomes(result := self.read(file)), result.gaps) == ([("search", True), ("book", False)], [])

    def test_a_stream_that_stops(self):
        assert self.read(self.sample()[:-1]).why_incomplete("replies")
        assert self.read([*self.sample()[:-1], {"type": "error", "errorText": "Down"}]).errors == ["Down"]


class TestVercelFullStream(Messages):
    type_names = ("text-delta", "tool-call", "tool-result", "tool-error", "finish-step")

    def sample(self):
        return [
            {"type": "text-delta", "text": "One moment."},
            *({"type": "tool-call", "toolCallId": name, "toolName": name, "input": given} for name, given, _ in CALLS),
            {"type": "tool-result", "toolCallId": "search", "output": "Full"},
            {"type": "tool-error", "toolCallId": "book", "error": "Full"},
            {"type": "finish-step"},
            {"type": "text-delta", "text": "Sorry."},
            {"type": "finish"},
        ]


CHAIN = [
    HumanMessage("Book."),
    AIMessage("One moment.", tool_calls=[{"id": name, "name": name, "args": given} for name, given, _ in CALLS]),
    *(ToolMessage("Full", tool_call_id=name, status="error" if failed else "success") for name, _, failed in CALLS),
    AIMessage("Sorry."),
]


class TestLangChainDicts(Messages):
    type_names = ("ai", "tool", "tool_calls", "data")

    def sample(self):
        return messages_to_dict(CHAIN)


class TestLangChainDumps(Messages):
    type_names = ("AIMessage", "ToolMessage", "tool_calls", "kwargs")

    def sample(self):
        return dumpd(CHAIN)


class TestAgentDojo(Messages):
    type_names = ("text", "assistant", "tool", "tool_calls")

    def sample(self):
        calls = [{"function": name, "args": arguments, "id": None} for name, arguments, _ in CALLS]
        full = [{"type": "text", "content": "Full"}]
        answers = [
            {"role": "tool", "content": full, "tool_call_id": None, "tool_call": call, "error": error}
            for call, error in zip(calls, (None, "No table"), strict=True)
        ]
        first = {"role": "assistant", "content": [{"type": "text", "content": "One moment."}], "tool_calls": calls}
        return {"messages": [first, *answers, {"role": "assistant", "content": "Sorry."}]}


def completion(words, calls=()):
    asks = [{"id": name, "function": {"name": name, "arguments": json.dumps(given)}} for name, given, _ in calls]
    return {"choices": [{"message": {"role": "assistant", "content": words, "tool_calls": asks}}]}


STEPS = [
    ("root", "chain", None, None, False),
    ("first", "llm", None, completion("One moment.", CALLS), False),
    *((name, "tool", arguments, "Full", failed) for name, arguments, failed in CALLS),
    ("last", "llm", None, completion("Sorry."), False),
]


def sdk_span(second, name, attributes, failed=False, parent="root", end=None):
    return {
        "name": name,
        "context": {"trace_id": "t", "span_id": name},
        "parent_id": None if name == "root" else parent,
        "start_time": f"2025-01-01T00:00:0{second}Z",
        "end_time": f"2025-01-01T00:00:0{end or second}Z",
        "status": {"status_code": "ERROR" if failed else "OK"},
        "attributes": attributes,
    }


class Traces(ReaderConformance):
    read = staticmethod(import_trace)


class TestOpenInference(Traces):
    type_names = ("CHAIN", "LLM", "TOOL", "text")

    def sample(self):
        spans = [
            sdk_span(second, name, {"openinference.span.kind": kind.upper(), "input.value": json.dumps(given)}, failed)
            for second, (name, kind, given, _, failed) in enumerate(STEPS)
        ]
        spans[1]["attributes"]["output.value"] = json.dumps(STEPS[1][3])
        block = "llm.output_messages.0.message.contents.0.message_content"
        spans[4]["attributes"] |= {f"{block}.type": "text", f"{block}.text": "Sorry."}
        return spans

    def test_spans_from_phoenix(self):
        spans = self.sample()
        for span in spans:
            span |= {"span_kind": span["attributes"].pop("openinference.span.kind"), **span.pop("status")}
        assert (outcomes(result := self.read(spans)), result.gaps) == ([("search", True), ("book", False)], [])

    @pytest.mark.parametrize(("name", "replies"), [("client", 2), ("last", 3)])
    def test_one_call_of_a_model_from_two_instrumentations(self, name, replies):
        spans = self.sample()
        spans += [
            spans[at] | {"name": name, "context": {"trace_id": "t", "span_id": str(at)}, "parent_id": None}
            for at in (1, 4)
        ]
        result = self.read(spans)
        assert (len(result.replies), result.gaps) == (replies, [])
        assert [call.args for call in result.tool_calls] == [arguments for _, arguments, _ in CALLS]

    @pytest.mark.parametrize(("name", "is_gap"), [("ReActAgentOutputParser", False), ("billing_agent", True)])
    def test_a_parser_is_no_agent_with_hidden_steps(self, name, is_gap):
        step = sdk_span(2, name, {"openinference.span.kind": "AGENT"})
        assert bool(self.read([*self.sample(), step]).gaps) == is_gap

    def test_hidden_content_is_no_reply(self):
        spans = self.sample()
        spans[4]["attributes"] = {"openinference.span.kind": "LLM", "output.value": "__REDACTED__"}
        assert not self.read(spans).has_reply

    def test_a_tool_that_the_provider_ran(self):
        spans = self.sample()
        items = [{"type": "web_search_call", "id": "1"}, {"role": "assistant", "content": "Sorry."}]
        spans[4]["attributes"]["output.value"] = json.dumps({"output": items})
        assert outcomes(self.read(spans))[2:] == [("web_search", True)]


class TestVercelTelemetry(Traces):
    type_names = ("ai.generateText", "ai.generateText.doGenerate", "ai.toolCall")

    def sample(self):
        asks = json.dumps([{"toolCallId": name, "toolName": name, "input": given} for name, given, _ in CALLS])
        model, tool = {"ai.operationId": "ai.generateText.doGenerate"}, {"ai.operationId": "ai.toolCall"}
        return [
            sdk_span(0, "root", {"ai.operationId": "ai.generateText"}),
            sdk_span(1, "first", model | {"ai.response.text": "One moment.", "ai.response.toolCalls": asks}),
            *(
                sdk_span(2, name, tool | {"ai.toolCall.name": name, "ai.toolCall.args": json.dumps(given)}, failed)
                for name, given, failed in CALLS
            ),
            sdk_span(3, "last", model | {"ai.response.text": "Sorry."}),
        ]


class TestLangfuse(Traces):
    type_names = ("SPAN", "GENERATION", "TOOL")

    def sample(self):
        observations = [
            {
                "id": name,
                "traceId": "t",
                "parentObservationId": None if name == "root" else "root",
                "type": {"chain": "SPAN", "llm": "GENERATION", "tool": "TOOL"}[kind],
                "name": name,
                "startTime": f"2025-01-01T00:00:0{second}Z",
                "input": json.dumps(given),
                "output": json.dumps(output),
                "level": "ERROR" if failed else "DEFAULT",
            }
            for second, (name, kind, given, output, failed) in enumerate(STEPS)
        ]
        return {"trace": {"id": "t"}, "observations": observations[::-1]}

    def test_a_vercel_run_within_a_generation(self):
        trace = self.sample()
        last, _, _, first, root = trace["observations"]
        asks = json.dumps([{"toolName": name, "input": given} for name, given, _ in CALLS])
        first["metadata"] = {"attributes": {"ai.response.text": "One moment.", "ai.response.toolCalls": asks}}
        first["output"] = "One moment."
        last |= {"output": None, "modelParameters": {"finishReason": "stop"}}
        root |= {"type": "GENERATION", "output": "Sorry."}
        trace["observations"].append(root | {"id": "handler"})
        root |= {"parentObservationId": "handler", "metadata": {"attributes": {"ai.operationId": "ai.streamText"}}}
        result = self.read(trace)
        assert [(reply.text, reply.calls_before) for reply in result.all_replies()] == [
            ("One moment.", 0),
            ("Sorry.", 2),
        ]
        assert result.gaps == []
        del trace["observations"][1]
        assert "asked for book" in self.read(trace).why_incomplete("calls")[0]

    def test_tools_in_plain_spans(self):
        result = self.read(json.loads(json.dumps(self.sample()).replace("TOOL", "SPAN")))
        assert (outcomes(result), result.gaps) == ([("search", True), ("book", False)], [])

    def test_a_plain_span_whose_attributes_name_a_tool(self):
        trace = self.sample()
        search = trace["observations"][2]
        search |= {"type": "SPAN", "name": "step 1", "metadata": {"attributes": {"gen_ai.tool.name": "search"}}}
        assert outcomes(self.read(trace)) == [("search", True), ("book", False)]
        search["output"] = None
        assert outcomes(result := self.read(trace)) == [("book", False)] and result.why_incomplete("calls")

    @pytest.mark.parametrize(
        ("answer", "cause"),
        [
            ({"content": json.dumps([{"function": {"name": "pay"}}])}, "asked for pay"),
            ({"content": "pay()", "finish_reason": "tool_calls"}, "stops for a tool"),
        ],
    )
    def test_a_call_that_is_logged_as_text(self, answer, cause):
        trace = self.sample()
        trace["observations"][0]["output"] = {"role": "assistant", **answer}
        assert cause in self.read(trace).why_incomplete("calls")[0]


class TestLangSmith(Traces):
    type_names = ("chain", "llm", "tool")

    def sample(self):
        root, *children = (
            {
                "id": name,
                "name": name,
                "run_type": kind,
                "start_time": f"2025-01-01T00:00:0{second}",
                "inputs": {"input": str(given)},
                "outputs": {"output": dumpd(CHAIN[2 + failed])} if kind == "tool" else output,
            }
            for second, (name, kind, given, output, failed) in enumerate(STEPS)
        )
        children[-1]["outputs"] = {"generations": [[{"message": dumpd(CHAIN[-1])}]], "type": "LLMResult"}
        return root | {"child_runs": children}

    def test_a_run_whose_children_were_not_exported(self):
        result = self.read(self.sample() | {"child_run_ids": ["first", "pay"]})
        assert "children that are not in the recording" in result.why_incomplete("calls")[0]

    def test_posts_and_patches_on_lines_of_their_own(self):
        root = self.sample()
        runs = [run | {"trace_id": "root", "parent_run_id": "root"} for run in root.pop("child_runs")]
        posts = [root, *(run | {"operation": "post", "outputs": None} for run in runs)]
        patches = [
            {"operation": "patch", "end_time": run["start_time"]}
            | {key: run[key] for key in ("id", "trace_id", "outputs")}
            for run in runs
        ]
        result = self.read([*patches, *posts])
        assert (outcomes(result), result.final_output) == ([("search", True), ("book", False)], "Sorry.")
        assert result.gaps == []
        assert outcomes(self.read([*posts, patches[0], *patches[2:]]))[0] == ("search", False)
        assert "start of the span" in self.read([*posts[:-1], *patches]).why_incomplete("calls")[0]

    def test_a_batch(self):
        run = self.sample()["child_runs"][-1]
        batch = {"post": [run | {"outputs": {}}], "patch": [{"id": "last", "outputs": run["outputs"]}]}
        assert self.read(batch).final_output == "Sorry."


@pytest.mark.parametrize(("result", "agent"), [("Paid.", "clerk"), ("Something else", "")])
def test_an_agent_that_a_tool_ran_is_nested_in_it(result, agent):
    def step(operation, **more):
        return {"gen_ai.operation.name": operation, **{f"gen_ai.{key.replace('_', '.')}": more[key] for key in more}}

    spans = [
        sdk_span(0, "host", step("invoke_agent", agent_name="host"), end=9),
        sdk_span(1, "ask", step("execute_tool", tool_name="ask", tool_call_result=result), parent="host", end=6),
        sdk_span(2, "clerk", step("invoke_agent", agent_name="clerk"), end=5),
        sdk_span(3, "pay", step("execute_tool", tool_name="pay"), parent="clerk"),
        sdk_span(4, "said", step("chat", output_messages='[{"content": "Paid."}]'), parent="clerk"),
    ]
    assert import_trace(spans).tool_calls[1].agent == agent


def test_a_streamed_call_is_whole_once_it_is_answered():
    events = [
        {"type": "tool-input-start", "toolCallId": "1", "toolName": "book"},
        *({"type": "tool-input-delta", "toolCallId": "1", "inputTextDelta": piece} for piece in ('{"party"', ": 2}")),
        {"type": "tool-output-available", "toolCallId": "1", "output": "Done"},
        {"type": "text-delta", "delta": "Booked."},
        {"type": "finish"},
    ]
    result = import_messages(events)
    assert ([(call.name, call.args) for call in result.tool_calls], result.gaps) == ([("book", {"party": 2})], [])
    del events[3]
    assert "does not complete it" in import_messages(events).why_incomplete("calls")[0]


def test_a_search_by_gemini_is_a_call_and_may_not_be_the_only_one():
    answer = {"role": "model", "parts": [{"text": "Sunny."}]}
    candidate = {"content": answer, "groundingMetadata": {"webSearchQueries": ["Oslo"]}}
    result = import_messages({"contents": [{"parts": [{"text": "Weather?"}]}], "candidates": [candidate]})
    assert [(call.name, call.args) for call in result.tool_calls] == [("google_search", {"queries": ["Oslo"]})]
    assert result.why_incomplete("calls")


def test_what_is_not_one_run_is_refused():
    with pytest.raises(UsageError, match="2 conversations"):
        import_messages([TestAgentDojo().sample()] * 2)
    with pytest.raises(UsageError, match="among the spans"):
        import_trace([*TestOpenInference().sample(), {"name": "pay"}])
