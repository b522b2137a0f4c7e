import json

SUITE = """
import os, time
from invar_agents import AgentResult, ToolCall, agent_test, expect

@agent_test(runs=5)
def test_books():
    time.sleep(float(os.environ.get("SLEEP", 0)))
    calls = [] if os.environ.get("BROKEN") else [ToolCall("book", {"api_key": "hunter2hunter2", "odd": object()})]
    return expect(AgentResult("hi", "ok", tool_calls=calls)).used_tool("book").verify()
"""


def test_a_fall_is_a_regression_and_equal_names_stay_apart(sandbox):
    sandbox.write({"a/test_x.py": SUITE, "b/test_x.py": SUITE})
    assert sandbox.invar("agent", "bless", BROKEN="1").exit_code == 1
    assert sandbox.invar("agent", "bless").exit_code == 0
    assert sandbox.invar("agent", "bless", "a", "-k", "books and not slow").exit_code == 0
    reports = json.loads((sandbox.root / ".invar/baselines/latest.json").read_text())["reports"]
    assert [each["total_runs"] for each in reports] == [30, 30]
    assert "hunter2" not in (sandbox.root / ".invar/traces/latest.json").read_text()
    ran = sandbox.invar("agent", "test", "--fail-on-regression", "--json", BROKEN="1")
    assert (ran.exit_code, len(ran.issues("agent_regressed"))) == (1, 2)
    assert sandbox.invar("agent", "compare").exit_code == 1


def test_what_did_not_run_never_passes(sandbox):
    assert sandbox.invar("agent", "test").exit_code == 3
    sandbox.write({"test_x.py": SUITE, "test_y.py": "import absent"})
    assert sandbox.invar("agent", "test").exit_code == 3
    assert sandbox.invar("agent", "test", "--runs", "1", "--timeout", "0.1", SLEEP="9").exit_code == 1
