"""Injection wraps functions that the SDK keeps private, and changes from one version to the next."""

import asyncio
from types import SimpleNamespace

import pytest
from agents import Agent, OpenAIChatCompletionsModel
from agents.run_internal import tool_execution, turn_resolution
from openai import AsyncOpenAI

from invar_agents import OpenAIAgentsAdapter, agent_test, inject
from invar_agents.conformance import ScriptedModel
from invar_agents.running import run_once
from invar_agents_openai import listening
from invar_agents_openai.injecting import wrap_execution

INVOKE = "_invoke_function_tool_with_metadata"


@pytest.fixture
def model():
    with ScriptedModel("Done") as scripted:
        yield scripted


@pytest.fixture(autouse=True)
def unwrapped(monkeypatch):
    monkeypatch.setattr(turn_resolution, "execute_handoffs", turn_resolution.execute_handoffs)
    monkeypatch.setattr(listening, "_wrap_execution", listening._wrap_execution.__wrapped__)


def test_further_arguments_are_passed_on(monkeypatch):
    async def invoke(**given):
        return given

    monkeypatch.setattr(tool_execution, INVOKE, invoke)
    wrap_execution(lambda request: None, print)
    given = {"function_tool": SimpleNamespace(name="pay"), "context": None, "arguments": "{}", "producer": 1}
    assert asyncio.run(getattr(tool_execution, INVOKE)(**given)) == given


def test_an_unknown_version_is_not_the_agents_failure(monkeypatch, model):
    monkeypatch.delattr(tool_execution, INVOKE)
    client = AsyncOpenAI(base_url=model.url, api_key="x")

    @agent_test()
    def test():
        with inject("pay"):
            return OpenAIAgentsAdapter().run(Agent(name="a", model=OpenAIChatCompletionsModel("m", client)), "Pay.")

    run = run_once(test)
    assert (run.outcome, "This version of openai-agents" in run.error) == ("unchecked", True)
