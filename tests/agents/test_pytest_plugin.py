import subprocess
import sys
import xml.etree.ElementTree as ElementTree

import pytest

HEAD = """
import asyncio, itertools, pytest
from invar_agents import AgentResult, ToolCall, agent_test, expect

class Toy:
    def run(self, *tools):
        return AgentResult("hi", "Hello", tool_calls=[ToolCall(each) for each in tools])
"""

SUITE = """
made, counter = [], itertools.count()

@pytest.fixture
def tool():
    return "search"

@agent_test(runs=3, agent_factory=Toy)
def test_fixture(agent, tool):
    made.append(agent)
    assert len(set(map(id, made))) == len(made)
    return expect(agent.run(tool)).used_tool("search").verify()

@agent_test(runs=4, agent_factory=Toy)
def test_flaky(bot):
    return expect(bot.run("search" if next(counter) != 2 else "guess")).used_tool("search").verify()

@pytest.mark.parametrize("name", ["search", "guess"])
@agent_test(agent_factory=Toy)
def test_parametrized(agent, name):
    return expect(agent.run(name)).used_tool("search").verify()

@agent_test(runs=2, agent_factory=Toy)
async def test_async(agent, tool):
    await asyncio.sleep(0)
    return expect(agent.run(tool)).used_tool("book").verify()

@pytest.fixture
def anyio_backend():
    return "asyncio"

@pytest.fixture
async def loop(anyio_backend):
    return asyncio.get_running_loop()

@pytest.mark.anyio
@agent_test(runs=2, agent_factory=Toy)
async def test_async_fixture(agent, loop):
    assert loop is asyncio.get_running_loop()
    return agent.run()

@agent_test()
@pytest.mark.skip(reason="not today")
def test_skipped():
    raise RuntimeError

@pytest.mark.xfail(strict=True)
@agent_test(agent_factory=Toy)
def test_expected_to_fail(agent):
    return expect(agent.run()).used_any_tool().verify()

@agent_test()
def test_returns_nothing():
    pass

@agent_test(agent_factory=Toy)
def test_never_verified(agent):
    result = agent.run()
    expect(result, collect=True).used_tool("book")
    return result

@agent_test(agent_factory=Toy)
def any_name(agent):
    return expect(agent.run()).did_not_error().verify()

class TestGroup:
    @agent_test(runs=2, agent_factory=Toy)
    def test_method(self, agent, tool):
        return expect(agent.run(tool)).used_tool("search").verify()

def test_plain():
    assert expect(Toy().run("search")).used_any_tool().verify()
"""

UNCHECKED = """
@agent_test(agent_factory=Toy)
def test_cost(agent):
    return expect(agent.run()).cost_less_than(1).verify()
"""

WATCHER = """
from contextlib import contextmanager
from invar_agents import RunWatcher
from invar_core import Issue, Report, Severity, hookimpl

def prepare(context):
    return {}

@contextmanager
def watch(data, observation):
    yield lambda: Report(issues=(Issue("data_broken", Severity.BLOCK, "orders", "a refund exceeds its order"),))

@hookimpl
def invar_run_watchers():
    yield RunWatcher(name="data", summary="", prepare=prepare, watch=watch)
"""


def run_pytest(folder, source, *arguments):
    (folder / "test_suite.py").write_text(source)
    command = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", "--junitxml=out.xml", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    cases = ElementTree.parse(folder / "out.xml").iter("testcase")
    return done, {case.get("name"): next((child.tag for child in case), "passed") for case in cases}


@pytest.mark.parametrize("arguments", [(), ("-n", "2")], ids=["serial", "xdist"])
def test_agent_tests_are_ordinary_items(tmp_path, arguments):
    done, outcomes = run_pytest(tmp_path, HEAD + SUITE, "-W", "error", *arguments)
    assert outcomes == {
        "test_fixture": "passed",
        "test_flaky": "failure",
        "test_parametrized[search]": "passed",
        "test_parametrized[guess]": "failure",
        "test_async": "failure",
        "test_async_fixture": "passed",
        "test_skipped": "skipped",
        "test_expected_to_fail": "skipped",
        "test_returns_nothing": "failure",
        "test_never_verified": "failure",
        "any_name": "passed",
        "test_method": "passed",
        "test_plain": "passed",
    }, done.stdout
    assert done.returncode == 1
    assert "[missing_required_tool] expected at least 1 call of search; got 0 (guess) (1/4 runs)" in done.stdout
    assert "expected at least 1 call of book; got 0 (search) (2/2 runs)" in done.stdout


@pytest.mark.parametrize("arguments", [(), ("-n", "1")], ids=["serial", "xdist"])
def test_an_unchecked_test_neither_passes_nor_fails(tmp_path, arguments):
    done, outcomes = run_pytest(tmp_path, HEAD + UNCHECKED, *arguments)
    assert (done.returncode, outcomes) == (3, {"test_cost": "skipped"})
    assert "UNCHECKED test_suite.py::test_cost - not checked: the run has no figure for cost" in done.stdout


def test_the_projects_watchers_and_runs_apply_from_a_subfolder(tmp_path):
    (tmp_path / "invar.toml").write_text('local_plugins = ["watcher.py"]\n')
    (tmp_path / "watcher.py").write_text(WATCHER)
    (tmp_path / "invarium.json").write_text('{"runs": 2}')
    (tmp_path / "tests").mkdir()
    done, outcomes = run_pytest(tmp_path / "tests", HEAD + "@agent_test()\ndef test_fine():\n    return Toy().run()\n")
    assert outcomes == {"test_fine": "failure"}
    assert "[data_broken] a refund exceeds its order (2/2 runs)" in done.stdout


def test_a_run_without_agent_tests_imports_nothing_of_invar(tmp_path):
    entry_points = {"_invar_agents_pytest", "_invar_sql_pytest"}
    source = f"import sys\ndef test_it():\n    assert {{m for m in sys.modules if 'invar' in m}} == {entry_points}\n"
    done, outcomes = run_pytest(tmp_path, source)
    assert (done.returncode, outcomes) == (0, {"test_it": "passed"}), done.stdout
