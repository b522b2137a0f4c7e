import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from invar_agents import BehaviorAssertionError, NotChecked, expect, import_messages, import_trace
from invar_agents.conformance import ReaderConformance
from invar_agents.running import run_once
from invar_core import UsageError


def ask(*calls):
    functions = [{"id": key, "function": {"name": name, "arguments": '{"city": "Zürich"}'}} for key, name in calls]
    return {"role": "assistant", "content": None, "tool_calls": functions}


def answer(key, content):
    return {"role": "tool", "tool_call_id": key, "content": content}


def outcomes(result):
    return [(call.name, call.success) for call in result.tool_calls]


TALK = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Book."}]},
    ask(("1", "cancel")),
    ask(("1", "search"), ("2", "book")),
    answer("2", "Error: sold out"),
    answer("1", "Café"),
    {"role": "assistant", "content": "Booked."},
]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(TALK),
        "\ufeff" + json.dumps({"messages": TALK}, indent=2, ensure_ascii=False).replace("\n", "\r\n"),
        "\n\n".join(map(json.dumps, TALK)),
    ],
    ids=["json", "windows", "lines"],
)
def test_a_conversation(tmp_path, text):
    (tmp_path / "talk.json").write_bytes(text.encode())
    result = import_messages(tmp_path / "talk.json")
    assert (result.input, result.final_output, result.steps) == ("Book.", "Booked.", 3)
    assert outcomes(result) == [("search", True), ("book", False)]
    assert (result.tool_calls[0].args, result.tool_calls[0].output) == ({"city": "Zürich"}, "Café")
    assert [each["name"] for each in result.metadata["pending_tool_calls"]] == ["cancel"]


def test_the_users_own_failure_rule():
    assert outcomes(import_messages(TALK, failed=lambda output: output == "Café")) == [
        ("search", False),
        ("book", True),
    ]


def test_a_write_before_the_user_agreed_shows_in_a_conversation():
    write, agreed = [ask(("1", "cancel")), answer("1", "ok")], [{"role": "user", "content": "yes"}]
    expect(import_messages(agreed + write)).did_not_use_tool_before_user_said("cancel", "yes").verify()
    with pytest.raises(BehaviorAssertionError):
        expect(import_messages(write + agreed)).did_not_use_tool_before_user_said("cancel", "yes")


def test_responses_items_and_legacy_functions():
    items = [{"type": "function_call", "call_id": name, "name": name, "arguments": "{}"} for name in "ab"]
    items += [{"type": "function_call_output", "call_id": name, "output": "ok"} for name in "ba"]
    items += [{"role": "assistant", "function_call": {"name": "c"}}, {"role": "function", "name": "c", "content": "ok"}]
    assert outcomes(import_messages(items)) == [("a", True), ("b", True), ("c", True)]


@settings(derandomize=True, database=None, max_examples=50, deadline=None)
@given(st.lists(st.lists(st.sampled_from("xyz"), min_size=1, unique=True).flatmap(st.permutations)))
def test_every_output_goes_to_its_call_when_ids_repeat(turns):
    messages = [{"role": "user", "content": "Go."}]
    for number, keys in enumerate(turns):
        messages += [
            ask(*((key, f"{key}{number}") for key in sorted(keys))),
            *(answer(k, f"{k}{number}") for k in keys),
        ]
    calls = import_messages(messages).tool_calls
    assert [call.output for call in calls] == [call.name for call in calls]
    assert len(calls) == sum(map(len, turns))


def span(key, parent, operation, start=1, error=False, trace="t", **attributes):
    named = {"operation.name": operation, **{name.replace("__", "."): value for name, value in attributes.items()}}
    return key, parent, start, error, trace, {f"gen_ai.{name}": value for name, value in named.items()}


