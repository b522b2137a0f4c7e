import asyncio

import pytest
from openai import AsyncOpenAI
from pydantic import BaseModel
from pydantic_ai import Agent, ApprovalRequired, DeferredToolRequests, ModelRetry, ToolFailed, UsageLimits
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from invar_agents import PydanticAIAdapter
from invar_agents.conformance import AdapterConformance, Ask

SEARCH = Ask("search", {"city": "Rome"})


class Booking(BaseModel):
    table: int


class TestPydanticAI(AdapterConformance):
    def build(self, url, tools, name, **options):
        provider = OpenAIProvider(openai_client=AsyncOpenAI(base_url=url, api_key="scripted", max_retries=0))
        return Agent(OpenAIChatModel("scripted", provider=provider), tools=tools, name=name, **options)

    def run(self, agent, prompt, max_turns):
        return PydanticAIAdapter().run(agent, prompt, usage_limits=UsageLimits(request_limit=max_turns))

    def ask(self, agent, prompt):
        async def nested():
            return await agent.run(prompt)

        return asyncio.run(nested()).output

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
