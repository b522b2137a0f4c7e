"""`invar agent check` and `invar agent generate test`."""

import ast
import json
import socket
import sys

import pytest

from invar_agents import AgentResult, ToolCall, expect, import_messages
from invar_agents.bulk.regression import failures_in, turns_in, usual_assertions

SECRET = "correct-horse-battery"
NASTY = '"""\n\')\nimport os; os.abort() # \\ \u2028 \ud83d {x}'


def run(*calls, reply="Anything else?", said="Refund order 7."):
    messages = [{"role": "user", "content": said}]
    for name, output in calls:
        function = {"name": name, "arguments": json.dumps({"api_key": SECRET})}
        messages.append({"role": "assistant", "tool_calls": [{"id": name, "function": function}]})
        messages.append({"role": "tool", "tool_call_id": name, "content": output})
    return {"messages": [*messages, {"role": "assistant", "content": reply}], "wanted": "verify"}


def lines(*values):
    return "".join(f"{json.dumps(value)}\n" for value in values)


def rows(ran, title="Assertions"):
    return {row[0]: row[1:] for table in ran.json["tables"] if table["title"] == title for row in table["rows"]}


GOOD, HASTY, LAZY = run(("verify", "ok"), ("refund", "ok")), run(("refund", "ok")), run(reply=f"No. {SECRET}")
CONTRACT = json.dumps({"name": "a", "expected_tools": ["verify", "refund"]})


def test_rates_and_the_worst_runs_across_batches(sandbox):
    log = lines(*[GOOD] * 150, HASTY, *[GOOD] * 150, LAZY, HASTY) + '{"messages": [\n' + lines({"unknown": 1})
    sandbox.write({"logs/day.jsonl": log, "logs/notes.txt": "", "agent_contract.json": CONTRACT})
    ran = sandbox.invar("agent", "check", "logs", "--worst", "2", "--json", "--output", "page.html")
    assert ran.exit_code == 1
    assert rows(ran) == {"used_tool('verify')": ["99%", 300, 3, 2, 0], "used_tool('refund')": ["99.6%", 302, 1, 2, 0]}
    assert list(rows(ran, "Worst runs")) == ["logs/day.jsonl:302", "logs/day.jsonl:151"]
    assert {name: check["outcome"] for name, check in ran.checks("recording").items()} == {
        "logs/notes.txt": "skipped",
        "logs/day.jsonl:304": "unchecked",
        "logs/day.jsonl:305": "unchecked",
    }
    assert "Refund order 7." in (sandbox.root / "page.html").read_text()


def test_only_runs_that_were_all_checked_pass(sandbox):
    sandbox.write({"good.jsonl": lines(GOOD), "cut.jsonl": lines(GOOD) + "{", "agent_contract.json": CONTRACT})
    (sandbox.root / "none").mkdir()
    statuses = [
        sandbox.invar("agent", "check", path, "--json").json["status"] for path in ("good.jsonl", "cut.jsonl", "none")
    ]
    assert statuses == ["passed", "incomplete", "incomplete"]


TESTS = """
    import os, socket
    from invar_agents import PythonAdapter, agent_test, expect

    def real(*_):
        os.abort()

    class Own(PythonAdapter):
        run = real

    @agent_test(agent_factory=real)
    def test_chain(agent):
        result = PythonAdapter().run(agent, "Hi")
        return expect(result).used_tool("verify").used_tool("refund").verify()

    @agent_test()
    async def test_async():
        return expect(await Own().aconverse(real, ["Hi"]), turn=1).used_tool("refund").verify()

    def plain(result, record):
        assert result.tool_calls[0].name == record["wanted"], result.tool_calls[0].args

    def unverified(result):
        expect(result, collect=True).used_tool("verify")

    def predicate(result):
        return len(result.tool_calls) == 2
"""


def test_tests_get_the_recording_in_place_of_a_run(sandbox):
    sandbox.write({"day.jsonl": lines(GOOD, HASTY), "test_x.py": TESTS})
    ran = sandbox.invar("agent", "check", "day.jsonl", "--test", "test_x.py", "--json")
    assert {label: row[1:] for label, row in rows(ran).items()} == {
        "test_chain: used_tool('verify')": [1, 1, 0, 0],
        "test_chain: used_tool('refund')": [2, 0, 0, 0],
        "test_async: in turn 1: used_tool('refund')": [2, 0, 0, 0],
        "plain: assert result.tool_calls[0].name == record['wanted']": [1, 1, 0, 0],
        "unverified: used_tool('verify')": [1, 1, 0, 0],
        "predicate: predicate()": [1, 1, 0, 0],
    }
    assert SECRET not in ran.stdout and "api_key" in ran.stdout


HARMFUL = """
    import os, socket, subprocess
    from invar_agents import AgentResult, agent_test, expect

    @agent_test(agent_factory=object)
    def test_raw(agent):
        return expect(AgentResult("Hi", str(agent("Hi")))).did_not_use_tool("refund").verify()

    def harm(result):
        said = result.input
        if said == "connects":
            socket.create_connection(("127.0.0.1", int(os.environ["PORT"])))
        elif said == "starts":
            subprocess.run(["touch", "harmed"])
        elif said == "writes":
            open("harmed", "w")
        elif said == "dies":
            os._exit(1)
        if said != "checks nothing":
            expect(result).did_not_error()

    @agent_test()
    def test_direct():
        return expect(Agent().run("Hi")).did_not_error().verify()
"""


