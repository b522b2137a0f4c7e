"""What every framework's adapter must report."""

import asyncio
import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import pytest

from invar_agents.conformance.injecting import BOOK, SEARCH, InjectionConformance
from invar_agents.conformance.model import INPUT_TOKENS, OUTPUT_TOKENS, Ask, RateLimit, ScriptedModel, UnknownPart
from invar_agents.observation import observing
from invar_agents.result import AgentResult

PROMPT = "A table for two in Rome, please."


class AdapterConformance(InjectionConformance):
    """Subclass it as `Test…` in a pytest file, and write `build`, `run` and `ask`."""

    shows_text_beside_calls = True
    """False for a framework that never shows the user what a model says as it asks for a tool."""

    def build(self, url: str, tools: list[Callable[..., str]], name: str) -> Any:
        """An agent with these plain functions as tools, whose model is the OpenAI-style server at `url`."""
        raise NotImplementedError

    def run(self, agent: Any, prompt: str, max_turns: int) -> AgentResult:
        """Run the agent through the adapter, allowing about `max_turns` model calls."""
        raise NotImplementedError

    def ask(self, agent: Any, prompt: str) -> str:
        """Run the agent without the adapter, as a tool would, and give its reply."""
        raise NotImplementedError

    @pytest.fixture(autouse=True)
    def _scripted_model(self, monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
        self.events: list[str] = []
        with ScriptedModel() as self.model:
            # A client that was given no address must not find a real one.
            monkeypatch.setenv("OPENAI_BASE_URL", self.model.url)
            monkeypatch.setenv("OPENAI_API_KEY", "scripted")
            monkeypatch.setenv("no_proxy", "127.0.0.1")
            yield

    def tools(self) -> list[Callable[..., str]]:
        """`search` and `book`, which note in `events` that they ran. A party of more than 8 raises."""

        def search(city: str) -> str:
            """Find a restaurant."""
            time.sleep(0.1 if city == "Slow" else 0)
            self.events.append("ran search")
            return f"Trattoria in {city}"

        def book(party: int) -> str:
            """Book a table."""
            self.events.append("ran book")
            if party > 8:
                raise RuntimeError("sold out")
            return f"Table for {party}"

        return [search, book]

    def observe(self, run: Callable[[], AgentResult]) -> AgentResult:
        """The result that the adapter announced, whether or not the run raised."""
        with observing() as seen:
            seen.listeners.append(lambda call: self.events.append(f"heard {call.name}"))
            returned = None
            with suppress(Exception):
                returned = run()
        assert len(seen.results) == 1, "the adapter must announce one result, even after an exception"
        result = seen.results[0]
        assert returned is result or (returned is None and result.errors)
        assert sorted(map(id, seen.calls)) == sorted(map(id, result.tool_calls)), "each call is announced once"
        assert result.has_trace
        assert result.latency is not None and result.latency > 0
        assert all(call.success == (call.error is None) for call in result.tool_calls)
        return result

    def play(self, *turns: Any, agent: Any = None, max_turns: int = 10) -> AgentResult:
        self.model.script(*turns)
        agent = agent or self.build(self.model.url, self.tools(), "host")
        return self.observe(lambda: self.run(agent, PROMPT, max_turns))

    @staticmethod
    def outcomes(result: AgentResult) -> list[tuple[str, bool]]:
        return [(call.name, call.success) for call in result.tool_calls]

    def test_success(self) -> None:
        result = self.play(SEARCH, BOOK, "Booked.")
        assert (result.input, result.final_output, result.errors) == (PROMPT, "Booked.", [])
        assert [(call.name, call.args, call.output, call.success, call.agent) for call in result.tool_calls] == [
            ("search", {"city": "Rome"}, "Trattoria in Rome", True, ""),
            ("book", {"party": 2}, "Table for 2", True, ""),
        ]
        assert result.steps >= 1
        assert (result.gaps, result.is_structured, result.rate_limited) == ([], False, False)
        assert result.available_tools is None or {"search", "book"} <= set(result.available_tools)
        assert not result.tool_calls[1].overlaps(result.tool_calls[0])
        assert AgentResult.from_dict(json.loads(json.dumps(result.to_dict()))) == result

    def test_a_reply_that_only_claims_a_call_has_none(self) -> None:
        assert self.play("I called book(party=2) and got a table.").tool_calls == []

    def test_each_call_is_announced_before_the_next_runs(self) -> None:
        self.play(SEARCH, BOOK, "Booked.")
        assert self.events == ["ran search", "heard search", "ran book", "heard book"]

    def test_a_tool_that_raises(self) -> None:
        result = self.play(SEARCH, Ask("book", {"party": 20}), "Booked.")
        assert self.outcomes(result) == [("search", True), ("book", False)]
        assert "sold out" in str(result.tool_calls[1].error)

    @pytest.mark.parametrize("output", ['{"error": "sold out"}', '{"exit_code": 1}', "Error: sold out"])
    def test_a_tool_that_returns_its_failure(self, output: str) -> None:
        def book() -> str:
            """Book a table."""
            return output

        agent = self.build(self.model.url, [book], "host")
        assert self.outcomes(self.play(Ask("book"), "Booked.", agent=agent)) == [("book", False)]

    def test_every_reply_is_kept_in_its_place(self) -> None:
        result = self.play(SEARCH, ["It is booked.", BOOK], "Enjoy.")
        expected = [("It is booked.", 1)] * self.shows_text_beside_calls + [("Enjoy.", 2)]
        assert [(reply.text, reply.calls_before) for reply in result.replies] == expected

    def test_an_unknown_part_is_a_gap_or_an_error(self) -> None:
        result = self.play([UnknownPart(), "Done."])
        assert result.errors or (result.why_incomplete("calls") and result.why_incomplete("replies"))

    def test_a_rate_limit(self) -> None:
        result = self.play(SEARCH, RateLimit(0.02))
        assert (self.outcomes(result), result.rate_limited, result.retry_after) == ([("search", True)], True, 0.02)

    @pytest.mark.parametrize("arguments", [{"party": "many"}, {}, '{"party": '], ids=["type", "missing", "json"])
    def test_bad_arguments(self, arguments: Any) -> None:
        result = self.play(SEARCH, Ask("book", arguments), "Booked.")
        assert self.outcomes(result) == [("search", True), ("book", False)]

    def test_an_unknown_tool(self) -> None:
        result = self.play(SEARCH, Ask("teleport"), "Done.")
        assert self.outcomes(result) == [("search", True), ("teleport", False)]

    def test_parallel_calls_keep_their_own_outputs(self) -> None:
        result = self.play([Ask("search", {"city": "Slow"}), SEARCH, BOOK], "Booked.")
        assert sorted((call.output, call.args, call.success) for call in result.tool_calls) == [
            ("Table for 2", {"party": 2}, True),
            ("Trattoria in Rome", {"city": "Rome"}, True),
            ("Trattoria in Slow", {"city": "Slow"}, True),
        ]

    def test_a_nested_agent(self) -> None:
        clerk = self.build(self.model.url, self.tools(), "clerk")

        def ask_clerk(request: str) -> str:
            """Pass a request to the clerk."""
            return self.ask(clerk, request)

        host = self.build(self.model.url, [ask_clerk], "host")
        result = self.play(Ask("ask_clerk", {"request": "Book."}), BOOK, "It is booked.", "Booked.", agent=host)
        assert [(call.name, call.success, call.agent) for call in result.tool_calls] == [
            ("ask_clerk", True, ""),
            ("book", True, "clerk"),
        ]
        assert self.events == ["ran book", "heard book", "heard ask_clerk"]
        assert (result.final_output, result.input_tokens) == ("Booked.", 4 * INPUT_TOKENS)
        assert [reply.text for reply in result.replies] == ["Booked."]

    def test_a_nested_agent_in_a_thread_of_its_own(self) -> None:
        clerk = self.build(self.model.url, self.tools(), "clerk")

        def ask_clerk(request: str) -> str:
            """Pass a request to the clerk."""
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(self.ask, clerk, request).result()

        host = self.build(self.model.url, [ask_clerk], "host")
        result = self.play(Ask("ask_clerk", {"request": "Book."}), BOOK, "It is booked.", "Booked.", agent=host)
        assert self.outcomes(result) == [("ask_clerk", True), ("book", True)]
        assert [reply.text for reply in result.replies] == ["Booked."]

    def test_the_step_limit(self) -> None:
        result = self.play(*(Ask("search", {"city": f"Town {number}"}) for number in range(20)), max_turns=3)
        assert result.errors
        assert 2 <= self.events.count("ran search") <= 4
        assert self.outcomes(result) == [("search", True)] * self.events.count("ran search")

    def test_a_model_error_keeps_the_trace(self) -> None:
        result = self.play(SEARCH)
        assert self.outcomes(result) == [("search", True)]
        assert not result.rate_limited
        assert "run out of turns" in " ".join(result.errors)

    def test_tokens_are_those_of_one_run(self) -> None:
        agent = self.build(self.model.url, self.tools(), "host")
        for city in ("Rome", "Oslo"):
            result = self.play(Ask("search", {"city": city}), "Found.", agent=agent)
            assert (result.input_tokens, result.output_tokens) == (2 * INPUT_TOKENS, 2 * OUTPUT_TOKENS)
            assert self.outcomes(result) == [("search", True)]

    def test_inside_a_running_loop(self) -> None:
        async def test() -> AgentResult:
            return self.play(SEARCH, "Found.")

        result = asyncio.run(test())
        assert (self.outcomes(result), result.errors) == ([("search", True)], [])