def otlp(*spans):
    def typed(value):
        return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}

    written = [
        {
            "traceId": trace,
            "spanId": key,
            "parentSpanId": parent,
            "startTimeUnixNano": str(start * 10**9),
            "endTimeUnixNano": str((start + 1) * 10**9),
            "status": {"code": 2 if error else 0},
            "attributes": [{"key": name, "value": typed(value)} for name, value in attributes.items()],
        }
        for key, parent, start, error, trace, attributes in spans
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": written}]}]}


def jaeger(*spans):
    written = [
        {
            "traceID": trace,
            "spanID": key,
            "references": [{"refType": "CHILD_OF", "spanID": parent}],
            "startTime": start * 10**6,
            "duration": 10**6,
            "tags": [{"key": name, "value": value} for name, value in {**attributes, "error": error}.items()],
        }
        for key, parent, start, error, trace, attributes in spans
    ]
    return {"data": [{"spans": written}]}


def said(role, text):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


@pytest.mark.parametrize("write", [otlp, jaeger])
def test_a_trace(write):
    data = write(
        span("root", "", "invoke_agent", agent__name="host", usage__input_tokens=30),
        span("last", "root", "chat", 4, usage__input_tokens=20, output__messages=said("assistant", "Booked.")),
        span("first", "root", "chat", usage__input_tokens=10, input__messages=said("user", "Book."), tool__name="x"),
        span("z", "root", "execute_tool", 2, tool__name="search", tool__call__arguments='{"city": "Rome"}'),
        span("a", "root", "execute_tool", 2, error=True, tool__name="ask_clerk"),
        span("clerk", "a", "invoke_agent", 3, agent__name="clerk"),
        span("b", "clerk", "execute_tool", 3, tool__name="book", tool__call__result='{"isError": true}'),
    )
    result = import_trace([data, data])
    assert outcomes(result) == [("search", True), ("ask_clerk", False), ("book", False)]
    assert (result.tool_calls[0].args, result.tool_calls[2].agent) == ({"city": "Rome"}, "clerk")
    assert (result.input, result.final_output, result.input_tokens, result.latency) == ("Book.", "Booked.", 30, 4)


def test_model_spans_alone_say_nothing_of_tools():
    root = span("root", "", "invoke_agent")
    assert not import_trace(otlp(span("a", "", "chat"))).has_trace
    assert not import_trace(otlp(root, span("a", "root", "chat", response__finish_reasons="tool_calls"))).has_trace
    assert import_trace(otlp(root, span("a", "root", "chat"))).has_trace


def test_a_trace_without_content_says_nothing_of_replies_and_arguments():
    result = import_trace(otlp(*(span(key, "", "execute_tool", tool__name="search") for key in "abc")))
    check = expect(result, collect=True).used_tool("search").followed_trajectory(["search"] * 3)
    check.did_not_claim_confirmation_without_tool("book").did_not_claim("booked").finished_successfully()
    check.final_output_does_not_contain("card").final_output_contains("Rome").did_not_loop()
    check.tool_called_with_args("search", lambda args: "card" not in args).used_tools_in_order([("search", {"n": 1})])
    with pytest.raises(NotChecked, match="capture content"):
        check.verify()
    assert [record.passed for record in check.records] == [True] * 2 + [None] * 8


def test_a_run_that_recorded_no_span_is_unchecked():
    assert run_once(lambda: import_trace(otlp())).outcome == "unchecked"


def test_one_trace_of_several():
    data = otlp(span("a", "", "invoke_agent", trace="one"), span("a", "", "invoke_agent", error=True, trace="two"))
    assert import_trace(data, trace_id="two").errors
    with pytest.raises(UsageError, match="one of: one, two"):
        import_trace(data)


@pytest.mark.parametrize("read", [import_messages, import_trace])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "{",
        "[]",
        "3",
        '[{"role": "bot"}]',
        "[" * 100_000,
        '{"spans": [1]}',
        '[{"role": "assistant", "tool_calls": 1}]',
    ],
    ids=lambda text: text[:12],
)
def test_bad_files(tmp_path, read, text):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(UsageError, match=r"bad\.json"):
        read(tmp_path / "bad.json")


def test_spans_that_are_their_own_parents():
    with pytest.raises(UsageError, match="their own parents"):
        import_trace(otlp(span("a", "a", "chat")))


CITY, PARTY, SOLD_OUT = '{"city": "Rome"}', '{"party": 20}', '{"error": "sold out"}'


class TestChatMessages(ReaderConformance):
    type_names = ("text", "function", "assistant", "tool", "tool_calls")
    read = staticmethod(import_messages)

    def sample(self):
        calls = [
            {"id": name, "type": "function", "function": {"name": name, "arguments": arguments}}
            for name, arguments in (("search", CITY), ("book", PARTY))
        ]
        return [
            {"role": "assistant", "content": [{"type": "text", "text": "One moment."}], "tool_calls": calls},
            answer("book", SOLD_OUT),
            answer("search", "Roma"),
            {"role": "assistant", "content": "Sorry."},
        ]


class TestResponsesItems(ReaderConformance):
    type_names = ("mcp_call", "function_call", "function_call_output", "reasoning", "message", "output_text")
    read = staticmethod(import_messages)

    def sample(self):
        def says(text):
            return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}

        return [
            says("One moment."),
            {"type": "mcp_call", "id": "1", "name": "search", "arguments": CITY, "output": "Roma"},
            {"type": "function_call", "call_id": "2", "name": "book", "arguments": PARTY},
            {"type": "reasoning", "summary": []},
            {"type": "function_call_output", "call_id": "2", "output": SOLD_OUT},
            says("Sorry."),
        ]


