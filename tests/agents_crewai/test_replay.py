"""A crew is replayed with no key, and its tools run for real."""

from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool

from invar_agents import CrewAIAdapter
from invar_agents.conformance import Ask, ScriptedModel
from replaying import Deck


def test_a_crew_is_replayed_until_its_tool_changes(tmp_path, monkeypatch):
    deck, tables = Deck(tmp_path), ["Table 8", "Table 7", "Table 7"]

    @tool("book")
    def book(party: int) -> str:
        """Book a table."""
        return tables.pop()

    def agent():
        llm = LLM(model="openai/gpt-4o-mini", base_url=model.url)
        member = Agent(role="host", goal="Help.", backstory="Polite.", llm=llm, tools=[book], max_retry_limit=0)
        task = Task(description="{input}", expected_output="A reply.", agent=member)
        return CrewAIAdapter().run(Crew(agents=[member], tasks=[task], tracing=False), "Book.")

    with ScriptedModel(Ask("book", {"party": 2}), "Done.") as model:
        monkeypatch.setenv("OPENAI_API_KEY", "loopback-key")
        assert deck.record(agent).error is None
        monkeypatch.delenv("OPENAI_API_KEY")
        assert deck.replay(agent).error is None
        changed = deck.replay(agent)
    assert (changed.outcome, '"Table 8"' in changed.error, len(model.requests)) == ("unchecked", True, 2)
