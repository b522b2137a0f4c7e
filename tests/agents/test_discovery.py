import json
import subprocess
import sys

HEAD = """
import unittest, pytest
from invar_agents import AgentResult, agent_test, expect

@agent_test()
def test_fine():
    return expect(AgentResult("hi", "ok")).did_not_error().verify()
"""
CLASSES = """
class Shared:
    @agent_test()
    def test_inherited(self):
        return expect(AgentResult("hi", "ok")).did_not_error().verify()

class TestOuter(Shared):
    class TestInner:
        @agent_test()
        def test_nested(self):
            assert False

class Misnamed:
    @agent_test()
    def test_lost(self): ...

class TestUnit(unittest.TestCase):
    @agent_test()
    def test_unit(self): ...
"""
PARAMETRIZED = """
@pytest.mark.parametrize("party", [1, 2])
@agent_test(agent_factory=object)
def test_parties(party):
    assert party != 2
    return expect(AgentResult("hi", "ok")).did_not_error().verify()
"""


def outcomes(sandbox, *arguments):
    checks = json.loads(sandbox.invar("agent", "test", *arguments, "--json").stdout)["checks"]
    return {each["subject"].removeprefix("test_x.py::"): each["outcome"] for each in checks}


def test_every_declared_test_runs_or_is_unchecked(sandbox):
    sandbox.write({"test_x.py": HEAD + CLASSES + PARAMETRIZED})
    assert outcomes(sandbox) == {
        "test_fine": "held",
        "TestOuter::test_inherited": "held",
        "TestOuter::TestInner::test_nested": "violated",
        "Misnamed::test_lost": "unchecked",
        "TestUnit::test_unit": "unchecked",
        "test_parties": "unchecked",
    }
    assert outcomes(sandbox, "test_x.py::TestOuter::TestInner") == {"TestOuter::TestInner::test_nested": "violated"}


def test_a_file_left_on_an_installed_invarium_is_unchecked(sandbox):
    sandbox.write(
        {
            "invarium.py": "def agent_test(): return lambda function: function",
            "test_old.py": "from invarium import agent_test\n@agent_test()\ndef test_old(): assert False",
            "test_x.py": HEAD,
        }
    )
    assert outcomes(sandbox) == {"test_fine": "held", "test_old.py": "unchecked"}


def test_the_decorator_without_brackets_says_so(sandbox):
    sandbox.write({"test_x.py": HEAD.replace("agent_test()", "agent_test")})
    ran = sandbox.invar("agent", "test")
    assert (ran.exit_code, "needs brackets" in ran.stdout) == (3, True)


def test_pytest_refuses_a_parameter_that_the_agent_would_replace(sandbox):
    sandbox.write({"test_x.py": HEAD + PARAMETRIZED})
    ran = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=sandbox.root, capture_output=True, text=True)
    assert (ran.returncode, "party is parametrized, but gets the agent" in ran.stdout) == (1, True)


def test_a_bad_expression_or_path_is_a_usage_error(sandbox):
    sandbox.write({"test_x.py": HEAD})
    assert [sandbox.invar("agent", "test", *each).exit_code for each in (["-k", "a and"], ["absent"])] == [2, 2]


FINE = '@agent_test()\ndef {}():\n    return expect(AgentResult("hi", "ok")).did_not_error().verify()\n'
LOST = {
    "test_x.py": HEAD + "from common import test_shared\n" + FINE.format("test_twice") + "def test_twice(): ...\n",
    "test_y.py": HEAD + "class Misnamed:\n    @agent_test()\n    def test_lost(self): ...\n",
    "common.py": "from invar_agents import *\n" + FINE.format("test_shared"),
    "refund_tests.py": "from invar_agents import *\n" + FINE.format("test_refund"),
}


def test_a_test_that_collection_would_pass_over_is_unchecked(sandbox):
    lost = ["refund_tests.py::test_refund", "test_x.py::test_twice", "test_y.py::Misnamed::test_lost"]
    checks = sandbox.write(LOST).invar("check", "--only", "agents", "--json").checks("agent")
    assert sorted(name for name, check in checks.items() if check["outcome"] != "held") == lost
    assert "test_x.py::test_shared" in checks

    ran = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=sandbox.root, capture_output=True, text=True)
    listed = [
        line.split()[1].removesuffix("[lost]") for line in ran.stdout.splitlines() if line.startswith("UNCHECKED")
    ]
    assert (ran.returncode, sorted(listed)) == (3, lost), ran.stdout
