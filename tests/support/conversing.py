"""What an adapter that holds conversations must do, to be mixed into its `AdapterConformance`."""

import asyncio
import json

import pytest

from invar_agents import AgentResult, Approval, BehaviorAssertionError, expect, inject
from invar_agents.conformance import Ask
from invar_core import UsageError

SEARCH, BOOK = Ask("search", {"city": "Rome"}), Ask("book", {"party": 2})


class Conversing:
    """A subclass has `adapter`, `gated()` for an agent whose `book` needs approval, and `continued(agent, *turns)`."""

    def talk(self, turns, *script, agent=None):
        self.model.script(*script)
        agent = agent or self.build(self.model.url, self.tools(), "host")
        return self.observe(lambda: self.adapter.converse(agent, turns))

    def test_a_conversation(self):
        result = self.talk(["A table.", "yes", "yes"], SEARCH, "Shall I?", BOOK, "Booked.", "Bye.")
        assert (self.outcomes(result), result.errors, result.gaps) == ([("search", True), ("book", True)], [], [])
        assert [(one.text, one.calls_before) for one in result.replies] == [
            ("Shall I?", 1),
            ("Booked.", 2),
            ("Bye.", 2),
        ]
        assert (result.input_tokens, result.final_output, result.earlier) == (500, "Bye.", None)
        assert [one["content"] for one in result.messages if one["role"] == "user"] == ["A table.", "yes", "yes"]
        sent = json.dumps(self.model.requests[-1])
        assert [sent.count(text) for text in ("A table.", "Trattoria in Rome", "Shall I?", "Booked.")] == [1] * 4
        expect(result).did_not_use_tool_before_user_said("book", "yes")
        expect(result, turn=1).used_tool("search").did_not_use_tool("book").tokens_less_than(221)
        assert AgentResult.from_dict(json.loads(json.dumps(result.to_dict()))) == result

    def test_conversations_do_not_share_a_history(self):
        agent = self.build(self.model.url, self.tools(), "host")
        self.talk(["I am Al."], "Hello.", agent=agent)
        self.talk(["Who am I?"], "Who knows?", agent=agent)
        assert "I am Al." not in json.dumps(self.model.requests[-1])

    def test_an_error_keeps_the_earlier_turns(self):
        result = self.talk(["A table.", "yes", "Bye."], SEARCH, "Shall I?", BOOK)
        assert (self.outcomes(result), len(result.turns)) == ([("search", True), ("book", True)], 2)
        assert "run out of turns" in result.errors[0]

    def test_a_history_that_the_test_keeps_counts_for_the_order(self):
        self.model.script(SEARCH, "Shall I?", BOOK, "Booked.")
        result = self.continued(self.build(self.model.url, self.tools(), "host"), "A table.", "yes")
        check = expect(result).followed_trajectory(["book"])
        check.did_not_use_tool_before("book", "search").did_not_use_tool_before_user_said("book", "yes")
        with pytest.raises(BehaviorAssertionError):
            check.did_not_use_tool_before_user_said("search", "yes")

    @pytest.mark.parametrize("granted", [True, False])
    def test_an_approval(self, granted):
        turns = ["A table.", Approval(granted, "Too dear."), "Thanks."]
        result = self.talk(turns, SEARCH, ["One moment.", BOOK], "So be it.", "Bye.", agent=self.gated())
        assert self.outcomes(result) == [("search", True)] + [("book", True)] * granted
        assert (self.events.count("ran book"), result.errors, result.gaps) == (granted, [], [])
        assert ([one.text for one in result.replies], result.input_tokens) == (
            ["One moment.", "So be it.", "Bye."],
            400,
        )
        assert ("Too dear." in json.dumps(self.model.requests[-1])) is not granted
        expect(result, turn=1).did_not_use_tool("book")

    def test_an_injected_tool_still_waits_for_approval(self):
        with inject("book", returns="Bar stool"):
            result = self.talk(["A table.", Approval()], BOOK, "Booked.", agent=self.gated())
        assert (self.marks(result), result.turns[1].calls_before) == ([("book", True, "returns")], 0)
        assert "ran book" not in self.events

    def test_a_plain_call_does_not_block_the_callers_loop(self):
        async def test():
            asked, answered = asyncio.Queue(), asyncio.Queue()

            async def serve():  # as an MCP client does
                await answered.put(f"Table for {await asked.get()}")

            async def book(party: int) -> str:
                """Book a table."""
                await asked.put(party)
                return await asyncio.wait_for(answered.get(), 30)

            server = asyncio.create_task(serve())
            with inject("book", calls=2):
                agent = self.build(self.model.url, [book], "host")
                result = self.talk(["A table."], BOOK, BOOK, "Booked.", agent=agent)
            assert (result.tool_calls[0].output, server.done()) == ("Table for 2", True)
            assert self.marks(result)[1:] == [("book", False, "fails")]

        asyncio.run(test())

    def test_an_approval_must_come_when_the_agent_waits(self):
        self.model.script(BOOK, "Booked.", BOOK)
        with pytest.raises(BehaviorAssertionError, match="wait for approval in turn 1"):
            self.adapter.converse(self.build(self.model.url, self.tools(), "host"), ["A table.", Approval()])
        with pytest.raises(UsageError, match="waits for approval"):
            self.adapter.converse(self.gated(), ["A table.", "yes"])

    def test_a_conversation_on_the_callers_loop(self):
        loops = []

        async def book(party: int) -> str:
            """Book a table."""
            loops.append(asyncio.get_running_loop())
            return "Done"

        async def test():
            result = await self.adapter.aconverse(self.build(self.model.url, [book], "host"), ["Hi.", "A table."])
            assert (self.outcomes(result), loops) == ([("book", True)], [asyncio.get_running_loop()])

        self.model.script("Hello.", BOOK, "Booked.")
        asyncio.run(test())

    def test_each_request_is_recorded_with_its_model(self):
        self.model.script(Ask("search", {"city": "Rome"}), "Found.", "Bye.")
        result = self.adapter.converse(self.build(self.model.url, self.tools(), "host"), ["Find it.", "Thanks."])
        assert [(request.model, request.tokens) for request in result.usage] == [("scripted", 110)] * 3
        assert result.cost is None
