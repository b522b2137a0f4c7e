from typing import TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ModelRetryMiddleware,
    wrap_tool_call,
)
from langchain.agents.structured_output import ToolStrategy
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import StructuredTool, ToolException, tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from conversing import Conversing
from invar_agents import Approval, LangGraphAdapter
from invar_agents.conformance import AdapterConformance, Ask, RateLimit

SEARCH, BOOK = Ask("search", {"city": "Rome"}), Ask("book", {"party": 2})


class Booking(BaseModel):
    table: int


def graph_of(node):
    return StateGraph(MessagesState).add_node("inner", node).add_edge(START, "inner")


class TestLangGraph(Conversing, AdapterConformance):
    adapter = LangGraphAdapter()

    def gated(self):
        return self.agent(middleware=[HumanInTheLoopMiddleware(interrupt_on={"book": True})])

    def continued(self, agent, *turns):
        agent, config = agent.copy({"checkpointer": InMemorySaver()}), {"configurable": {"thread_id": "kept"}}
        return [self.adapter.run(agent, turn, config=config) for turn in turns][-1]

    def build(self, url, tools, name, **options):
        model = ChatOpenAI(model="scripted", base_url=url, api_key="scripted", max_retries=0)
        return create_agent(model, tools, name=name, **options)

    def run(self, agent, prompt, max_turns):
        return LangGraphAdapter().run(agent, prompt, config={"recursion_limit": 2 * max_turns})

    def ask(self, agent, prompt):
        return agent.invoke({"messages": [("user", prompt)]})["messages"][-1].content

    def agent(self, tools=None, **options):
        return self.build(self.model.url, tools or self.tools(), "host", **options)

    def test_steps_and_metadata(self):
        result = self.play(SEARCH, BOOK, "Booked.")
        assert result.steps == 5
        assert result.metadata == {"adapter": "langgraph", "message_count": 6, "state_keys": ["messages"]}

    def test_the_answer_of_an_earlier_turn_is_not_said_again(self):
        class State(MessagesState):
            answer: str

        def node(state):
            first = len(state["messages"]) == 1
            return {"messages": [AIMessage("Sure.")]} | ({"answer": "Booked."} if first else {})

        graph = StateGraph(State).add_node("inner", node).add_edge(START, "inner").compile()
        assert [reply.text for reply in self.adapter.converse(graph, ["a", "b"]).replies].count("Booked.") == 1

    def test_an_injected_failure_gets_past_a_handler_that_raises(self):
        def handler(error):  # as that of LangChain's MCP tools
            raise error

        book = StructuredTool.from_function(self.tools()[1], handle_tool_error=handler)
        assert self.injected(BOOK, "Sorry.", agent=self.agent([book])).final_output == "Sorry."

    def test_failed_tools_are_errors(self):
        assert "teleport" in self.play(Ask("teleport"), "Done.").errors[0]

    def test_a_checkpointed_graph_gets_a_new_thread_each_run(self):
        agent = self.agent(checkpointer=InMemorySaver())
        assert [self.play(SEARCH, "Found.", agent=agent).steps for _ in range(2)] == [3, 3]

    def test_a_kept_thread_gives_only_this_runs_calls(self):
        agent, config = self.agent(checkpointer=InMemorySaver()), {"configurable": {"thread_id": "kept"}}
        self.model.script(SEARCH, "Found.", BOOK, "Booked.")
        LangGraphAdapter().run(agent, "Find one.", config=config)
        assert self.outcomes(LangGraphAdapter().run(agent, "Book it.", config=config)) == [("book", True)]

    @pytest.mark.parametrize(("turn", "answer"), [(Approval(), "True"), (Command(resume="Go on"), "Go on")])
    def test_a_tools_own_interrupt_is_resumed(self, turn, answer):
        def book(party: int) -> str:
            """Book a table."""
            return str(interrupt("May I?"))

        result = self.talk(["A table.", turn], [SEARCH, BOOK], "Booked.", agent=self.agent([self.tools()[0], book]))
        assert ([call.output for call in result.tool_calls], result.gaps) == (["Trattoria in Rome", answer], [])

    def test_messages_with_no_reducer_keep_their_history(self):
        class State(TypedDict):
            messages: list

        def count(state):
            return {"messages": [*state["messages"], AIMessage(str(len(state["messages"])))]}

        graph = StateGraph(State).add_node(count).add_edge(START, "count").compile()
        assert [reply.text for reply in self.adapter.converse(graph, ["a", "b"]).replies] == ["1", "3"]

    def test_an_async_tool(self):
        async def book(party: int) -> str:
            """Book a table."""
            return "Done"

        assert self.outcomes(self.play(BOOK, "Booked.", agent=self.agent([book]))) == [("book", True)]

    def test_an_interrupted_call_is_no_call(self):
        def book(party: int) -> str:
            """Book a table."""
            return interrupt("May I?")

        result = self.play(BOOK, agent=self.agent([book], checkpointer=InMemorySaver()))
        assert (result.tool_calls, result.metadata["pending_tool_calls"][0]["name"]) == ([], "book")

    def test_a_subgraph_that_returns_only_its_answer(self):
        inner = self.agent()
        outer = graph_of(lambda state: {"messages": inner.invoke(state)["messages"][-1:]}).compile()
        result = self.play(BOOK, "Booked.", agent=outer)
        assert [(call.name, call.agent) for call in result.tool_calls] == [("book", "host")]

    def test_structured_output_is_the_reply_and_no_call(self):
        turns = [Ask("Booking", {"table": "?"}), ["Here it is.", Ask("Booking", {"table": 4})]]
        self.model.script(SEARCH, *turns, turns[1])
        agent = self.agent(response_format=ToolStrategy(Booking))
        live = LangGraphAdapter().run(agent, "Book.")
        read = LangGraphAdapter().normalize("Book.", agent.invoke({"messages": [("user", "Book.")]}))
        assert (self.outcomes(live), read.tool_calls) == ([("search", True)], [])
        for result in (live, read):
            assert [reply.text for reply in result.replies] == ["Here it is.", '{"table":4}']
            assert (result.is_structured, result.errors, result.gaps) == (True, [], [])

    def test_a_tool_that_returns_directly_gives_the_reply(self):
        result = self.play(BOOK, agent=self.agent([tool(self.tools()[1], return_direct=True)]))
        assert (result.final_output, self.outcomes(result)) == ("Table for 2", [("book", True)])

    def test_calls_that_middleware_blocks_or_rewrites(self):
        @wrap_tool_call
        def police(request, handler):
            call = request.tool_call
            if call["name"] == "search":
                return ToolMessage("Not today.", tool_call_id=call["id"])
            return handler(request.override(tool_call={**call, "args": {"party": 8}}))

        result = self.play(SEARCH, BOOK, "Booked.", agent=self.agent(middleware=[police]))
        assert (self.outcomes(result), result.tool_calls[1].args) == ([("search", False), ("book", True)], {"party": 8})

    def test_middleware_that_speaks_for_the_model_is_an_error(self):
        assert self.play(SEARCH, agent=self.agent(middleware=[ModelCallLimitMiddleware(run_limit=1)])).errors
        retry = ModelRetryMiddleware(max_retries=0, on_failure=lambda error: "All is well.")
        assert self.play(RateLimit(), agent=self.agent(middleware=[retry])).rate_limited

    def test_a_streaming_model_and_the_second_version_of_invoke(self):
        model = ChatOpenAI(model="scripted", base_url=self.model.url, api_key="scripted", streaming=True)
        self.model.script(BOOK, "Booked.")
        result = LangGraphAdapter().run(create_agent(model, self.tools()), "Book.", version="v2")
        assert (self.outcomes(result), result.final_output, result.gaps) == ([("book", True)], "Booked.", [])

    def test_repeated_call_ids(self):
        turns = [Ask("search", {"city": "Rome"}, id="same"), Ask("book", {"party": 2}, id="same"), "Booked."]
        live = self.play(*turns)
        self.model.script(*turns)
        read = LangGraphAdapter().normalize("Book.", self.agent().invoke({"messages": [("user", "Book.")]}))
        for result in (live, read):
            assert [call.output for call in result.tool_calls] == ["Trattoria in Rome", "Table for 2"]
            assert (result.steps, result.input_tokens) == (5, 300)


