"""Finding the runs in logs."""

import gzip
import json
import random
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from invar_agents import expect, import_messages, import_trace
from invar_agents.importers import json_values
from invar_agents.importers.json_values import values_in
from invar_agents.importers.logs import recordings_in
from invar_core import UsageError


def chat(tool="pay"):
    return [
        {"role": "user", "content": "Pay the café."},
        {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": tool, "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "1", "content": "ok"},
        {"role": "assistant", "content": "Done."},
    ]


def span(trace, second, name, parent=None, **attributes):
    return {
        "name": name,
        "context": {"trace_id": trace, "span_id": f"{trace}{second}"},
        "parent_id": parent and f"{trace}{parent}",
        "start_time": f"2025-01-01T00:00:{second:02}Z",
        "attributes": {f"gen_ai.{key.replace('_', '.')}": value for key, value in attributes.items()},
    }


def lines(values):
    return "".join(f"{json.dumps(value)}\n" for value in values)


def found_in(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    context = SimpleNamespace(relative=lambda path: path.relative_to(root).as_posix(), confined=False)
    return {run.name: run for run in recordings_in(root, context)}


def tools(run):
    return [call.name for call in run.read()[0].tool_calls]


def test_every_layout_of_runs(tmp_path):
    a, b = chat("a"), chat("b")
    runs = found_in(
        tmp_path,
        {
            "one.json": json.dumps(a, indent=1),
            "holder.JSON": json.dumps({"messages": a}),
            "list.json": json.dumps([{"traj": a}, {"traj": b}], indent=1),
            "lists.json": lines([a, b]),
            "wrapped.json": json.dumps({"runs": [{"messages": a}, {"messages": b}]}),
            "runs.jsonl": "\ufeff" + lines([{"messages": a}, b]).replace("\n", "\r\n\r\n"),
            "deep/log.ndjson.gz": gzip.compress(lines(a).encode()),
            "mixed.jsonl": lines(
                message | {"thread_id": thread}
                for pair in zip(a, b, strict=True)
                for message, thread in zip(pair, "xy", strict=True)
            ),
            "result.json": json.dumps({"final_output": "Done.", "tool_calls": ["a"]}),
            ".hidden/skipped.json": "?",
        },
    )
    with_a = "one.json holder.JSON list.json#1 lists.json:1 wrapped.json#1 runs.jsonl:1 deep/log.ndjson.gz"
    with_b = "list.json#2 lists.json:2 wrapped.json#2 runs.jsonl:3 mixed.jsonl#y"
    expected = dict.fromkeys([*with_a.split(), "mixed.jsonl#x", "result.json"], ("a",))
    assert {name: tuple(tools(run)) for name, run in runs.items()} == expected | dict.fromkeys(with_b.split(), ("b",))


def test_spans_are_gathered_by_trace_across_lines_and_files(tmp_path):
    first = [span("t", 1, "execute_tool a"), span("u", 1, "execute_tool b"), span("web", 1, "GET /")]
    files = {"1.jsonl": lines(first), "2.jsonl": lines([span("t", 2, "execute_tool c")]), "3.json": lines(first[1:2])}
    runs = found_in(tmp_path, files | {"4.json": lines([span("other", 1, "GET /")])})
    assert [tools(runs[name]) for name in ("1.jsonl#t", "1.jsonl#u", "3.json#u")] == [["a", "c"], ["b"], ["b"]]
    assert runs["1.jsonl#web"].kind == "other"
    with pytest.raises(UsageError, match="no GenAI spans"):
        runs["4.json#other"].read()


def test_what_cannot_be_read_is_named_and_taints_the_run_that_it_may_belong_to(tmp_path):
    runs = found_in(
        tmp_path,
        {
            "runs.jsonl": b'{"messages": [\n["caf\xe9"]\n' + lines([chat()]).encode(),
            "log.jsonl": lines(chat()) + '{"role": "assistant", "tool_c',
            "cut.json": json.dumps([chat(), chat()], indent=1)[:-40],
            "empty.json": "",
            "wide.json": json.dumps(chat()).encode("utf-16"),
            "broken.json.gz": gzip.compress(b"[1]")[:-9],
            "notes.txt": "",
        },
    )
    unreadable = {
        name.rstrip("0123456789") if "cut" in name else name for name in runs if runs[name].kind == "unreadable"
    }
    assert unreadable == {
        *["runs.jsonl:1", "runs.jsonl:2", "log.jsonl:5", "cut.json:", "empty.json", "wide.json", "broken.json.gz"]
    }
    assert "UTF-8" in runs["runs.jsonl:2"].text and "UTF-8" in runs["wide.json"].text
    assert not runs["runs.jsonl:3"].read()[0].gaps and tools(runs["cut.json#1"]) == ["pay"]
    assert runs["log.jsonl"].read()[0].why_incomplete("calls") == ["line 5 of the log was not read"]


def test_a_list_gives_the_same_items_wherever_the_chunks_end(tmp_path, monkeypatch):
    chance, file = random.Random(1), tmp_path / "list.json"
    pool = [12345, -1.5e10, True, None, 'é"\n]', [], {"a": [1, {"b": "}, "}]}, "\U0001f600"]
    for _ in range(200):
        monkeypatch.setattr(json_values, "_CHUNK", chance.randint(1, 12))
        items = chance.choices(pool, k=chance.randint(0, 6))
        file.write_text(json.dumps(items, indent=chance.choice([None, 1])))
        assert [(value.data, value.problem) for value in values_in(file, split_list=True)] == [(x, "") for x in items]


def test_a_line_past_the_limit_costs_only_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(json_values, "MAX_CHARACTERS", 10)
    (file := tmp_path / "log.jsonl").write_text(lines([1, "x" * 30, 3]))
    assert [(value.line, value.data, "limit" in value.problem) for value in values_in(file)] == [
        (1, 1, False),
        (2, None, True),
        (3, 3, False),
    ]


def claude(role, content, **fields):
    return {"type": role, "message": {"role": role, "content": content}, **fields}


def call(name, arguments=None, *, outcome=None, **fields):
    return [
        claude("assistant", [{"type": "tool_use", "id": name, "name": name, "input": arguments or {}}], **fields),
        claude(
            "user", [{"type": "tool_result", "tool_use_id": name, "content": "ok"}], toolUseResult=outcome, **fields
        ),
    ]


def session(nested, **outcome):
    asked, answered = call("Task", {"prompt": "Pay.", "subagent_type": "clerk"}, outcome=outcome)
    return [claude("user", "Go."), asked, *nested, answered, *call("Read"), claude("assistant", "Done.")]


def subagent(**fields):
    return [claude("user", "Pay.", **fields), *call("Bash", **fields), claude("assistant", "Paid.", **fields)]


def assert_delegated(result):
    assert [(call.name, call.agent) for call in result.tool_calls] == [("Task", ""), ("Bash", "clerk"), ("Read", "")]
    assert ([turn.said for turn in result.turns], [reply.text for reply in result.replies]) == (["Go."], ["Done."])
    assert result.gaps == []


def test_a_subagent_in_a_stream_and_in_an_older_transcript():
    assert_delegated(import_messages(session(subagent(parent_tool_use_id="Task"))))
    chained = [line | {"uuid": n + 1, "parentUuid": n or None} for n, line in enumerate(subagent(isSidechain=True))]
    assert_delegated(import_messages(session(chained, totalToolUseCount=1)))
    assert import_messages(session(chained, totalToolUseCount=2)).why_incomplete("calls")
    assert import_messages(session(chained, status="async_launched")).why_incomplete("calls")
    assert not import_messages(session([], totalToolUseCount=0)).gaps


@pytest.mark.parametrize("folder", ["session/subagents", "."])
def test_a_subagents_own_file_belongs_to_its_session(tmp_path, folder):
    files = {
        "session.jsonl": lines(line | {"sessionId": "s"} for line in session([], agentId="a1", totalToolUseCount=1)),
        f"{folder}/agent-a1.jsonl": lines(subagent(isSidechain=True, agentId="a1")),
        "session/subagents/agent-a1.meta.json": '{"agentType": "clerk"}',
    }
    ((name, run),) = found_in(tmp_path, files).items()
    assert_delegated(run.read()[0])
    assert_delegated(import_messages(tmp_path / name))


def test_cached_tokens_count():
    answer = claude("assistant", "Done.")
    answer["message"]["usage"] = {"input_tokens": 3, "cache_read_input_tokens": 900, "output_tokens": 1}
    assert import_messages([answer]).input_tokens == 903


def test_what_claude_code_writes_in_the_users_name_is_no_turn():
    said = ["Go.", "<local-command-stdout>yes</local-command-stdout>", "[Request interrupted by user]"]
    assert [turn.said for turn in import_messages([claude("user", text) for text in said]).turns] == ["Go."]


@pytest.mark.parametrize(
    "response",
    [
        {"choices": [{"message": {"role": "assistant", "content": "Done."}}]},
        {"response": {"role": "assistant", "type": "message", "content": [{"type": "text", "text": "Done."}]}},
        {"response": {"candidates": [{"content": {"role": "model", "parts": [{"text": "Done."}]}}]}},
        {"response": {"output": {"message": {"role": "assistant", "content": [{"text": "Done."}]}}}},
        {"output": [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}]},
        {"response": "Done."},
    ],
)
def test_a_response_beside_its_request(response):
    for request in ({"messages": chat()[:-1]}, {"request": {"messages": chat()[:-1]}}):
        result = import_messages(request | response)
        assert ([reply.text for reply in result.replies], len(result.tool_calls), result.gaps) == (["Done."], 1, [])