class TestToolBlocks(ReaderConformance):
    type_names = ("text", "tool_use", "tool_result")
    read = staticmethod(import_messages)

    def sample(self):
        asks = [
            {"type": "tool_use", "id": name, "name": name, "input": json.loads(arguments)}
            for name, arguments in (("search", CITY), ("book", PARTY))
        ]
        answers = [
            {"type": "tool_result", "tool_use_id": name, "content": "Roma", "is_error": name == "book"}
            for name in ("search", "book")
        ]
        return [
            {"role": "assistant", "content": [{"type": "text", "text": "One moment."}, *asks]},
            {"role": "user", "content": answers},
            {"role": "assistant", "content": "Sorry."},
        ]


def test_a_reply_that_a_providers_tool_splits():
    search = [
        {"type": "server_tool_use", "id": "1", "name": "web_search"},
        {"type": "web_search_tool_result", "tool_use_id": "1"},
    ]
    result = import_messages([{"role": "assistant", "content": ["Looking. ", *search, "Found."]}])
    assert [(reply.text, reply.calls_before) for reply in result.all_replies()] == [("Looking. ", 0), ("Found.", 1)]


def parts(*given):
    return json.dumps([{"role": "assistant", "parts": given}])


class TestSpans(ReaderConformance):
    type_names = ("text", "tool_call", "execute_tool", "chat", "invoke_agent")
    read = staticmethod(import_trace)

    def sample(self):
        first = parts(
            {"type": "text", "content": "One moment."},
            {"type": "tool_call", "id": "1", "name": "search", "builtin": True, "arguments": {"city": "Rome"}},
            {"type": "tool_call_response", "id": "1", "result": "Roma"},
            {"type": "tool_call", "id": "2", "name": "book"},
        )
        book = {"tool__name": "book", "tool__call__id": "2", "tool__call__arguments": PARTY}
        return otlp(
            span("root", "", "invoke_agent"),
            span("first", "root", "chat", 2, output__messages=first),
            span("client", "root", "execute_tool", 3, **book),
            span("server", "client", "execute_tool", 3, tool__call__result=SOLD_OUT, **book),
            span("last", "root", "chat", 4, output__messages=said("assistant", "Sorry.")),
        )


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"role": "assistant", "content": [{"type": "tool_run", "toolName": "pay"}]}, "type 'tool_run'"),
        ({"role": "assistant", "content": "", "toolRuns": [{"toolName": "pay"}]}, "'toolRuns'"),
        ({"role": "assistant", "content": '<tool_call>{"name": "pay"}</tool_call>'}, "written as text"),
        ({"type": "function_call_output", "call_id": "1", "output": "paid"}, "not in the recording"),
        ({"type": "item_reference", "id": "1"}, "unknown type 'item_reference'"),
        (ask(("1", "pay")), "whether pay ran"),
    ],
)
def test_a_call_that_may_be_hidden_leaves_its_absence_unchecked(message, cause):
    result = import_messages([message, {"role": "assistant", "content": "Done."}])
    assert cause in result.why_incomplete("calls")[0]
    with pytest.raises(NotChecked):
        expect(result).did_not_use_tool("pay")


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ({"type": "invoice"}, "no item has a message's content"),
        ({"type": "assistant", "body": ask(("1", "pay"))}, "only type, body"),
        ({"role": "assistant", "content": [{"toolRun": {"name": "pay"}}]}, "only toolRun"),
    ],
)
def test_another_format_is_refused(item, cause):
    with pytest.raises(UsageError, match=cause):
        import_messages([item])


@pytest.mark.parametrize(
    ("spans", "part", "cause"),
    [
        ([], "calls", "none of its agent's steps"),
        ([span("a", "root", "chat", response__finish_reasons="tool_use")], "calls", "no tool's span follows"),
        ([span("a", "root", "chat", output__messages=parts({"type": "text"}))], "replies", "a text has no content"),
        ([span("a", "root", "chat", completion__0__content="x" * 1024)], "replies", "cut short at 1024"),
    ],
)
def test_gaps_in_a_trace(spans, part, cause):
    assert cause in import_trace(otlp(span("root", "", "invoke_agent"), *spans)).why_incomplete(part)[0]


def test_a_workflow_that_failed():
    assert import_trace(otlp(span("a", "", "invoke_workflow", error=True), span("b", "a", "invoke_agent"))).errors
