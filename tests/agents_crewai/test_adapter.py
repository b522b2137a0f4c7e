"""`make test-crewai` runs these, in CrewAI's own environment."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from crewai import LLM, Agent, Crew, Task
from crewai.flow import Flow, listen
from crewai.hooks import register_before_tool_call_hook, unregister_before_tool_call_hook
from crewai.tools import tool
from crewai.tools.tool_failure import ToolFailure

from invar_agents import CrewAIAdapter, expect, inject
from invar_agents.conformance import AdapterConformance, Ask, ScriptedModel
from invar_core import UsageError

SEARCH, BOOK = Ask("search", {"city": "Rome"}), Ask("book", {"party": 2})


class TestCrewAI(AdapterConformance):
    shows_text_beside_calls = False

    def member(self, url, tools, name, **options):
        model = LLM(model="openai/gpt-4o-mini", base_url=url, api_key="scripted", max_retries=0)
        tools = [tool(each.__name__)(each) for each in tools]
        return Agent(role=name, goal="Help.", backstory="Polite.", llm=model, tools=tools, max_retry_limit=0, **options)

    def crew(self, *members, **options):
        task = Task(name="serve", description="{input}", expected_output="A reply.", agent=members[0])
        return Crew(agents=list(members), tasks=[task], tracing=False, **options)

    def build(self, url, tools, name):
        return self.crew(self.member(url, tools, name))

    def run(self, agent, prompt, max_turns):
        agent.agents[0].max_iter = max_turns
        return CrewAIAdapter().run(agent, prompt)

    def ask(self, agent, prompt):
        return agent.kickoff(inputs={"input": prompt}).raw

    @pytest.mark.parametrize("kind", ["crew", "agent", "flow"])
    def test_a_conversation(self, kind):
        member = self.member(self.model.url, self.tools(), "host")

        class Desk(Flow):
            conversational = True

            def route_turn(self, context):
                return "help"

            @listen("help")
            def serve(self):
                return member.kickoff(self.conversation_messages).raw

        agent = {"crew": lambda: self.crew(member), "agent": lambda: member, "flow": Desk}[kind]()
        self.model.script(SEARCH, "Shall I?", BOOK, "Sorry.", "Who?")
        with inject("book"):
            result = self.observe(lambda: CrewAIAdapter().converse(agent, ["I am Al.", "yes"]))
        assert (self.marks(result), result.errors, result.gaps) == (
            [("search", True, ""), ("book", False, "fails")],
            [],
            [],
        )
        assert ([reply.text for reply in result.replies], result.input_tokens) == (["Shall I?", "Sorry."], 400)
        assert [str(self.model.requests[-1]).count(text) for text in ("I am Al.", "Shall I?")] == [1, 1]
        expect(result).did_not_use_tool_before_user_said("book", "yes").verify()
        expect(result, turn=1).did_not_use_tool("book").verify()
        if kind == "flow":
            with pytest.raises(UsageError, match="earlier conversation"):
                CrewAIAdapter().converse(agent, ["Who am I?"])
        else:
            CrewAIAdapter().converse(agent, ["Who am I?"])
            assert "I am Al." not in str(self.model.requests[-1])

    def test_an_injection_into_delegation(self):
        host = self.member(self.model.url, [], "host", allow_delegation=True)
        crew = self.crew(host, self.member(self.model.url, self.tools(), "clerk"))
        delegate = Ask("delegate_work_to_coworker", {"task": "Book.", "context": "Two.", "coworker": "clerk"})
        result = self.injected(delegate, "Sorry.", agent=crew, tool=delegate.name)
        assert (self.marks(result), len(self.model.requests)) == ([(delegate.name, False, "fails")], 2)

    def test_an_injected_value_is_not_cached(self):
        crew = self.crew(self.member(self.model.url, self.tools(), "host", cache=True), cache=True)
        result = self.injected(BOOK, SEARCH, BOOK, "Booked.", agent=crew, returns="Bar stool", calls=1)
        assert [call.output for call in result.tool_calls[::2]] == ["Bar stool", "Table for 2"]

    def test_an_injection_into_a_model_that_asks_for_tools_in_text(self, monkeypatch):
        member = self.member(self.model.url, self.tools(), "host")
        monkeypatch.setattr(type(member.llm), "supports_function_calling", lambda llm: False)
        ask = 'Thought: go\nAction: book\nAction Input: {"party": 2}'
        result = self.injected(ask, "Final Answer: Sorry.", agent=self.crew(member))
        assert (self.marks(result), self.events) == ([("book", False, "fails")], ["heard book"])

    def test_tasks_are_steps_and_not_calls(self):
        result = self.play("Hello.")
        assert (result.steps, result.tool_calls, result.metadata["tasks"]) == (1, [], ["serve"])

    def test_a_forced_answer_is_an_error(self):
        result = self.play(SEARCH, "I give up.", max_turns=1)
        assert (result.final_output, "max_iter" in result.errors[0]) == ("I give up.", True)

    def test_an_exception_is_returned_as_an_error(self):
        assert CrewAIAdapter().run(self.build(self.model.url, [], "host"), "Hello.").errors

    def test_a_tool_keeps_its_own_name(self):
        member = self.member(self.model.url, [], "host")
        member.tools = [tool("Book A Table")(self.tools()[1])]
        result = self.play(Ask("book_a_table", {"party": 2}), "Booked.", agent=self.crew(member))
        assert (self.outcomes(result), result.available_tools) == ([("Book A Table", True)], ["Book A Table"])

    def test_a_crew_that_streams(self):
        result = self.play(
            BOOK, "Booked.", agent=self.crew(self.member(self.model.url, self.tools(), "host"), stream=True)
        )
        assert (self.outcomes(result), result.final_output, result.errors) == ([("book", True)], "Booked.", [])

    def test_one_agent(self):
        self.model.script(BOOK, "Booked.")
        result = CrewAIAdapter().run_agent(self.member(self.model.url, self.tools(), "host"), "Book.")
        assert (self.outcomes(result), result.final_output, result.has_trace) == ([("book", True)], "Booked.", True)

    def test_delegation(self):
        host = self.member(self.model.url, [], "host", allow_delegation=True)
        crew = self.crew(host, self.member(self.model.url, self.tools(), "clerk"))
        delegate = Ask("delegate_work_to_coworker", {"task": "Book.", "context": "Two.", "coworker": "clerk"})
        result = self.play(delegate, BOOK, "It is booked.", "Booked.", agent=crew)
        assert [(call.name, call.agent) for call in result.tool_calls] == [(delegate.name, ""), ("book", "clerk")]

    def test_a_cached_answer_is_no_success(self):
        crew = self.crew(self.member(self.model.url, self.tools(), "host", cache=True), cache=True)
        result = self.play(BOOK, SEARCH, BOOK, "Booked twice.", agent=crew)
        assert self.outcomes(result) == [("book", True), ("search", True), ("book", False)]
        assert self.events.count("ran book") == 1

    def test_work_in_crewais_own_threads(self):
        crew = self.crew(self.member(self.model.url, self.tools(), "host", max_execution_time=60))
        crew.tasks[0].async_execution = True
        assert self.outcomes(self.play(BOOK, "Booked.", agent=crew)) == [("book", True)]

    def test_failures_that_the_agent_is_set_to_ignore(self):
        def pay() -> ToolFailure:
            """Pay."""
            return ToolFailure(message="declined")

        member = self.member(self.model.url, [*self.tools(), pay], "host", tool_failure_policy="ignore")
        member.tools[1].max_usage_count = 1
        turns = [BOOK, Ask("book", {"party": 3}), Ask("pay"), Ask("teleport"), "Done."]
        result = self.play(*turns, agent=self.crew(member))
        assert self.outcomes(result) == [("book", True), ("book", False), ("pay", False), ("teleport", False)]

    def test_a_call_that_a_hook_blocks(self):
        def block(context):
            return False

        register_before_tool_call_hook(block)
        try:
            assert self.outcomes(self.play(BOOK, "Booked.")) == [("book", False)]
        finally:
            unregister_before_tool_call_hook(block)

    def test_calls_written_as_text(self, monkeypatch):
        member = self.member(self.model.url, self.tools(), "host")
        monkeypatch.setattr(type(member.llm), "supports_function_calling", lambda self: False)
        act = "Thought: Next.\nAction: {}\nAction Input: {}".format
        turns = [act("search", '{"city": "Rome"}'), act("book", '{"party": 20}'), act("teleport", "{}")]
        result = self.play(*turns, "Thought: Done.\nFinal Answer: Booked.", agent=self.crew(member))
        first, *rest = self.outcomes(result)
        assert (first, set(rest)) == (("search", True), {("book", False), ("teleport", False)})
        assert {call.agent for call in result.tool_calls} == {""}

    def test_crews_in_two_threads_stay_apart(self):
        def names(ask):
            with ScriptedModel(ask, "Done.") as model:
                return self.outcomes(CrewAIAdapter().run(self.build(model.url, self.tools(), "host"), "Go."))

        with ThreadPoolExecutor(2) as threads:
            assert list(threads.map(names, [SEARCH, BOOK])) == [[("search", True)], [("book", True)]]

    def test_each_request_is_priced(self):
        result = self.play(SEARCH, "Found.")
        assert [(request.model, request.tokens) for request in result.usage] == [("gpt-4o-mini", 110)] * 2
        assert result.cost == pytest.approx(2 * (100 * 0.15 + 10 * 0.6) / 1e6)

    def test_normalize_reads_a_finished_run(self):
        self.model.script(SEARCH, Ask("book", {"party": 20}), Ask("teleport"), "Booked.")
        raw = self.build(self.model.url, self.tools(), "host").kickoff(inputs={"input": "Book."})
        result = CrewAIAdapter().normalize("Book.", raw, latency=1.5)
        assert self.outcomes(result) == [("search", True), ("book", False), ("teleport", False)]
        assert (result.latency, result.input_tokens) == (1.5, 400)


def test_an_output_without_messages_has_no_trace():
    result = CrewAIAdapter().normalize("Go.", {"raw": "Done.", "tasks_output": [{"name": "a"}, {"name": "b"}]})
    assert (result.final_output, result.steps, result.has_trace) == ("Done.", 2, False)