def test_a_response_of_no_known_form_is_a_gap():
    choice = {"message": {"role": "assistant", "content": "Hi."}}
    for response in ({"response": {"said": "Paid."}}, {"choices": [choice, choice]}):
        assert import_messages({"messages": chat(), **response}).why_incomplete("replies")


def model(second, told, answer, parent=1):
    messages = [{"role": ("user", "assistant")[number % 2], "content": text} for number, text in enumerate(told)]
    return span("t", second, "chat", parent, input_messages=messages, output_messages=[{"content": answer}])


def test_a_traces_turns():
    asked = [span("t", 1, "invoke_agent", agent_name="a"), model(2, ["Refund."], "Sure?")]
    agreed = [span("t", 3, "invoke_agent", agent_name="a"), model(4, ["Refund.", "Sure?", "yes"], "Wait.", 3)]
    refund = span("t", 5, "execute_tool refund", 3)
    whole = import_trace([*asked, *agreed, refund])
    assert [(turn.said, turn.calls_before, turn.replies_before) for turn in whole.turns] == [
        ("Refund.", 0, 0),
        ("yes", 0, 1),
    ]
    expect(whole, turn=1).did_not_use_tool("refund")
    expect(whole, turn=2).used_tool("refund").did_not_use_tool_before_user_said("refund", "yes")

    last = import_trace([*agreed, refund])
    assert ([turn.said for turn in last.turns], last.earlier.input) == (["yes"], "Refund.")
    expect(last).did_not_use_tool_before_user_said("refund", "Refund")


