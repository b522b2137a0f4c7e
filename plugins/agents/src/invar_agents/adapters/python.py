"""Agents that are plain Python."""

from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from inspect import isawaitable
from time import perf_counter
from typing import Any

import attrs

from invar_agents import observation
from invar_agents.adapters.base import BaseAdapter, Say, cannot_converse, wait_for
from invar_agents.adapters.functions import Visit, mark_injected, replacing
from invar_agents.failures import rate_limit_behind
from invar_agents.result import AgentResult
from invar_core import describe_exception, read_signature


class PythonAdapter(BaseAdapter):
    """Runs a callable, or an object with `run`, sync or async.

    It returns an `AgentResult`, a dict of its fields, or the reply's text, and may announce its calls with
    `tool_finished` as it goes.
    """

    def run(self, agent: Any, prompt: str) -> AgentResult:
        start = getattr(agent, "run", agent)
        if not callable(start):
            raise TypeError(f"An agent is a callable or an object with run(prompt), not {type(agent).__name__}.")
        current = observation.current()
        with nullcontext(current) if current else observation.observing() as seen:
            visits: list[Visit] = []
            first, since, began = len(seen.calls), len(seen.spent), perf_counter()
            try:
                with replacing(start, lambda: len(seen.calls) - first) as visits:
                    raw = start(prompt)
                    result = self.normalize(prompt, wait_for(raw) if isawaitable(raw) else raw)
            except BaseException as error:
                calls, latency = seen.calls[first:], perf_counter() - began
                errors = [describe_exception(error)]
                stopped = AgentResult(prompt, "", [], calls, len(calls), errors, latency, has_trace=bool(calls))
                stopped.rate_limited, stopped.retry_after = rate_limit_behind(error)
                mark_injected(stopped, visits)
                observation.agent_finished(stopped, since=since)
                raise
            if seen.results and seen.results[-1] is result:  # the agent used another adapter
                return result
            result = attrs.evolve(result)  # an agent may give the same object each time
            if (calls := seen.calls[first:]) and not result.tool_calls:
                result.tool_calls, result.has_trace = calls, True
                result.steps = max(result.steps, len(calls) + 1)
            mark_injected(result, visits)
            if result.latency is None:
                result.latency = perf_counter() - began
            result.replies = result.all_replies()
            return observation.agent_finished(self.judged(result), since=since)

    def open_conversation(self, agent: Any, *, remembers: bool = False) -> Say:
        """The agent gets the messages so far in its parameter `history`, unless it `remembers` them itself."""
        start, history = getattr(agent, "run", agent), list[dict[str, str]]()
        if not remembers and "history" not in read_signature(start).parameters:
            raise cannot_converse(
                "The agent has no `history` parameter, so each turn would start afresh.",
                "Add one, or pass remembers=True if the agent keeps the history itself.",
            )

        def say(prompt: object) -> AgentResult:
            if not isinstance(prompt, str):
                raise cannot_converse("A plain Python agent takes only text.", "Give each turn as a string.")
            result = self.run(agent if remembers else partial(start, history=list(history)), prompt)
            history.append({"role": "user", "content": prompt})
            history.extend({"role": "assistant", "content": reply.text} for reply in result.all_replies())
            return attrs.evolve(result, input=prompt, turns=[])

        return say

    def normalize(self, prompt: str, raw_result: Any) -> AgentResult:
        if isinstance(raw_result, AgentResult):
            return raw_result
        if isinstance(raw_result, str):
            return AgentResult(prompt, raw_result, has_trace=False)
        if not isinstance(raw_result, Mapping):
            raise TypeError(
                f"The agent returned {type(raw_result).__name__}. Return an AgentResult, a dict of its fields or the "
                "reply's text, or use the adapter of the agent's framework."
            )
        unknown = [key for key in raw_result if key not in attrs.fields_dict(AgentResult)]
        if unknown and "final_output" not in raw_result:
            raise TypeError(f"The agent's dict has {unknown[0]!r} and no 'final_output'. Put the reply under that key.")
        has_trace = raw_result.get("tool_calls") is not None
        output = raw_result.get("final_output")
        found = {"has_trace": has_trace, "has_reply": output is not None, "is_structured": isinstance(output, Mapping)}
        return AgentResult.from_dict({"input": prompt, **found, **raw_result})
