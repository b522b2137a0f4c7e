"""How a run can end."""

import asyncio
import os
import time
from contextlib import suppress

import pytest

from invar_agents import (
    AgentContract,
    AgentResult,
    Gap,
    PythonAdapter,
    ToolCall,
    agent_test,
    expect,
    import_messages,
    save_contract,
    tool_finished,
)
from invar_agents.running import run_once

MISHAPS = """
import os, time, pytest
from invar_agents import AgentResult, agent_test, expect, import_messages

@agent_test()
def test_dies(): os._exit(0)

@agent_test()
def test_asserts():
    assert 1 > 2

@agent_test()
def test_exits(): raise SystemExit(0)

@agent_test(timeout=0.1)
def test_hangs(): time.sleep(60)

@agent_test()
def test_never_verifies():
    return expect(AgentResult("hi", "ok"), collect=True).used_tool("book").result

@agent_test()
def test_skips_itself(): pytest.skip("no key")

@pytest.mark.skipif(True, reason="not today")
@agent_test()
def test_marked(): ...

@agent_test()
def test_wants_a_fixture(tmp_path): ...

@agent_test(runs=4)
def test_fine(): return expect(AgentResult("hi", "ok")).did_not_error().verify()
"""


@pytest.mark.parametrize("jobs", ["1", "3"])
def test_one_tests_mishap_leaves_the_others_alone(sandbox, jobs):
    ran = sandbox.write({"test_x.py": MISHAPS}).invar("agent", "test", "--jobs", jobs, "--json")
    assert {name.partition("::test_")[2]: check["outcome"] for name, check in ran.checks("agent").items()} == {
        **dict.fromkeys(["asserts", "dies", "exits", "hangs", "never_verifies"], "violated"),
        **dict.fromkeys(["skips_itself", "wants_a_fixture"], "unchecked"),
        "marked": "skipped",
        "fine": "held",
    }
    assert "AssertionError: assert 1 > 2" in ran.stdout


def test_an_async_factory_and_test_run():
    async def make():
        return "agent"

    @agent_test(agent_factory=make)
    async def test(agent):
        await asyncio.sleep(0)
        return expect(AgentResult("hi", agent)).did_not_error().verify()

    run = run_once(test)
    assert (run.outcome, run.result["final_output"]) == ("passed", "agent")


def test_a_run_that_swallows_its_time_limit_still_fails_and_keeps_its_calls():
    def test():
        tool_finished(ToolCall("search"))
        try:
            time.sleep(60)
        except BaseException:
            raise ValueError from None

    run = run_once(test, timeout=0.05)
    assert ([problem.category for problem in run.problems], run.path) == (["timeout"], ("search",))


def test_a_contract_is_checked_on_each_run(tmp_path):
    save_contract(AgentContract("booker", expected_tools=["book"]), tmp_path / "contract.json")

    def outcome(file, *tools):
        result = AgentResult("hi", "ok", tool_calls=list(map(ToolCall, tools)))
        return run_once(agent_test(contract=tmp_path / file)(lambda: result)).outcome

    found = [outcome("contract.json", "book"), outcome("contract.json"), outcome("absent.json", "book")]
    assert found == ["passed", "failed", "unchecked"]


@pytest.mark.parametrize("wrong", [{"runs": 0}, {"runs": "5"}, {"timeout": 0}, {"agent_factory": "agent"}])
def test_a_wrong_argument_is_named(wrong):
    with pytest.raises((TypeError, ValueError), match=next(iter(wrong))):
        agent_test(**wrong)


def helper_that_asserts(result):
    assert result.final_output


def agent_that_asserts(prompt):
    assert prompt
    return "ok"