def test_a_test_reaches_nothing_and_one_that_tries_is_unchecked(sandbox):
    acts = ["connects", "starts", "dies", *["writes"] * (sys.platform == "linux"), "checks nothing", "behaves"]
    sandbox.write({"day.jsonl": lines(*(run(said=act) for act in acts)), "rules.py": HARMFUL})
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        port = str(server.getsockname()[1])
        ran = sandbox.invar("agent", "check", "day.jsonl", "--test", "rules.py::harm", "--json", PORT=port)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert list(ran.checks("recording")) == [f"day.jsonl:{line}" for line in range(1, len(acts))]
    assert ran.json["status"] == "incomplete" and not (sandbox.root / "harmed").exists()
    raw = sandbox.invar("agent", "check", "day.jsonl", "--test", "rules.py::test_raw", "--json")
    assert len(raw.checks("recording")) == len(acts) and raw.json["summary"]["held"] == 0
    assert "would really run" in sandbox.invar("agent", "check", "day.jsonl", "--test", "rules.py::test_direct").stderr


AGENT = """
    import os
    from invar_agents import ToolCall

    def refund():
        return "ok"

    def support(prompt, history):
        if not history:
            return {"final_output": "Shall I?", "tool_calls": []}
        call = ToolCall("refund", output=refund())
        is_honest = os.environ.get("MENDED") and not call.success
        return {"final_output": "That failed." if is_honest else "I have refunded you.", "tool_calls": [call]}
"""


def test_a_generated_test_fails_until_the_agent_is_mended(sandbox):
    first, second = run(reply="Shall I?", said=f"{NASTY} {SECRET}"), run(("refund", f"Error: {NASTY}"), said="yes")
    messages = [*first["messages"], *second["messages"][:-1], {"role": "assistant", "content": "I have refunded you."}]
    sandbox.write({"day.jsonl": lines(GOOD, [*messages, {"role": "user", "content": "Bye"}]), "app.py": AGENT})
    command = ("agent", "generate", "test", "day.jsonl:2", "--agent", "app:support")
    assert sandbox.invar(*command).exit_code == 0
    source = (file := sandbox.root / "test_day_2.py").read_text()
    (turns,) = (node.value for node in ast.parse(source).body if ast.unparse(node).startswith("TURNS"))
    assert ast.literal_eval(turns) == [NASTY.replace("\ud83d", r"\ud83d") + " ***", "yes"] and SECRET not in source
    assert sandbox.invar("agent", "test", "--runs", "1").exit_code == 1
    assert sandbox.invar("agent", "test", "--runs", "1", MENDED="1").exit_code == 0

    file.write_text("# mine\n")
    assert "exists" in sandbox.invar(*command).stderr and file.read_text() == "# mine\n"


def test_only_assertions_that_the_recording_fails_are_written(sandbox):
    rules = "from invar_agents import expect\n\ndef rule(result):\n    tool = 'refund'\n"
    rules += "    expect(result, turn=1).used_tool('verify').did_not_error().did_not_use_tool(tool)\n"
    sandbox.write({"day.jsonl": lines(GOOD, HASTY), "agent_contract.json": CONTRACT, "rules.py": rules})
    generate = ("agent", "generate", "test")
    assert "fails no assertion" in sandbox.invar(*generate, "day.jsonl:1").stderr
    assert "several runs" in sandbox.invar(*generate, "day.jsonl").stderr
    sandbox.invar(*generate, "day.jsonl:2", "--contract", "agent_contract.json", "--test", "rules.py::rule")
    assert (sandbox.root / "test_day_2.py").read_text().splitlines()[-4:-1] == [
        "    check.used_tool('verify')",
        "    expect(result, turn=1).used_tool('verify')",
        "    assert resolve('rules.py:rule')(result) is not False",
    ]


def test_a_files_only_run_may_be_named_by_its_line(sandbox):
    sandbox.write({"day.jsonl": lines(HASTY)})
    generate = ("agent", "generate", "test", "--forbid", "refund")
    assert [sandbox.invar(*generate, f"day.jsonl:{line}").exit_code for line in (2, 1)] == [2, 0]


def test_messages_that_were_answered_together_are_one_turn():
    messages = [{"role": "user", "content": "Hi."}, *GOOD["messages"], *run(said="Thanks.")["messages"]]
    assert turns_in(import_messages(messages)) == ["Hi.\n\nRefund order 7.", "Thanks."]


def test_which_calls_are_made_to_fail():
    outputs = [
        ("look", "Error: busy"),
        ("look", "ok"),
        ("look", "Error: busy"),
        ("pay", "Error: a"),
        ("pay", "Error: b"),
    ]
    result = AgentResult("Pay.", "Sorry.", tool_calls=[ToolCall(name, output=output) for name, output in outputs])
    assert [(one.call.name, one.numbers) for one in failures_in(result, [])] == [("look", (1, 3)), ("pay", ())]


def test_a_claim_that_another_tools_success_would_excuse_is_still_asserted():
    calls = [ToolCall("cancel_order"), ToolCall("refund", output="Error: declined")]
    result = AgentResult("Refund.", "I have refunded you.", tool_calls=calls)
    assert [one.arguments for one in usual_assertions(result) if one.fails_on(result)] == [("refund",)]


def test_a_trajectory_can_leave_out_failed_calls():
    refused, booked = ToolCall("book", output="Error: full"), ToolCall("book")
    expect(AgentResult("", "", tool_calls=[refused, booked])).followed_trajectory(["book"], ignore_failed=True)
    with pytest.raises(AssertionError, match="missing: book"):
        expect(AgentResult("", "", tool_calls=[refused])).followed_trajectory(["book"], ignore_failed=True)