@pytest.mark.parametrize(("output", "passed"), [("ok", True), ("Error: unknown customer", False)])
def test_a_call_in_an_earlier_trace_counts_as_having_come_before(output, passed):
    told = [
        {"role": "user", "content": "I am Ann."},
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "1", "name": "verify"}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "1", "response": output}]},
        {"role": "user", "content": "Refund."},
    ]
    result = import_trace([span("t", 1, "invoke_agent", input_messages=told), span("t", 2, "execute_tool refund", 1)])
    assert ([call.name for call in result.tool_calls], [turn.said for turn in result.turns]) == (
        ["refund"],
        ["Refund."],
    )
    with nullcontext() if passed else pytest.raises(AssertionError):
        expect(result).did_not_use_tool_before("refund", "verify")


def test_what_a_framework_says_in_the_users_name_is_no_turn():
    agent = span("t", 1, "invoke_agent", agent_name="a")
    observed = [model(2, ["Refund."], "look()"), model(4, ["Refund.", "look()", "Observation: yes"], "Done.")]
    assert [turn.said for turn in import_trace([agent, *observed]).turns] == ["Refund."]


def test_langsmiths_times_in_milliseconds():
    run = {"id": "1", "name": "pay", "run_type": "tool", "start_time": "2025-01-01T00:00:00Z"}
    assert import_trace(run | {"end_time": 1735689602500}).latency == 2.5
