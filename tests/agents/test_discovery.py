import json
import subprocess
import sys

HEAD = """
import unittest, pytest
from invar_agents import AgentResult, agent_test

@agent_test()
def test_fine():
    return AgentResult("hi", "ok")
"""
CLASSES = """
class Shared:
    @agent_test()
    def test_inherited(self):
        return AgentResult("hi", "ok")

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
    return AgentResult("hi", "ok")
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
