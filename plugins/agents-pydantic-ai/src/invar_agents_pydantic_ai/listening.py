"""Hearing of every tool call, in nested runs too.

A run passes nothing on to an agent that one of its tools runs. So `Agent.iter`, where every run starts, gets a wrapper
that adds the listener, and that only passes things through outside `listening`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

from pydantic_ai import Agent, ApprovalRequired, CallDeferred, ModelRetry
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_core import to_jsonable_python

from invar_agents.adapters.base import Ambient, Recording, as_arguments, injections, refuse_to_inject
from invar_agents_pydantic_ai.adapter import is_answer, part_error, read_response
from invar_agents_pydantic_ai.injecting import InjectingToolset

_recording: Ambient[Recording] = Ambient(lambda recording: recording)
_calling_tool: ContextVar[str] = ContextVar("calling_tool", default="")


@contextmanager
def listening(recording: Recording) -> Iterator[None]:
    _wrap_runs()
    recording.result.has_trace = False  # until a Pydantic AI agent starts
    with _recording.holding(recording):
        yield


@cache
def _wrap_runs() -> None:
    original: Any = Agent.iter

    @wraps(original)
    def listened(agent: Any, *arguments: Any, **options: Any) -> Any:
        if recording := _recording.get():
            recording.result.has_trace = True
            tool = _calling_tool.get() if _recording.is_inherited else recording.running_tool
            name = (agent.name or tool) if tool else ""
            options["capabilities"] = [*(options.get("capabilities") or ()), _Listener(recording, name)]
        return original(agent, *arguments, **options)

    Agent.iter = listened  # type: ignore[method-assign, assignment]


class _Listener(AbstractCapability[Any]):
    """The innermost capability, so that it sees what the tool itself got and gave, whatever the others make of it."""

    def __init__(self, recording: Recording, agent: str) -> None:
        super().__init__()
        self._recording, self._agent_name = recording, agent
        self._run = object()  # a nested run may use the same call ids
        self._run_elsewhere: set[str] = set()
        self._validated: dict[str, Any] = {}

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: Any) -> Any:
        if not injections():
            return None
        return toolset.visit_and_replace(
            lambda leaf: InjectingToolset(leaf, lambda ctx: self._recording.injection_for(self._key(ctx)))
        )

    async def before_model_request(self, ctx: Any, request_context: Any) -> Any:
        refuse_to_inject(tool.kind for tool in request_context.model_request_parameters.native_tools)
        # The calls that are still open never started here: their tools are unknown, denied, blocked or external.
        for part in filter(is_answer, request_context.messages[-1].parts):
            blocked = None if part.tool_name in self._run_elsewhere else f"The tool was not run: {part.content}"
            self._recording.ended(self._key(part), part.content, error=part_error(part) or blocked)
        return request_context

    async def after_model_request(self, ctx: Any, *, request_context: Any, response: Any) -> Any:
        self._recording.used(response.usage, response.model_name)
        offer = request_context.model_request_parameters
        self._run_elsewhere.update(tool.name for tool in offer.function_tools if tool.kind == "external")
        self._recording.offered(tool.name for tool in offer.function_tools)
        kinds = [tool.kind for tool in offer.native_tools]
        self._recording.offered(None if "mcp_server" in kinds else kinds)
        outputs = {tool.name for tool in offer.output_tools}
        read_response(self._recording, response.parts, outputs.__contains__, scope=self._run, agent=self._agent_name)
        return response

    async def before_tool_validate(self, ctx: Any, *, call: Any, tool_def: Any, args: Any) -> Any:
        if as_arguments(args) != as_arguments(call.args):
            self._validated[call.tool_call_id] = None
        return args

    async def after_tool_validate(self, ctx: Any, *, call: Any, tool_def: Any, args: Any) -> Any:
        self._validated.setdefault(call.tool_call_id, _plain(args))
        return args

    async def on_tool_validate_error(self, ctx: Any, *, call: Any, tool_def: Any, args: Any, error: Any) -> Any:
        self._recording.ended(self._key(call), error=error)
        raise error

    async def wrap_tool_execute(self, ctx: Any, *, call: Any, tool_def: Any, args: Any, handler: Any) -> Any:
        token = _calling_tool.set(call.tool_name)
        try:
            return await handler(args)
        except (ApprovalRequired, CallDeferred) as pause:
            self._recording.paused(self._key(call))
            self._run_elsewhere.update([call.tool_name] * isinstance(pause, CallDeferred))
            raise
        except BaseException as error:
            self._recording.ended(self._key(call), error=error)
            raise
        finally:
            _calling_tool.reset(token)

    async def before_tool_execute(self, ctx: Any, *, call: Any, tool_def: Any, args: Any) -> Any:
        # Validation adds defaults and makes objects, so the model's own arguments stand unless a hook changed them.
        given = _plain(args)
        arguments = call.args if given == self._validated.pop(call.tool_call_id, given) else given
        self._recording.started(self._key(call), call.tool_name, arguments, agent=self._agent_name)
        return args

    async def on_tool_execute_error(self, ctx: Any, *, call: Any, tool_def: Any, args: Any, error: Any) -> Any:
        self._recording.ended(self._key(call), error=error)
        raise error

    async def after_tool_execute(self, ctx: Any, *, call: Any, tool_def: Any, args: Any, result: Any) -> Any:
        self._recording.ended(self._key(call), getattr(result, "return_value", result))
        return result

    async def wrap_output_process(self, ctx: Any, *, output_context: Any, output: Any, handler: Any) -> Any:
        """An output function acts as a tool does. One that only gets the reply's text does not."""
        call = output_context.tool_call
        if not output_context.has_function or (call is None and isinstance(output, str)):
            return await handler(output)
        name = call.tool_name if call else "final_result"
        name = (output_context.function_name or name) if name.startswith("final_result") else name
        self._recording.offered([name])
        self._recording.started(key := object(), name, call.args if call else output, agent=self._agent_name)
        token = _calling_tool.set(name)
        try:
            if (injection := self._recording.injection_for(key)) and injection.is_reported:
                raise ModelRetry(injection.value)
            result = injection.outcome() if injection else await handler(output)
        except BaseException as error:
            self._recording.ended(key, error=error)
            raise
        finally:
            _calling_tool.reset(token)
        self._recording.ended(key, result)
        return result

    def _key(self, part: Any) -> object:
        return self._run, part.tool_call_id


def _plain(args: Any) -> Any:
    return to_jsonable_python(args, serialize_unknown=True, bytes_mode="base64", inf_nan_mode="strings")
