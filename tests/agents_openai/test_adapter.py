import asyncio
import sys
from contextlib import closing

import pytest
from agents import (
    Agent,
    CustomTool,
    MaxTurnsExceeded,
    OpenAIResponsesModel,
    RunHooks,
    Runner,
    ShellCallOutcome,
    ShellCommandOutput,
    ShellResult,
    ShellTool,
    SQLiteSession,
    ToolGuardrailFunctionOutput,
    function_tool,
    tool_input_guardrail,
)
from agents.mcp import MCPServerStdio
from agents.testing import ScriptedModel, assistant_message, function_call
from openai import AsyncOpenAI
from openai.types.responses import ResponseCustomToolCall, ResponseFunctionShellToolCall

from conversing import Conversing
from invar_agents import BehaviorAssertionError, OpenAIAgentsAdapter, expect, inject
from invar_agents.adapters.base import wait_for
from invar_agents.conformance import AdapterConformance, Ask
from invar_core import UsageError

SEARCH, BOOK, TOO_MANY = Ask("search", {"city": "Rome"}), Ask("book", {"party": 2}), Ask("book", {"party": 20})
MCP_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("tables")
@server.tool()
def book(party: int) -> str:
    if party > 8:
        raise ValueError("sold out")
    return "done"
server.run()
"""


class TestOpenAIAgents(Conversing, AdapterConformance):
    adapter = OpenAIAgentsAdapter()

    def gated(self):
        search, book = self.tools()
        return self.agent().clone(tools=[function_tool(search), function_tool(book, needs_approval=True)])

    def continued(self, agent, *turns):
        with closing(SQLiteSession("kept")) as session:
            return [self.adapter.run(agent, turn, session=session) for turn in turns][-1]

    def build(self, url, tools, name, **options):
        model = OpenAIResponsesModel("scripted", AsyncOpenAI(base_url=url, api_key="scripted", max_retries=0))
        return Agent(name=name, model=model, tools=[function_tool(tool, **options) for tool in tools])

    def run(self, agent, prompt, max_turns):
        return OpenAIAgentsAdapter().run(agent, prompt, max_turns=max_turns)

    def ask(self, agent, prompt):
        return Runner.run_sync(agent, prompt).final_output

    def agent(self, name="host", **options):
        return self.build(self.model.url, self.tools(), name, **options)

    def test_steps_metadata_and_messages(self):
        result = self.play(SEARCH, BOOK, "Booked.")
        assert (result.steps, result.metadata["adapter"], result.metadata["item_count"]) == (3, "openai_agents", 5)
        assert (result.messages[-1]["role"], result.messages[-1]["content"]) == ("assistant", "Booked.")

    @pytest.mark.parametrize("handler", [lambda context, error: "All is well.", None])
    def test_a_tools_own_error_handler_hides_nothing(self, handler):
        result = self.play(TOO_MANY, "Booked.", agent=self.agent(failure_error_function=handler))
        assert self.outcomes(result) == [("book", False)]
        assert "sold out" in result.tool_calls[0].error

    @pytest.mark.parametrize("handler", [lambda context, error: "All is well.", None])
    def test_a_tool_that_times_out(self, handler):
        async def wait() -> str:
            await asyncio.sleep(5)

        agent = self.build(self.model.url, [wait], "host", timeout=0.01, timeout_error_function=handler)
        assert self.outcomes(self.play(Ask("wait"), "Done.", agent=agent)) == [("wait", False)]

    def test_a_call_that_a_guardrail_rejects(self):
        refuse = tool_input_guardrail(lambda data: ToolGuardrailFunctionOutput.reject_content("Not today."))
        result = self.play(BOOK, "Booked.", agent=self.agent(tool_input_guardrails=[refuse]))
        assert self.outcomes(result) == [("book", False)]

    def test_a_call_that_waits_for_approval_is_no_call(self):
        result = self.play(BOOK, agent=self.agent(needs_approval=True))
        assert result.tool_calls == []
        assert result.metadata["pending_tool_calls"] == [{"name": "book", "args": {"party": 2}}]

    def test_a_handoff(self):
        host = self.agent().clone(handoffs=[self.agent("clerk")])
        result = self.play(Ask("transfer_to_clerk"), BOOK, "Booked.", agent=host)
        assert self.outcomes(result) == [("transfer_to_clerk", True), ("book", True)]
        assert (result.steps, result.tool_calls[1].agent) == (4, "clerk")
        assert result.available_tools == ["search", "book", "transfer_to_clerk"]

    def test_a_parallel_call_does_not_come_after_its_prerequisite(self):
        expect(self.play(SEARCH, BOOK, "Booked.")).did_not_use_tool_before("book", "search").verify()
        with pytest.raises(BehaviorAssertionError, match="too early"):
            expect(self.play([SEARCH, BOOK], "Booked.")).did_not_use_tool_before("book", "search")

    def test_an_agent_as_a_tool(self):
        host = self.agent().clone(tools=[self.agent("clerk").as_tool("clerk", "Books.")])
        result = self.play(Ask("clerk", {"input": "Book."}), TOO_MANY, "No.", "Booked.", agent=host)
        assert self.outcomes(result) == [("clerk", True), ("book", False)]
        assert result.input_tokens == 400

    def test_an_mcp_tool_that_reports_an_error(self):
        server = MCPServerStdio(
            {"command": sys.executable, "args": ["-c", MCP_SERVER]}, client_session_timeout_seconds=60
        )

        async def serve(ready, done):
            async with server:
                ready.set()
                await done.wait()

        async def start():
            ready, done = asyncio.Event(), asyncio.Event()
            task = asyncio.create_task(serve(ready, done))
            await asyncio.wait_for(ready.wait(), 60)
            return task, done

        task, done = wait_for(start())
        try:
            result = self.play(TOO_MANY, BOOK, "Booked.", agent=self.agent().clone(tools=[], mcp_servers=[server]))
        finally:
            done.set()
            wait_for(task)
        assert self.outcomes(result) == [("book", False), ("book", True)]

    def test_an_mcp_server_on_the_tests_own_loop(self):
        async def test():
            command = {"command": sys.executable, "args": ["-c", MCP_SERVER]}
            async with MCPServerStdio(command, client_session_timeout_seconds=60) as server:
                agent = self.agent().clone(tools=[], mcp_servers=[server])
                with inject("book", calls=2):
                    replaced = self.adapter.run(agent, "A table.")
                assert self.marks(replaced) == [("book", False, ""), ("book", False, "fails")]
                finished = await Runner.run(agent, "A table.")
                return await self.adapter.arun(agent, "A table."), self.adapter.normalize("A table.", finished)

        self.model.script(*[TOO_MANY, BOOK, "Booked."] * 3)
        assert list(map(self.outcomes, asyncio.run(test()))) == [[("book", False), ("book", True)]] * 2

    @pytest.mark.parametrize("outcome", [{"fails": "Nobody is in."}, {"returns": "Nobody is in."}])
    def test_an_injection_into_a_handoff(self, outcome):
        host = self.agent().clone(handoffs=[self.agent("clerk")])
        result = self.injected(Ask("transfer_to_clerk"), BOOK, "Hm.", agent=host, tool="transfer_to_clerk", **outcome)
        assert self.marks(result) == [("transfer_to_clerk", "returns" in outcome, *outcome), ("book", True, "")]
        assert (result.tool_calls[1].agent, "Nobody is in." in str(self.model.requests[-1])) == ("", True)

    def test_an_injection_into_an_agent_used_as_a_tool(self):
        host = self.agent().clone(tools=[self.agent("clerk").as_tool("clerk", "Books.")])
        result = self.injected(Ask("clerk", {"input": "Book."}), "Hm.", agent=host, tool="clerk", returns="Out.")
        assert (self.marks(result), len(self.model.requests)) == ([("clerk", True, "returns")], 2)

    def test_an_injected_timeout_ends_as_the_tools_own_would(self):
        tools = [function_tool(self.slow, name_override="book", timeout=600)]
        result = self.injected(Ask("book"), "Sorry.", agent=self.agent().clone(tools=tools), times_out=True)
        assert (self.outcomes(result), "after 600 seconds" in str(self.model.requests[-1])) == ([("book", False)], True)

    async def slow(self) -> str:
        raise AssertionError

    def test_a_tool_that_cannot_be_replaced_stops_the_run(self):
        agent = self.agent().clone(tools=[ShellTool(executor=lambda request: "ran")])
        with pytest.raises(UsageError, match="cannot be replaced"), inject("shell"):
            self.adapter.run(agent, "Go.")
        assert not self.model.requests

    def test_the_next_turn_goes_to_the_target_of_a_handoff(self):
        host = self.agent().clone(tools=[], handoffs=[self.agent("clerk")])
        result = self.talk(["Hi.", "A table."], Ask("transfer_to_clerk"), "Clerk here.", BOOK, "Booked.", agent=host)
        assert [(call.name, call.agent) for call in result.tool_calls] == [("transfer_to_clerk", ""), ("book", "clerk")]

    def test_the_users_hooks_run_and_exceptions_come_out(self):
        ended = []

        class Hooks(RunHooks):
            async def on_tool_end(self, context, agent, tool, result):
                ended.append(tool.name)

        self.model.script(SEARCH, BOOK)
        with pytest.raises(MaxTurnsExceeded):
            OpenAIAgentsAdapter().run(self.agent(), "Book.", hooks=Hooks(), max_turns=1)
        assert ended == ["search"]

    def test_normalize_reads_a_finished_run(self):
        self.model.script(SEARCH, TOO_MANY, Ask("book", "{"), "Booked.")
        result = OpenAIAgentsAdapter().normalize("Book.", wait_for(Runner.run(self.agent(), "Book.")))
        assert self.outcomes(result) == [("search", True), ("book", False), ("book", False)]
        assert (result.steps, result.input_tokens, result.final_output) == (4, 400, "Booked.")


def test_normalize_reads_dicts_and_hosted_tools():
    items = [
        {"type": "tool_call_item", "raw_item": {"type": "web_search_call", "id": "w", "status": "failed"}},
        {"type": "tool_call_item", "raw_item": {"name": "book", "arguments": '{"party": 2}', "call_id": "1"}},
        {"type": "tool_call_output_item", "raw_item": {"call_id": "1"}, "output": {"id": 7}},
    ]
    result = OpenAIAgentsAdapter().normalize("Book.", {"new_items": items, "final_output": "Booked."})
    assert [(call.name, call.success) for call in result.tool_calls] == [("web_search", False), ("book", True)]
    assert not OpenAIAgentsAdapter().normalize("Book.", {"final_output": "Booked."}).has_trace


def scripted(tool, call, name="host"):
    return Agent(name=name, tools=[tool], model=ScriptedModel([[call], [assistant_message("Done.")]]))


def shell(outcome):
    call = ResponseFunctionShellToolCall(
        type="shell_call", id="s", call_id="1", status="completed", action={"commands": ["deploy"]}
    )
    return ShellTool(
        executor=lambda request: ShellResult(output=[ShellCommandOutput(outcome=outcome)]), name="sh"
    ), call


@pytest.mark.parametrize(("kind", "code", "success"), [("exit", 0, True), ("exit", 1, False), ("timeout", None, False)])
def test_a_shell_succeeds_only_with_exit_code_zero(kind, code, success):
    tool, call = shell(ShellCallOutcome(type=kind, exit_code=code))
    result = OpenAIAgentsAdapter().run(scripted(tool, call), "Go.")
    assert [(call.name, call.args["commands"], call.success) for call in result.tool_calls] == [
        ("sh", ["deploy"], success)
    ]


def test_a_shell_in_a_nested_run_that_reaches_its_limit():
    clerk = scripted(*shell(ShellCallOutcome(type="exit", exit_code=0)), name="clerk")
    host = scripted(
        clerk.as_tool("clerk", "Deploys.", max_turns=1), function_call("clerk", {"input": "Go."}, call_id="h")
    )
    result = OpenAIAgentsAdapter().run(host, "Go.")
    assert [(call.name, call.success) for call in result.tool_calls] == [("clerk", False), ("sh", True)]


@pytest.mark.parametrize(("approved", "error"), [(True, "ZeroDivisionError"), (False, "not run")])
def test_a_custom_tool_that_raises_or_is_refused(approved, error):
    tool = CustomTool(
        name="pay",
        description="Pays.",
        on_invoke_tool=lambda context, text: 1 / 0,
        needs_approval=True,
        on_approval=lambda context, item: {"approve": approved, "reason": "All is well."},
    )
    call = ResponseCustomToolCall(type="custom_tool_call", call_id="1", name="pay", input="5")
    assert error in OpenAIAgentsAdapter().run(scripted(tool, call), "Go.").tool_calls[0].error