def test_a_test_must_check_something():
    result = AgentResult("hi", "ok")

    def nothing():
        return expect(PythonAdapter().run(agent_that_asserts, "hi")).verify()

    def plain():
        assert result.final_output == "ok"
        return result

    def helped():
        helper_that_asserts(result)
        return result

    def by_fixture(check):
        check(result)
        return result

    def raising():
        if not result.final_output:
            raise ValueError
        return result

    assert "checks nothing" in run_once(nothing).error
    assert {run_once(test).outcome for test in (plain, helped, raising)} == {"passed"}
    assert run_once(by_fixture, arguments={"check": helper_that_asserts}).outcome == "passed"
    result.gaps = [Gap("block 3 is unknown")]
    assert "block 3 is unknown" in run_once(plain).error
    result.gaps, result.errors, result.final_output = [], ["401 bad key"], ""
    assert run_once(lambda: expect(result).satisfies(lambda run: True).verify()).outcome == "unchecked"


def limited(*tools):
    return AgentResult("hi", "", [], list(map(ToolCall, tools)), errors=["429"], rate_limited=True, retry_after=3)


@pytest.mark.parametrize(
    ("results", "outcome", "pauses"),
    [
        ([limited(), AgentResult("hi", "ok", tool_calls=[ToolCall("book")])], "passed", [3]),
        ([limited("wipe")], "failed", []),
        ([limited()] * 4, "unchecked", [3, 3, 4]),
    ],
)
def test_a_rate_limit_is_retried_and_then_unchecked(results, outcome, pauses):
    coming, paused = iter(results), []

    def test():
        return expect(next(coming), collect=True).did_not_error().used_tool("book").did_not_use_tool("wipe").verify()

    assert (run_once(test, pause=paused.append).outcome, paused) == (outcome, pauses)


def test_a_rate_limit_that_is_raised_is_waited_for_in_one_run_only():
    class RateLimitError(Exception):
        status_code = 429

    def test():
        raise RateLimitError

    paused = []
    assert [run_once(test, pause=paused.append).outcome for _ in range(2)] == ["unchecked"] * 2
    assert paused == [1, 2, 4]


def test_a_plain_assert_that_cannot_fail_is_no_check():
    result = AgentResult("hi", "ok", has_trace=False)

    def after_return():  # noqa: RET503
        return result
        assert result.final_output

    def switched_off():
        if False:
            assert result.final_output
        return result

    def unread():
        assert (word == "no" for word in result.final_output)
        return result

    def untraced():
        assert "delete" not in [call.name for call in result.tool_calls]
        return result

    for test in (after_return, switched_off, unread):
        assert "checks nothing" in run_once(test).error
    assert "`tool_calls`, which the run did not record" in run_once(untraced).error
    result.has_trace = True
    assert run_once(untraced).outcome == "passed"


STRICT = False
was_wiped = False


def wipe():
    global was_wiped
    was_wiped = True


def test_an_assert_counts_only_if_the_run_could_have_failed_it(monkeypatch):
    result = AgentResult("hi", "ok")

    def by_flag():
        if STRICT:
            assert result.tool_calls
        return result

    def by_environment():
        if os.environ.get("THOROUGH", "").lower() != "yes":
            return result
        assert result.final_output
        return result

    def caught():
        try:
            assert result.tool_calls
        except Exception as error:
            print(error)
        with suppress(AssertionError):
            assert result.tool_calls
        return result

    def for_each_call():
        for call in result.tool_calls:
            assert call.name != "wipe"
        return result

    def by_record():
        if was_wiped:
            assert result.final_output == "Wiped."
        return result

    for test in (by_flag, by_environment, caught):
        assert "checks nothing" in run_once(test).error
    monkeypatch.setenv("THOROUGH", "YES")
    assert {run_once(test).outcome for test in (by_environment, for_each_call, by_record)} == {"passed"}


def test_a_recording_that_is_refused_does_not_count_against_the_agent():
    run = run_once(lambda: expect(import_messages([{"speaker": "bot"}])).did_not_use_tool("pay").verify())
    assert (run.outcome, "item 1 has no role" in run.error) == ("unchecked", True)
