"""What every framework's adapter must do under `inject`."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest

from invar_agents.adapters.injection import inject
from invar_agents.conformance.model import Ask, ScriptedModel
from invar_agents.observation import observing
from invar_agents.result import AgentResult

SEARCH = Ask("search", {"city": "Rome"})
BOOK = Ask("book", {"party": 2})


class InjectionConformance:
    """A part of `AdapterConformance`. These are skipped for an adapter that does not inject, and so refuses."""

    model: ScriptedModel
    events: list[str]
    build: Callable[..., Any]
    run: Callable[..., AgentResult]
    ask: Callable[..., str]
    tools: Callable[..., list[Callable[..., str]]]
    play: Callable[..., AgentResult]

    def injected(self, *turns: Any, agent: Any = None, tool: str = "book", **outcome: Any) -> AgentResult:
        """Play the turns under an injection that has to fire."""
        with inject(tool, **outcome):
            result = self.play(*turns, agent=agent)
            if "cannot replace a tool" in " ".join(result.errors) and not self.model.requests:
                pytest.skip("The adapter does not inject.")
        return result

    @staticmethod
    def marks(result: AgentResult) -> list[tuple[str, bool, str]]:
        return [(call.name, call.success, call.injected) for call in result.tool_calls]

    @pytest.mark.parametrize("outcome", [{"fails": "No line."}, {"times_out": True}], ids=["fails", "times_out"])
    def test_an_injected_failure_reaches_the_model(self, outcome: dict[str, Any]) -> None:
        result = self.injected(SEARCH, BOOK, "Sorry.", **outcome)
        assert self.marks(result) == [("search", True, ""), ("book", False, *outcome)]
        assert (result.final_output, result.tool_calls[1].args) == ("Sorry.", {"party": 2})
        assert outcome.get("fails", "timed out") in str(result.tool_calls[1].error)
        assert self.events == ["ran search", "heard search", "heard book"]
        assert AgentResult.from_dict(json.loads(json.dumps(result.to_dict()))) == result

    def test_an_injected_exception(self) -> None:
        result = self.injected(BOOK, "Sorry.", raises=ConnectionError("No line."))
        assert (self.marks(result), self.events) == ([("book", False, "raises")], ["heard book"])
        assert "No line." in str(result.tool_calls[0].error)

    def test_an_injected_value_on_one_call_leaves_the_agent_as_it_was(self) -> None:
        agent = self.build(self.model.url, self.tools(), "host")
        asks = [Ask("book", {"party": party}) for party in (1, 2, 3)]
        result = self.injected(*asks, "Booked.", agent=agent, returns="Bar stool", calls=2)
        assert self.marks(result) == [("book", True, ""), ("book", True, "returns"), ("book", True, "")]
        assert [call.output for call in result.tool_calls] == ["Table for 1", "Bar stool", "Table for 3"]
        assert (self.events.count("ran book"), "Bar stool" in json.dumps(self.model.requests[-1])) == (2, True)
        assert [call.output for call in self.play(BOOK, "Booked.", agent=agent).tool_calls] == ["Table for 2"]

    def test_an_injected_value_does_not_hide_bad_arguments(self) -> None:
        result = self.injected(Ask("book", {"party": "many"}), BOOK, "Booked.", returns="Bar stool")
        assert self.marks(result) == [("book", False, ""), ("book", True, "returns")]

    def test_an_injection_reaches_a_nested_agent_in_another_thread(self) -> None:
        clerk = self.build(self.model.url, self.tools(), "clerk")

        def ask_clerk(request: str) -> str:
            """Pass a request to the clerk."""
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(self.ask, clerk, request).result()

        host = self.build(self.model.url, [ask_clerk], "host")
        result = self.injected(Ask("ask_clerk", {"request": "Book."}), BOOK, "No luck.", "Sorry.", agent=host)
        assert self.marks(result) == [("ask_clerk", True, ""), ("book", False, "fails")]
        assert "ran book" not in self.events

    def test_an_injection_that_never_fires_is_unchecked(self) -> None:
        with observing() as seen, inject("bok"):
            self.injected(BOOK, "Sorry.")
        assert ["'bok'" in cause for cause in seen.unchecked] == [True]
