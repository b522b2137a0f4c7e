import asyncio
import random
import threading

import pytest

from invar_agents import (
    AgentResult,
    Approval,
    BehaviorAssertionError,
    NotChecked,
    PythonAdapter,
    ToolCall,
    agent_test,
    expect,
    import_messages,
    tool_finished,
)
from invar_agents.adapters.base import BaseAdapter
from invar_agents.observation import observing
from invar_agents.running import run_once
from invar_core import UsageError


def clerk(prompt, history):
    """Calls the tools that the prompt names after a colon."""
    calls = [ToolCall(name) for name in prompt.partition(":")[2].split()]
    return {"final_output": f"Heard {len(history)}.", "tool_calls": calls, "cost": 1.0}


def live(*turns):
    return PythonAdapter().converse(clerk, turns)


def logged(*turns):
    messages = [{"role": "system", "content": "Help."}]
    for number, turn in enumerate(turns):
        messages.append({"role": "user", "content": turn})
        for name in turn.partition(":")[2].split():
            call = {"id": "1", "function": {"name": name, "arguments": "{}"}}
            messages += [
                {"role": "assistant", "tool_calls": [call]},
                {"role": "tool", "tool_call_id": "1", "content": "ok"},
            ]
        messages.append({"role": "assistant", "content": f"Heard {2 * number}."})
    return import_messages(messages)


def verdict(result, method, *arguments, turn=None, **options):
    try:
        getattr(expect(result, turn=turn), method)(*arguments, **options)
    except (BehaviorAssertionError, NotChecked) as error:
        return error.record.passed
    return True


@pytest.mark.parametrize("make", [live, logged])
def test_each_turn_has_its_own_calls_and_reply(make):
    chance = random.Random(1)
    for _ in range(15):
        plan = [
            (chance.choice(["yes", "no"]), chance.choices(["check", "refund"], k=chance.randrange(3))) for _ in "123"
        ]
        result = AgentResult.from_dict(make(*(f"{word}: {' '.join(tools)}" for word, tools in plan)).to_dict())
        for index, (_, tools) in enumerate(plan):
            for turn in (index + 1, index - 3):
                check = expect(result, turn=turn).followed_trajectory(tools).final_output_contains(f"Heard {2 * index}")
                assert check.verify() is result
        first = next((index for index, (_, tools) in enumerate(plan) if "refund" in tools), None)
        agreed = first is None or any(word == "yes" for word, _ in plan[: first + 1])
        for turn in (None, -1):
            assert verdict(result, "did_not_use_tool_before_user_said", "refund", "yes", turn=turn) is agreed


def test_a_turn_that_is_not_there_is_unchecked():
    for result in (live("Hi"), AgentResult("Hi", "Hello.")):
        assert [verdict(result, "did_not_use_tool", "refund", turn=turn) for turn in (2, -2)] == [None, None]
        assert verdict(result, "did_not_error", turn=2) is None
    with pytest.raises(ValueError, match="count from 1"):
        expect(live("Hi"), turn=0)


def test_a_turn_with_no_trace_hides_calls_from_the_whole_only():
    result = PythonAdapter().converse(
        lambda prompt, history: "Hm." if history else clerk(prompt, []), [": check", "Go"]
    )
    assert [verdict(result, "did_not_use_tool", "refund", turn=turn) for turn in (None, 1, 2)] == [None, True, None]
    assert [verdict(result, "cost_less_than", 2, turn=turn) for turn in (None, 1)] == [None, True]


@pytest.mark.parametrize("adapter", [PythonAdapter(), BaseAdapter()])
def test_no_history_is_unchecked_before_the_agent_runs(adapter):
    heard = []
    run = run_once(agent_test()(lambda: adapter.converse(lambda prompt: heard.append(prompt), ["Hi", "yes"])))
    assert (run.outcome, heard, "history" in run.error) == ("unchecked", [], True)


def test_an_agent_that_remembers_and_a_user_that_is_a_function():
    heard = []

    def agent(prompt):
        heard.append(prompt)
        return f"{len(heard)}"

    def user(so_far):
        return "Count." if so_far is None or so_far.final_output != "3" else None

    assert len(PythonAdapter().converse(agent, user, remembers=True).turns) == 3


def test_a_failed_turn_is_named_and_the_whole_trace_is_kept():
    run = run_once(agent_test()(lambda: expect(live("Hi", ": refund"), turn=1).used_tool("refund").verify()))
    assert (run.outcome, run.path, len(run.result["turns"])) == ("failed", ("refund",), 2)
    assert run.error.startswith("in turn 1, expected")


