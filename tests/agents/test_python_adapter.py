import asyncio
import subprocess
import sys

import pytest

from invar_agents import AgentResult, NotChecked, PythonAdapter, ToolCall, adapters, expect, tool_finished
from invar_agents.adapters import adapter_class, lookup
from invar_agents.adapters.base import BaseAdapter, wait_for
from invar_agents.observation import observing
from invar_core import UsageError


def booked(prompt):
    return AgentResult(prompt, "Booked.", tool_calls=[ToolCall("book")], steps=7)


async def booked_later(prompt):
    await asyncio.sleep(0)
    return booked(prompt)


class Host:
    def run(self, prompt):
        return booked(prompt).to_dict()


class AsyncHost:
    run = staticmethod(booked_later)


@pytest.mark.parametrize("agent", [booked, booked_later, Host(), AsyncHost()])
@pytest.mark.parametrize("in_loop", [False, True])
def test_kinds_of_agent(agent, in_loop):
    async def test():
        return PythonAdapter().run(agent, "Go.")

    with observing() as seen:
        result = asyncio.run(test()) if in_loop else PythonAdapter().run(agent, "Go.")
    assert (result.input, result.final_output, result.steps, result.tool_calls[0].name) == ("Go.", "Booked.", 7, "book")
    assert result.latency > 0
    assert (seen.results, seen.calls) == ([result], [])


@pytest.mark.parametrize(
    ("reply", "has_trace"),
    [("Hi.", False), ({"final_output": "Hi."}, False), ({"final_output": "Hi.", "tool_calls": []}, True)],
)
def test_a_reply_alone_has_no_trace(reply, has_trace):
    assert PythonAdapter().run(lambda prompt: reply, "Go.").has_trace == has_trace


def test_a_reply_alone_meets_no_step_budget():
    with pytest.raises(NotChecked, match="no figure for steps"):
        expect(PythonAdapter().run(lambda prompt: "Hi.", "Go.")).steps_less_than(3)


def answered(**fields):
    return PythonAdapter().run(lambda prompt: {"final_output": "Paid.", **fields}, "Go.")


@pytest.mark.parametrize(
    "failure", [{"error": "declined"}, {"ok": False}, {"success": "false"}, {"status": "failed"}, {"is_error": True}]
)
def test_a_failed_call_is_no_success_however_it_is_spelt(failure):
    calls = answered(tool_calls=["look", {"name": "pay", "arguments": '{"sum": 5}', **failure}]).tool_calls
    assert [(call.name, call.args, call.success) for call in calls] == [("look", {}, True), ("pay", {"sum": 5}, False)]


def test_an_error_is_not_lost():
    assert not ToolCall("pay", error="declined").success
    assert answered(error="out of credit").errors == answered(errors="out of credit").errors == ["out of credit"]


def test_a_result_survives_its_dict():
    calls = [ToolCall("pay", {"sum": 5}, 0, error="declined", agent="clerk"), ToolCall("look", success=False)]
    result = AgentResult("Go.", "No.", tool_calls=calls, errors=["late"], cost=0.0, input_tokens=3)
    assert AgentResult.from_dict(result.to_dict()) == result


def test_announced_calls_are_the_trace():
    def agent(prompt):
        tool_finished(ToolCall("book"))
        return "Booked."

    result = PythonAdapter().run(agent, "Go.")
    assert ([call.name for call in result.tool_calls], result.has_trace, result.steps) == (["book"], True, 2)


def test_an_exception_keeps_the_trace():
    async def agent(prompt):
        tool_finished(ToolCall("search"))
        raise RuntimeError("lost")

    with observing() as seen, pytest.raises(RuntimeError):
        PythonAdapter().run(agent, "Go.")
    assert (seen.results[0].tool_calls[0].name, seen.results[0].errors) == ("search", ["RuntimeError: lost"])


@pytest.mark.parametrize(
    ("agent", "message"),
    [(3, "not int"), (lambda prompt: None, "returned NoneType"), (lambda prompt: {"output": "Hi."}, "'final_output'")],
)
def test_what_is_not_an_agent(agent, message):
    with pytest.raises(TypeError, match=message):
        PythonAdapter().run(agent, "Go.")


def test_runs_share_a_loop_but_not_a_failed_runs_tasks():
    tasks = []

    async def failing():
        tasks.append(asyncio.create_task(asyncio.sleep(60)))
        raise KeyError

    async def loop():
        return asyncio.get_running_loop()

    with pytest.raises(KeyError):
        wait_for(failing())
    assert tasks[0].cancelled()
    assert wait_for(loop()) is tasks[0].get_loop()


def test_a_subclass_needs_only_normalize():
    class Shouting(BaseAdapter):
        def normalize(self, prompt, raw_result):
            return AgentResult(prompt, raw_result["final_output"].upper())

    assert Shouting().run(Host(), "Go.").final_output == "BOOKED."


def test_adapters_are_found_by_name():
    assert adapter_class("python") is PythonAdapter
    assert adapter_class("Pydantic-AI") is adapters.PydanticAIAdapter
    with pytest.raises(UsageError, match="Did you mean 'langgraph'"):
        adapter_class("langraph")


def test_a_missing_adapter_names_its_plugin_when_used():
    assert "crewai" not in lookup.kernel_at(lookup.Path.cwd()).registry.collect("invar_agent_adapters")
    missing = adapters.CrewAIAdapter
    with pytest.raises(UsageError, match="invar-agents-crewai, which is not installed"):
        missing()


def test_importing_the_names_loads_no_framework():
    code = f"""
import sys
from invar_agents import {", ".join(name for name in adapters.__all__ if name.endswith("Adapter"))}
print({{"agents", "httpx", "langchain_core", "langgraph", "openai", "pydantic_ai"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