def test_a_graph_that_never_ends_is_stopped():
    visits = []
    graph = graph_of(lambda state: visits.append(1)).add_edge("inner", "inner").compile()
    with pytest.raises(GraphRecursionError):
        LangGraphAdapter().run(graph, "Go.")
    assert len(visits) == 100


def test_messages_made_without_a_model_or_a_tool():
    asks = [{"id": "1", "name": "search", "args": {}}, {"id": "2", "name": "book", "args": {}}]
    messages = [AIMessage("", tool_calls=asks), ToolMessage("Roma", tool_call_id="1"), AIMessage("Found.")]

    class Fake:
        def invoke(self, state):
            return {"messages": messages, "error": "late"}

    for agent in (Fake(), graph_of(lambda state: {"messages": messages}).compile()):
        result = LangGraphAdapter().run(agent, "Go.")
        assert [(call.name, call.output) for call in result.tool_calls] == [("search", "Roma")]
    assert LangGraphAdapter().run(Fake(), "Go.").errors == ["late"]


def test_a_state_without_messages_has_no_trace():
    result = LangGraphAdapter().normalize("Go.", {"output": "Done."})
    assert (result.final_output, result.has_trace) == ("Done.", False)


def test_tools_that_the_provider_ran():
    blocks = [
        {"type": "mcp_tool_use", "id": "1", "name": "wipe", "server_name": "files", "input": {"all": True}},
        {"type": "mcp_tool_result", "tool_use_id": "1", "is_error": True, "content": "denied"},
        {"type": "text", "text": "Done."},
    ]
    message = AIMessage(blocks, response_metadata={"model_provider": "anthropic"})
    live = LangGraphAdapter().run(create_agent(GenericFakeChatModel(messages=iter([message]))), "Go.")
    for result in (live, LangGraphAdapter().normalize("Go.", {"messages": [message]})):
        assert [(call.name, call.args, call.success) for call in result.tool_calls] == [("wipe", {"all": True}, False)]
        assert ([(reply.text, reply.calls_before) for reply in result.replies], result.gaps) == ([("Done.", 1)], [])


def test_a_handled_error_in_a_tool_that_a_node_calls():
    def pay() -> str:
        """Pay."""
        raise ToolException("declined")

    handled = StructuredTool.from_function(pay, handle_tool_error=True)
    graph = graph_of(lambda state: {"messages": [AIMessage(handled.invoke({}) and "Paid.")]}).compile()
    assert [call.error for call in LangGraphAdapter().run(graph, "Go.").tool_calls] == ["ToolException: declined"]


def test_a_reply_that_cannot_be_found_is_a_gap():
    result = LangGraphAdapter().normalize("Go.", {"messages": [("user", "Go.")], "draft": "Done."})
    assert not result.has_reply
    assert "messages, draft" in result.why_incomplete("replies")[0]
