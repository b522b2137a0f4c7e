"""The real frameworks and SDKs are replayed with no key, and their tools run for real."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from invar_agents import AgentResult, LangGraphAdapter, OpenAIAgentsAdapter, PydanticAIAdapter, PythonAdapter, expect
from invar_agents.conformance import Ask
from invar_agents_http import Judge, SimulatedUser
from scripted_judge import ScriptedJudge

KEY = "a-key-of-the-loopback-model"


def openai_agents(url, tool):
    from agents import Agent, OpenAIResponsesModel, function_tool
    from openai import AsyncOpenAI

    model = OpenAIResponsesModel("scripted", AsyncOpenAI(base_url=url))
    return OpenAIAgentsAdapter().run(Agent(name="a", model=model, tools=[function_tool(tool)]), "Book.")


def langgraph(url, tool):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    return LangGraphAdapter().run(create_agent(ChatOpenAI(model="m", base_url=url, streaming=True), [tool]), "Book.")


def pydantic_ai(url, tool):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=url, api_key=os.environ["OPENAI_API_KEY"]))
    return PydanticAIAdapter().run(Agent(model, tools=[tool]), "Book.")


@pytest.mark.parametrize("framework", [openai_agents, langgraph, pydantic_ai])
def test_a_framework_is_replayed_until_its_tool_changes(framework, deck, model):
    booked, table = [], "Table 7"

    def book(party: int) -> str:
        """Book a table."""
        booked.append(party)
        return table

    def agent():
        return framework(model.url, book)

    model.script([Ask("book", {"party": 2}), Ask("book", {"party": 3})], "Done.")
    os.environ["OPENAI_API_KEY"] = KEY
    live = deck.record(agent)
    del os.environ["OPENAI_API_KEY"]
    replayed = deck.replay(agent)
    assert (live.error, replayed.error) == (None, None)
    assert (replayed.mode, replayed.path, sorted(booked)) == ("replay", ("book", "book"), [2, 2, 3, 3])
    assert KEY not in deck.file.read_text()

    table = "Table 8"
    changed = deck.replay(agent)
    assert changed.outcome == "unchecked"
    assert 'recorded: "Table 7"\n    now:      "Table 8"' in changed.error
    assert len(model.requests) == 2


def test_parallel_and_streamed_calls_get_their_own_answers_in_any_order(deck, model):
    from openai import AsyncOpenAI, OpenAI

    def ask(text):
        return {"model": "m", "messages": [{"role": "user", "content": text}]}

    client, answers = OpenAI(base_url=model.url, api_key="literal"), []

    def streamed(text):
        chunks = client.chat.completions.create(**ask(text), stream=True)
        return text, "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)

    async def gathered(texts):
        async with AsyncOpenAI(base_url=model.url, api_key="literal") as other:
            replies = await asyncio.gather(*(other.chat.completions.create(**ask(text)) for text in texts))
        return {text: reply.choices[0].message.content for text, reply in zip(texts, replies, strict=True)}

    def agent(order):
        with ThreadPoolExecutor(3) as pool:
            answers.append(dict(pool.map(streamed, "abc"[::order])) | asyncio.run(gathered("xyz"[::order])))
        return "Done"

    model.script(*"123456")
    assert deck.record(lambda: agent(1)).error is None
    assert deck.replay(lambda: agent(-1)).error is None
    assert answers[0] == answers[1]
    assert sorted(answers[1].values()) == list("123456")
    assert len(model.requests) == 6


def test_a_simulated_user_is_replayed_with_a_key_of_its_own(deck, model):
    def agent():
        user = SimulatedUser("A refund.", url=model.url, model="m", auth_env_var="ACTOR_TOKEN")
        return PythonAdapter().converse(lambda said, history: f"Done: {said}", user)

    model.script("Refund order 7.", "Thanks.", "[END]")
    os.environ["ACTOR_TOKEN"] = KEY
    assert deck.record(agent).error is None
    del os.environ["ACTOR_TOKEN"]
    assert deck.replay(agent, "Done: Thanks.").error is None
    assert len(model.requests) == 3


def test_a_judge_is_recorded_even_when_its_verdict_is_cached(deck, monkeypatch):
    def agent():
        judge = Judge(url=served.url, model="m")
        return expect(AgentResult("Go.", "Done, sorry.")).satisfies(judge.reply("It apologises.")).verify()

    monkeypatch.chdir(deck.root)
    with ScriptedJudge() as served:
        agent()
        assert deck.record(agent).error is None
        assert deck.replay(agent).error is None
    assert (len(served.requests), len(deck.exchanges)) == (2, 1)
