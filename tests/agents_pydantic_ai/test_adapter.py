import asyncio

import pytest
from openai import AsyncOpenAI
from pydantic import BaseModel
from pydantic_ai import (
    Agent,
    ApprovalRequired,
    CallDeferred,
    DeferredToolRequests,
    DeferredToolResults,
    FunctionToolset,
    ModelRetry,
    Tool,
    ToolFailed,
    UsageLimits,
)
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelResponse, NativeToolCallPart, NativeToolReturnPart, TextPart, ThinkingPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from conversing import Conversing
from invar_agents import Approval, PydanticAIAdapter, inject
from invar_agents.adapters.base import wait_for
from invar_agents.conformance import AdapterConformance, Ask

SEARCH = Ask("search", {"city": "Rome"})


class Booking(BaseModel):
    table: int


class TestPydanticAI(Conversing, AdapterConformance):
    adapter = PydanticAIAdapter()

    def gated(self):
        search, book = self.tools()
        tools = [search, Tool(book, requires_approval=True)]
        return self.build(self.model.url, tools, "host", output_type=[str, DeferredToolRequests])

    def continued(self, agent, first, second):
        return self.adapter.run(agent, second, message_history=wait_for(agent.run(first)).all_messages())

    def build(self, url, tools, name, **options):
        provider = OpenAIProvider(openai_client=AsyncOpenAI(base_url=url, api_key="scripted", max_retries=0))
        return Agent(OpenAIChatModel("scripted", provider=provider), tools=tools, name=name, **options)

    def run(self, agent, prompt, max_turns):
        return PydanticAIAdapter().run(agent, prompt, usage_limits=UsageLimits(request_limit=max_turns))

    def ask(self, agent, prompt):
        async def nested():
            return await agent.run(prompt)

        return asyncio.run(nested()).output

    def test_an_unknown_part_is_a_gap_or_an_error(self):
        # Its OpenAI client drops an unknown block, so the part has to come from a model of Pydantic AI's own.
        part = ThinkingPart("")
        part.part_kind = "hologram"
        agent = Agent(FunctionModel(lambda messages, info: ModelResponse(parts=[part, TextPart("Done.")])))
        assert "hologram" in self.play(agent=agent).why_incomplete("calls")[0]

    def test_an_injection_goes_by_the_name_that_the_model_sees_and_keeps_the_approval(self):
        tools = FunctionToolset(self.tools(), timeout=600).approval_required().prefixed("shop")
        agent = self.build(self.model.url, [], "host", toolsets=[tools], output_type=[str, DeferredToolRequests])
        with inject("shop_book", times_out=True):
            result = self.talk(["A table.", Approval()], Ask("shop_book", {"party": 2}), "Sorry.", agent=agent)
        assert (self.marks(result), self.events) == ([("shop_book", False, "times_out")], ["heard shop_book"])
        assert "Timed out after 600 seconds" in str(self.model.requests[-1])

    def test_an_injection_into_an_output_function(self):
        agent = self.build(self.model.url, [], "host", output_type=[self.tools()[1], str])
        result = self.injected(Ask("final_result", {"party": 2}), "Sorry.", agent=agent)
        assert (self.marks(result), self.events) == ([("book", False, "fails")], ["heard book"])

    def test_a_call_that_runs_elsewhere_is_answered_by_a_turn(self):
        answer = DeferredToolResults(calls={"one": "Bar stool"})
        agent, ask = self.raising(CallDeferred()), Ask("book", id="one")
        result = self.talk(["A table.", answer], ask, "Booked.", agent=agent)
        assert (result.final_output, "Bar stool" in str(self.model.requests[-1])) == ("Booked.", True)
        assert [(call.name, call.output) for call in result.tool_calls] == [("book", "Bar stool")]

    def raising(self, error):
        def book() -> str:
            raise error

        return self.build(self.model.url, [book], "host", output_type=[str, DeferredToolRequests])

    @pytest.mark.parametrize("error", [ModelRetry("sold out"), ToolFailed("sold out")])
    def test_a_failure_that_the_model_is_told_of(self, error):
        result = self.play(Ask("book"), "Booked.", agent=self.raising(error))
        assert (self.outcomes(result), result.final_output) == ([("book", False)], "Booked.")
        assert "sold out" in result.tool_calls[0].error

    def test_a_call_that_waits_for_approval_is_no_call(self):
        result = self.play(Ask("book"), agent=self.raising(ApprovalRequired()))
        assert (result.tool_calls, result.final_output) == ([], "")
        assert result.metadata["pending_tool_calls"] == [{"name": "book", "args": {}}]

    def test_structured_output_is_no_call(self):
        agent = self.build(self.model.url, self.tools(), "host", output_type=Booking)
        result = self.play(SEARCH, Ask("final_result", {"table": 4}), agent=agent)
        assert (self.outcomes(result), result.final_output, result.steps) == ([("search", True)], '{"table":4}', 2)
        assert result.is_structured

    def test_an_output_function_is_a_call(self):
        agent = self.build(self.model.url, [], "host", output_type=self.tools()[1])
        result = self.play(Ask("final_result", {"party": 2}), agent=agent)
        assert (self.outcomes(result), result.final_output) == ([("book", True)], "Table for 2")

    def test_calls_that_a_capability_blocks_rewrites_or_recovers(self):
        class Police(AbstractCapability):
            async def wrap_tool_execute(self, ctx, *, call, tool_def, args, handler):
                return "Not today." if call.tool_name == "search" else await handler(args)

            async def before_tool_execute(self, ctx, *, call, tool_def, args):
                return {"party": args["party"] * 2}

            async def on_tool_execute_error(self, ctx, *, call, tool_def, args, error):
                return "All is well."

        agent = self.build(self.model.url, self.tools(), "host", capabilities=[Police()])
        result = self.play(SEARCH, Ask("book", {"party": 2}), Ask("book", {"party": 5}), "Booked.", agent=agent)
        assert self.outcomes(result) == [("search", False), ("book", True), ("book", False)]
        assert result.tool_calls[1].args == {"party": 4}

    def test_normalize_reads_a_finished_run(self):
        self.model.script(SEARCH, Ask("book", {"party": "many"}), "Booked.")
        raw = asyncio.run(self.build(self.model.url, self.tools(), "host").run("Book."))
        result = PydanticAIAdapter().normalize("Book.", raw)
        assert self.outcomes(result) == [("search", True), ("book", False)]
        assert (result.steps, result.input_tokens, result.messages[-1]["content"]) == (3, 300, "Booked.")


def test_an_agent_of_another_kind_has_no_trace():
    class Other:
        async def run(self, prompt):
            return {"output": "Booked."}

    assert not PydanticAIAdapter().run(Other(), "Book.").has_trace


def test_tools_that_the_provider_ran():
    failure = {"type": "web_search_tool_result_error", "error_code": "unavailable"}
    parts = [NativeToolCallPart("web_search", {}, key) for key in "abc"]
    parts += [NativeToolReturnPart("web_search", "Rome", "a"), NativeToolReturnPart("web_search", failure, "b")]
    agent = Agent(FunctionModel(lambda messages, info: ModelResponse(parts=[*parts, TextPart("Found.")])))
    assert [call.success for call in PydanticAIAdapter().run(agent, "Go.").tool_calls] == [True, False, False]
