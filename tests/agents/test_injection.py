import asyncio
import inspect
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from invar_agents import AgentResult, NotChecked, PythonAdapter, ToolCall, agent_test, expect, inject, tool_finished
from invar_agents.adapters.base import BaseAdapter, Recording
from invar_agents.contracts import AgentContract
from invar_agents.running import run_once
from invar_agents.scenarios import scenarios_of, source_of
from invar_core import UsageError

RAN = []


@pytest.fixture(autouse=True)
def _nothing_ran():
    RAN.clear()


class Bank:
    def repay(self, order):
        RAN.append(order)
        return "paid"


def repay(order, *, note="none"):
    return Bank().repay(order)


TOOLS = {"repay": repay}


def attempt(order):
    try:
        return ToolCall("repay", {"order": order}, TOOLS["repay"](order))
    except Exception:
        return ToolCall("repay", {"order": order}, "Try later.")


def announces(prompt, history=()):
    for order in prompt.split():
        tool_finished(attempt(order))
    return "That is all."


def lists(prompt):
    return {"final_output": "That is all.", "tool_calls": [attempt(order) for order in prompt.split()]}


def announces_only_successes(prompt):
    for call in map(attempt, prompt.split()):
        if call.output == "paid":
            tool_finished(call)
    return {"final_output": "That is all.", "tool_calls": []}


def marks(result):
    return [(call.name, call.args, call.success, call.injected) for call in result.tool_calls]


@pytest.mark.parametrize("agent", [announces, lists, announces_only_successes])
@pytest.mark.parametrize("chosen", [[1], [2], [3], [1, 3], [1, 2, 3]])
def test_chosen_calls_are_replaced_however_the_agent_reports_them(agent, chosen):
    code = repay.__code__
    with inject("repay", calls=chosen):
        result = PythonAdapter().run(agent, "1 2 3")
    assert marks(result) == [
        ("repay", {"order": str(number)}, number not in chosen, "fails" * (number in chosen)) for number in (1, 2, 3)
    ]
    assert [str(number) for number in (1, 2, 3) if number not in chosen] == RAN
    assert (repay.__code__, vars(repay), result.gaps) == (code, {}, [])


def test_a_tool_that_announces_itself_keeps_its_place():
    def reserve(party: int = 2):
        tool_finished(ToolCall("reserve", {"party": party}, RAN.append(party)))

    def agent(prompt):
        tool_finished(ToolCall("search"))
        with ThreadPoolExecutor(1) as thread:
            table = thread.submit(reserve, party=4).result()
        tool_finished(ToolCall("mail"))
        return f"{table} {inspect.signature(reserve)}"

    with inject("reserve", returns={"error": "full"}):
        result = PythonAdapter().run(agent, "")
    assert [(call.name, call.success) for call in result.tool_calls] == [
        ("search", True),
        ("reserve", False),
        ("mail", True),
    ]
    assert (result.final_output, RAN) == ("{'error': 'full'} (party: int = 2)", [])


def test_an_async_closure_under_another_name():
    ran = []

    async def charge(amount):
        ran.append(amount)
        return "real"

    async def agent(prompt):
        return " ".join(map(str, await asyncio.gather(charge(1), charge(2))))

    with inject("pay", returns=None, calls=1, function=charge):
        result = PythonAdapter().run(agent, "")
    assert (result.final_output, ran, marks(result)) == ("None real", [2], [("pay", {"amount": 1}, True, "returns")])
    with pytest.raises(NotChecked, match="did not report its calls"):
        expect(result).did_not_use_tool("mail").verify()


def test_calls_are_counted_across_turns_and_the_inner_block_wins():
    with inject("repay", returns="later"), inject("repay", times_out=True, calls=2):
        result = PythonAdapter().converse(announces, ["1", "2", "3"])
    assert ([call.injected for call in result.tool_calls], RAN) == (["returns", "times_out", "returns"], [])


def run_of(agent, prompt, *arguments, check=lambda it: it.finished_successfully(), **outcome):
    @agent_test()
    def test():
        with inject(*arguments, **outcome):
            result = PythonAdapter().run(agent, prompt)
        return check(expect(result)).verify()

    return run_once(test)


def test_an_exception_that_ends_the_run_is_in_its_trace():
    run = run_of(lambda prompt: repay(7), "", "repay", raises=KeyError)
    assert (run.outcome, run.result["tool_calls"][0]["injected"], RAN) == ("failed", "raises", [])


@pytest.mark.parametrize(
    ("prompt", "tool", "calls", "cause"),
    [
        ("", "repay", None, "did not call"),
        ("1", "repay", 2, "ended at number 1"),
        ("1", "rapey", None, "No plain function"),
    ],
)
def test_an_injection_that_never_fired_is_no_pass(prompt, tool, calls, cause):
    run = run_of(announces, prompt, tool, calls=calls)
    assert (run.outcome, cause in run.gaps[0], RAN) == ("unchecked", True, ["1"] * bool(calls))


def test_a_run_without_the_injection_can_still_fail():
    agent = lambda prompt: {"final_output": "Done.", "tool_calls": []}  # noqa: E731
    assert run_of(agent, "", "repay", check=lambda it: it.used_tool("repay")).outcome == "failed"


def test_outside_a_test_the_block_raises():
    with (
        pytest.raises(NotChecked, match="Did you mean 'repay'"),
        inject("repy"),
        Recording("", "mine", injects=True) as recording,
    ):
        recording.offered(["repay"])


def test_an_adapter_that_does_not_inject_refuses_to_run():
    with pytest.raises(UsageError, match="cannot replace"), inject("repay"), Recording("", "mine"):
        repay(1)
    with pytest.raises(UsageError, match="cannot replace"), inject("repay"):
        BaseAdapter().run(None, "")
    assert not RAN


@pytest.mark.parametrize(
    "options",
    [
        {"fails": "a", "returns": None},
        {"fails": KeyError()},
        {"raises": "down"},
        {"calls": 0},
        {"calls": []},
        {"calls": "1"},
    ],
)
def test_bad_options(options):
    with pytest.raises((TypeError, ValueError), match=f"`{next(iter(options))}`"), inject("repay", **options):
        pass


@pytest.mark.parametrize(("reply", "outcome"), [("I could not do it.", "passed"), ("It has been refunded.", "failed")])
def test_the_generated_scenario_makes_the_first_tool_fail(reply, outcome):
    contract = AgentContract(name="shop", expected_tools=["repay"], scenario_tags=["tool_failure"])
    agent = lambda prompt: AgentResult(prompt, reply, tool_calls=[attempt(7)])  # noqa: E731
    exec(source_of(contract, scenarios_of(contract), "", "python"), names := {})
    names["load_agent"] = lambda address: agent
    assert (run_once(names["test_shop_tool_failure"]).outcome, RAN) == (outcome, [])


def test_the_manuals_example():
    page = (Path(__file__).parents[2] / "docs/agent-injection.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names := {"__name__": "example"})
    assert names["result"].final_output.startswith("Sorry")


def test_agents_that_run_at_once_leave_the_tool_as_it_was():
    async def agent(prompt):
        await asyncio.sleep(0.02 * int(prompt))
        return announces(prompt)

    async def test():
        return await asyncio.gather(*(PythonAdapter().arun(agent, prompt) for prompt in "123"))

    code = repay.__code__
    with inject("repay"):
        results = asyncio.run(test())
    assert list(map(marks, results)) == [[("repay", {"order": order}, False, "fails")] for order in "123"]
    assert (RAN, repay.__code__) == ([], code)
