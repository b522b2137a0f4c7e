import json
from dataclasses import make_dataclass
from subprocess import CompletedProcess

import pytest

from invar_agents import PythonAdapter, ToolCall, import_messages
from invar_agents.observation import observing

FAILURES = [
    {"error": "declined"},
    {"error": {"code": 402}},
    {"errors": [{"message": "no"}], "data": None},
    {"ok": False},
    {"status": "FAILED"},
    {"status_code": 502},
    {"stdout": "", "returncode": 1},
    {"output": "", "metadata": {"exit_code": 127}},
    {"result": "Error: no seat"},
    {"content": [{"type": "text", "text": "Error: no seat"}]},
    {"error_code": "E1", "message": "no"},
    {"success": "false"},
    "Failed to send the mail.",
    "no such file\nExit code: 1\n",
    "Command 'ls x' returned non-zero exit status 2.",
    "ValueError: no seat",
    "SQL Error: no such column",
    "HTTP Error 404: Not Found",
    "Payment gateway error: 503 Service Unavailable",
    "No such city.\n\nFix the errors and try again.",
    "Exit code 2\nno such file",
]
SUCCESSES = [
    {"error": None, "errors": []},
    {"estimate": 4.2, "error": 0.3},
    {"file": "a.py", "errors": ["E501"]},
    {"status": "cancelled", "exit_code": 0},
    [{"error": "an entry in a log"}],
    {"result": {"id": 1}},
    {"error": "none", "error_code": 0},
    "Error rate is 2%",
    "Errors found: 0",
    "Standard error: 0.3",
    "Last error: timeout",
    "Sync error: none",
    "Exit code 0",
    "",
]


@pytest.mark.parametrize(("output", "success"), [(bad, False) for bad in FAILURES] + [(ok, True) for ok in SUCCESSES])
def test_one_rule_for_live_and_imported_runs(output, success):
    for form in (output, json.dumps(output), str(output)):
        talk = [
            {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "pay"}}]},
            {"role": "tool", "tool_call_id": "1", "content": form},
        ]
        reply = {"final_output": "Paid.", "tool_calls": [{"name": "pay", "output": form, "success": True}]}
        live = PythonAdapter().run(lambda prompt, reply=reply: reply, "Pay.")
        calls = [*import_messages(talk).tool_calls, *live.tool_calls, ToolCall("pay", output=form)]
        assert [call.success for call in calls] == [success] * 3


@pytest.mark.parametrize("output", [CompletedProcess([], 1), OSError(), make_dataclass("Answer", ["error"])("no")])
def test_objects_that_are_failures(output):
    assert not ToolCall("pay", output=output).success


def test_a_rate_limit_behind_another_error():
    class Busy(Exception):
        status_code = 429

    def agent(prompt):
        raise RuntimeError("no answer") from Busy()

    with observing() as seen, pytest.raises(RuntimeError):
        PythonAdapter().run(agent, "Pay.")
    assert seen.results[0].rate_limited