def test_a_cancelled_run_cancels_the_agent():
    async def test():
        started, stopped = asyncio.Event(), asyncio.Event()

        async def agent(prompt):
            started.set()
            try:
                await asyncio.sleep(60)
            finally:
                stopped.set()

        task = asyncio.create_task(PythonAdapter().arun(agent, "Hi"))
        await started.wait()
        task.cancel()
        return await asyncio.wait_for(stopped.wait(), 30)

    before = set(threading.enumerate())
    assert asyncio.run(test())
    for thread in set(threading.enumerate()) - before:
        thread.join(30)


@pytest.mark.parametrize(
    ("steps", "options", "expected"),
    [
        (["refund", "zork"], {"ignore_lookups": True}, True),
        (["refund"], {"ignore_lookups": True}, False),
        (["refund", "get_order", "zork"], {"ignore_lookups": True}, False),
        (["get_order", "refund"], {"ignore_lookups": True, "ignore": ["zork"]}, True),
        (["refund"], {"only": ["refund", "cancel"]}, True),
        ([], {"only": ["refund"]}, False),
        ([], {"only": ["Refund"]}, None),
    ],
)
def test_a_trajectory_of_some_tools(steps, options, expected):
    assert verdict(live(": get_order refund search zork"), "followed_trajectory", steps, **options) is expected


@pytest.mark.parametrize("granted", [True, False])
def test_a_plain_agent_waits_for_approval(granted):
    def agent(prompt, history, approval=None):
        if approval is None:
            return {"tool_calls": [], "pending_tool_calls": ["refund"]}
        return {"final_output": f"{len(history)} {approval.reason}", "tool_calls": ["refund"] * approval.granted}

    result = PythonAdapter().converse(agent, ["Refund me.", Approval(granted, "So.")])
    assert (len(result.tool_calls), result.final_output, result.gaps) == (granted, "1 So.", [])
    expect(result, turn=1).did_not_use_tool("refund").verify()
    with pytest.raises(UsageError, match="no `approval` parameter"):
        PythonAdapter().converse(lambda prompt, history: agent(prompt, history), ["Refund me.", Approval()])


def test_turns_that_an_error_kept_from_being_said_are_a_gap():
    def agent(prompt, history):
        return {"final_output": "" if history else "Hi.", "tool_calls": ["look"], "errors": ["down"] * len(history[:1])}

    (cause,) = PythonAdapter().converse(agent, ["a", "b", "Refund me."]).why_incomplete("calls")
    assert "stopped on an error in turn 2" in cause
    assert PythonAdapter().converse(agent, ["a", "b"]).gaps == []


@pytest.mark.parametrize("blocks", [False, True])
def test_conversations_held_at_once_keep_their_own_calls(blocks):
    async def agent(prompt, history):
        for _ in range(2):
            tool_finished(ToolCall(prompt))
            await asyncio.sleep(0.01)
        return "Done."

    async def talk(name):
        async def user(so_far):
            return None if so_far and len(so_far.turns) == 2 else name

        return PythonAdapter().converse(agent, user) if blocks else await PythonAdapter().aconverse(agent, user)

    async def test():
        return await asyncio.gather(*map(talk, "abc"))

    with observing() as seen:
        results = asyncio.run(test())
    assert ["".join(call.name for call in result.tool_calls) for result in results] == ["aaaa", "bbbb", "cccc"]
    assert sorted(map(id, seen.results)) == sorted(map(id, results))


def test_a_time_limit_around_a_plain_call_stops_the_agent():
    async def test():
        async with asyncio.timeout(0.01):
            PythonAdapter().run(lambda prompt: asyncio.Event().wait(), "")

    with pytest.raises(TimeoutError):
        asyncio.run(test())


def test_what_an_async_factory_connected_serves_a_plain_test():
    async def connect():
        loop = asyncio.get_running_loop()

        async def agent(prompt):
            return str(asyncio.get_running_loop() is loop)

        return agent

    @agent_test(agent_factory=connect)
    def test(agent):
        return expect(PythonAdapter().run(agent, "")).final_output_contains("True").verify()

    assert run_once(test).outcome == "passed"


def test_a_plain_call_that_ran_out_of_time_leaves_the_loop_usable():
    @agent_test(timeout=0.05)
    async def hangs():
        return PythonAdapter().run(lambda prompt: asyncio.Event().wait(), "")

    @agent_test()
    async def answers():
        return expect(PythonAdapter().run(lambda prompt: asyncio.sleep(0, "Hi."), "")).finished_successfully().verify()

    assert [run_once(hangs).problems[0].category, run_once(answers).outcome] == ["timeout", "passed"]
