"""Hearing of every tool call, in nested runs too.

A run passes nothing on to an agent that one of its tools runs. So `Agent.iter`, where every run starts, gets a wrapper
that adds the listener, and that only passes things through outside `listening`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

from pydantic_ai import Agent, ApprovalRequired, CallDeferred
from pydantic_ai.capabilities import AbstractCapability

from invar_agents.adapters.base import Recording
from invar_agents_pydantic_ai.adapter import count_usage, is_answer, part_error

_recording: ContextVar[Recording | None] = ContextVar("recording", default=None)
_calling_tool: ContextVar[str] = ContextVar("calling_tool", default="")


@contextmanager
def listening(recording: Recording) -> Iterator[None]:
    _wrap_runs()
    recording.result.has_trace = False  # until a Pydantic AI agent starts
    token = _recording.set(recording)
    try:
        yield
    finally:
        _recording.reset(token)


@cache
def _wrap_runs() -> None:
    original: Any = Agent.iter

    @wraps(original)
    def listened(agent: Any, *arguments: Any, **options: Any) -> Any:
        if recording := _recording.get():
            recording.result.has_trace = True
            name = (agent.name or _calling_tool.get()) if _calling_tool.get() else ""
            options["capabilities"] = [*(options.get("capabilities") or ()), _Listener(recording, name)]
        return original(agent, *arguments, **options)

    Agent.iter = listened  # type: ignore[method-assign, assignment]


class _Listener(AbstractCapability[Any]):
    def __init__(self, recording: Recording, agent: str) -> None:
        super().__init__()
        self._recording, self._agent_name = recording, agent
        self._run = object()  # a nested run may use the same call ids

    async def before_model_request(self, ctx: Any, request_context: Any) -> Any:
        self._answered(request_context.messages[-1].parts)  # unknown tools, and those that were denied
        return request_context

    async def after_model_request(self, ctx: Any, *, request_context: Any, response: Any) -> Any:
        count_usage(self._recording, response.usage)
        output_tools = {each.name for each in request_context.model_request_parameters.output_tools}
        for part in response.parts:
            if part.part_kind.endswith("tool-call") and part.tool_name not in output_tools:
                self._recording.requested(self._key(part), part.tool_name, part.args, agent=self._agent_name)
        self._answered(response.parts)  # tools that the provider ran
        return response

    async def on_tool_validate_error(self, ctx: Any, *, call: Any, tool_def: Any, args: Any, error: Any) -> Any:
        self._recording.ended(self._key(call), error=error)
        raise error

    async def wrap_tool_execute(self, ctx: Any, *, call: Any, tool_def: Any, args: Any, handler: Any) -> Any:
        key = self._key(call)
        self._recording.started(key, call.tool_name, call.args, agent=self._agent_name)
        token = _calling_tool.set(call.tool_name)
        try:
            output = await handler(args)
        except (ApprovalRequired, CallDeferred):
            self._recording.paused(key)
            raise
        except BaseException as error:
            self._recording.ended(key, error=error)
            raise
        finally:
            _calling_tool.reset(token)
        self._recording.ended(key, getattr(output, "return_value", output))
        return output

    def _answered(self, parts: Any) -> None:
        for part in filter(is_answer, parts):
            self._recording.ended(self._key(part), part.content, error=part_error(part))

    def _key(self, part: Any) -> object:
        return self._run, part.tool_call_id
