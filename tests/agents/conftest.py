import json

import pytest

# A test's variable, such as BOOKS=++-, gives the outcomes of its runs, over and over: ? cannot be checked.
SCRIPTED_SUITE = """
import itertools, os
from invar_agents import AgentResult, ToolCall, agent_test, expect

scripts = {name: itertools.cycle(os.environ.get(name, "+")) for name in ("BOOKS", "PAYS")}

def scripted(name):
    sign = next(scripts[name])
    calls = [ToolCall("act", {"sum": 7})] if sign == "+" else []
    result = AgentResult("hi", "ok", tool_calls=calls, cost=0.5, has_trace=sign != "?")
    return expect(result).used_tool("act").verify()

@agent_test()
def test_books():
    return scripted("BOOKS")

@agent_test()
def test_pays():
    return scripted("PAYS")
"""


@pytest.fixture
def scripted(sandbox):
    return sandbox.write({"test_x.py": SCRIPTED_SUITE})


@pytest.fixture
def run_counts(sandbox):
    """Each test's passed and total runs in a stored file."""

    def read(file=".invar/reports/latest.json"):
        reports = json.loads((sandbox.root / file).read_text())["reports"]
        return {each["test_name"]: (each["passed_runs"], each["total_runs"]) for each in reports}

    return read
