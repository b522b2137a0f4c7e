"""Spawned workers give the verdicts of forked ones, on a Linux that hides the calls that macOS and Windows lack."""

from pathlib import Path

import pytest

from projects import Sandbox

OTHER_SYSTEMS = str(Path(__file__).with_name("cases") / "other_systems")
SETTINGS = """
[tool.mypy]
follow_imports = "skip"
[tool.invar.guard]
max_examples = 20
max_paths = 8
"""
PRICES = '''
from invar_runtime import invariant, post, pre


@pre(lambda cents: cents >= {least})
@post(lambda result, cents: 0 <= result <= cents)
def half(cents: int) -> int:
    """
    >>> half(8)
    4
    """
    if cents < 0:
        return 0
    return cents // 2


@post(lambda result: result >= 0)
def needle(code: int) -> int:
    """
    >>> needle(1)
    2
    """
    return -1 if code * 7 + 3 == 864_195 else 1


@invariant(lambda self: self.left >= 0)
class Stock:
    def __init__(self) -> None:
        self.left = 2

    def take(self) -> None:
        self.left -= 1
'''
UNRULY = """
import ctypes

from invar_runtime import post

LABEL: int = "text"


@post(lambda result: result >= 0)
def spins(n: int) -> int:
    while n == 3:
        pass
    return 0


@post(lambda result: result >= 0)
def writes(n: int) -> int:
    with open("written.txt", "w") as file:
        return file.write(str(n))


@post(lambda result: result >= 0)
def crashes(n: int) -> int:
    return len(ctypes.string_at(0))
"""
LOOP = """
from invar_runtime import post, pre


@pre(lambda n: 0 <= n <= 20)
@post(lambda result, n: 2 * result == n * (n + 1))
def triangle(n: int) -> int:
    total = 0
    while n:
        total += n
        n -= 1
    return total
"""
AGENT_TESTS = """
import multiprocessing
import pathlib
import time

from invar_agents import AgentResult, ToolCall, agent_test, expect

RESULT = AgentResult("Book.", "Booked.", tool_calls=[ToolCall("search")])


@agent_test(runs=2)
def test_searches():
    pathlib.Path("worker.txt").write_text(type(multiprocessing.current_process()).__name__)
    return expect(RESULT).used_tool("search").verify()


@agent_test(runs=2)
def test_books():
    return expect(RESULT).used_tool("book").verify()


@agent_test(timeout=0.2)
def test_hangs():
    time.sleep(600)
"""


def verdicts(folder, **variables):
    project = Sandbox(folder).write({"pyproject.toml": SETTINGS, "loop.py": LOOP})
    project.write({"prices.py": PRICES.format(least=0), "unruly.py": UNRULY, "tests/test_agent.py": AGENT_TESTS})
    project.commit()
    project.write({"prices.py": PRICES.format(least=1)})
    guard = project.invar("guard", "--json", "--mutation", "--coverage", "--base", "HEAD", **variables)
    agents = project.invar("agent", "test", "--json", **variables)
    assert not (folder / "written.txt").exists()
    checks = [*guard.json["checks"], *agents.json["checks"]]
    return {
        "worker": (folder / "worker.txt").read_text(),
        "exit codes": (guard.exit_code, agents.exit_code),
        "issues": sorted((each["subject"], each["code"]) for ran in (guard, agents) for each in ran.json["issues"]),
        **{(each["kind"], each["subject"]): each["outcome"] for each in checks},
    }


@pytest.fixture(scope="module")
def forked(tmp_path_factory):
    return verdicts(tmp_path_factory.mktemp("forked"))


def test_forked_workers_find_what_is_planted(forked):
    assert (forked["worker"], forked["exit codes"]) == ("ForkProcess", (1, 1))
    assert {code for _, code in forked["issues"]} >= {
        *("postcondition_violated", "invariant_broken", "doctest_failed", "type_error", "contract_weakened"),
        *("call_never_returns", "process_ended", "agent_failed"),
    }
    assert forked["mutation", "loop.py::triangle"] == forked["agent", "tests/test_agent.py::test_searches"] == "held"


@pytest.mark.parametrize("system", ["darwin", "win32"])
def test_the_verdicts_are_those_of_forked_workers(forked, tmp_path, system):
    spawned = verdicts(tmp_path, PYTHONPATH=OTHER_SYSTEMS, SIMULATED_PLATFORM=system)
    assert spawned == forked | {"worker": "SpawnProcess"}
