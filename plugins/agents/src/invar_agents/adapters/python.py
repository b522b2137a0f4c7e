"""Agents that are plain Python."""

from collections.abc import Mapping
from functools import partial
from inspect import isawaitable
from time import perf_counter
from typing import Any

import attrs

from invar_agents import observation
from invar_agents.adapters.base import BaseAdapter, Say, cannot_converse, wait_for
from invar_agents.adapters.conversation import Approval, pending_calls
from invar_agents.adapters.functions import Visit, mark_injected, replacing
from invar_agents.failures import rate_limit_behind
from invar_agents.result import AgentResult, Gap
from invar_core import describe_exception, read_signature

_MIXED = Gap("a tool ran in a thread that may belong to any of several runs", "calls")


class PythonAdapter(BaseAdapter):
    """Runs a callable, or an object with `run`, sync or async.

    It returns an `AgentResult`, a dict of its fields, or the reply's text, and may announce its calls with
    `tool_finished` as it goes.
    """

    def run(self, agent: Any, prompt: str) -> AgentResult:
        start = getattr(agent, "run", agent)
        if not callable(start):
            raise TypeError(f"An agent is a callable or an object with run(prompt), not {type(agent).__name__}.")
        with observation.collecting() as seen:
            began = perf_counter()
            visits: list[Visit] = []
            try:
                with replacing(start, seen) as visits:
                    raw = start(prompt)
                    result = self.normalize(prompt, wait_for(raw) if isawaitable(raw) else raw)
            except BaseException as error:
                calls, latency = list(seen.calls), perf_counter() - began
                errors = [describe_exception(error)]
                stopped = AgentResult(prompt, "", [], calls, len(calls), errors, latency, has_trace=bool(calls))
                stopped.rate_limited, stopped.retry_after = rate_limit_behind(error)
                mark_injected(stopped, visits)
                observation.agent_finished(stopped, inner=seen)
                raise
            if seen.results and seen.results[-1] is result:  # the agent used another adapter
                return result
            result = attrs.evolve(result)  # an agent may give the same object each time
            if (calls := list(seen.calls)) and not result.tool_calls:
                result.tool_calls, result.has_trace = calls, True
                result.steps = max(result.steps, len(calls) + 1)
            mark_injected(result, visits)
            if seen.is_mixed:
                result.gaps = [*result.gaps, _MIXED]
            if result.latency is None:
                result.latency = perf_counter() - began
            result.replies = result.all_replies()
            return observation.agent_finished(self.judged(result), inner=seen)

    def open_conversation(self, agent: Any, *, remembers: bool = False) -> Say:
        """The agent gets the messages so far in its parameter `history`, unless it `remembers` them itself."""
        start, history = getattr(agent, "run", agent), list[dict[str, str]]()
        if not remembers and "history" not in read_signature(start).parameters:
            raise cannot_converse(
                "The agent has no `history` parameter, so each turn would start afresh.",
                "Add one, or pass remembers=True if the agent keeps the history itself.",
            )

        def say(prompt: object) -> AgentResult:
            more: dict[str, Any] = {} if remembers else {"history": list(history)}
            if isinstance(prompt, Approval):
                if "approval" not in read_signature(start).parameters:
                    raise cannot_converse("The agent has no `approval` parameter.", "Add one, with the default None.")
                prompt, more["approval"] = "", prompt
            elif isinstance(prompt, str):
                history.append({"role": "user", "content": prompt})
            else:
                raise cannot_converse("A plain Python agent takes text or an Approval.", "Give each turn as one.")
            result = self.run(partial(start, **more), prompt)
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
        unknown = [key for key in raw_result if key not in (*attrs.fields_dict(AgentResult), "pending_tool_calls")]
        if unknown and "final_output" not in raw_result:
            raise TypeError(f"The agent's dict has {unknown[0]!r} and no 'final_output'. Put the reply under that key.")
        has_trace = raw_result.get("tool_calls") is not None
        output = raw_result.get("final_output")
        found = {"has_trace": has_trace, "has_reply": output is not None, "is_structured": isinstance(output, Mapping)}
        result = AgentResult.from_dict({"input": prompt, **found, **raw_result})
        if pending := pending_calls(raw_result.get("pending_tool_calls")):
            result.metadata, result.has_reply = result.metadata | {"pending_tool_calls": pending}, True
        return result
