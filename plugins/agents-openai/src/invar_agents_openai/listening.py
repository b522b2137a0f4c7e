"""Hearing of every tool call, in nested runs too.

The SDK passes no hooks to a nested run and turns a tool's exception into text. So the default runner, and each tool's
own error handler, get a wrapper that only passes things through outside `listening`.
"""

import copy
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from inspect import isawaitable
from operator import itemgetter
from typing import Any

from agents import (
    Agent,
    AgentsException,
    ComputerTool,
    CustomTool,
    FunctionTool,
    Handoff,
    ModelBehaviorError,
    RunConfig,
    RunHooks,
)
from agents.models import get_default_model
from agents.run import get_default_agent_runner, set_default_agent_runner
from agents.tool import set_function_tool_failure_error_function

from invar_agents.adapters.base import (
    CALL_ITEMS,
    OUTPUT_ITEMS,
    Ambient,
    Injection,
    Recording,
    as_text,
    cannot_inject,
    injections,
    is_hosted,
    item_name,
    pick,
    refuse_to_inject,
)
from invar_agents_openai.items import answer_error, is_answer, name_of, read_model_item, tools_of

_recording: Ambient[tuple[Recording, object]] = Ambient(itemgetter(0))
_listener: ContextVar["_Listener | None"] = ContextVar("listener", default=None)


@contextmanager
def listening(recording: Recording, agent: object) -> Iterator[None]:
    runner: Any = get_default_agent_runner()
    if not isinstance(runner, _Runner):
        runner = _Runner(runner)
        set_default_agent_runner(runner)
    if injections():
        _wrap_execution()
    with _recording.holding((recording, agent)):
        yield


@cache
def _wrap_execution() -> None:
    try:
        from invar_agents_openai.injecting import wrap_execution

        wrap_execution(_injection_for, _end)
    except (ImportError, KeyError, AttributeError) as error:  # it needs names that the SDK keeps private
        cause = f"This version of openai-agents runs its tools in a way that Invar does not know ({error})."
        raise cannot_inject(cause, "Upgrade Invar, or use an earlier openai-agents.") from None


def _injection_for(request: Any) -> Injection | None:
    return listener.injection_for(request) if (listener := _listener.get()) else None


def _end(call_id: str, output: Any, error: BaseException | None) -> None:
    if listener := _listener.get():
        listener.end(call_id, output, error)


class _Runner:
    def __init__(self, inner: Any) -> None:
        self._inner = inner

    async def run(self, *arguments: Any, **options: Any) -> Any:
        with _listened(options) as finished:
            return finished(await self._inner.run(*arguments, **options))

    def run_sync(self, *arguments: Any, **options: Any) -> Any:
        with _listened(options) as finished:
            return finished(self._inner.run_sync(*arguments, **options))

    def run_streamed(self, *arguments: Any, **options: Any) -> Any:
        with _listened(options):
            return self._inner.run_streamed(*arguments, **options)


@contextmanager
def _listened(options: dict[str, Any]) -> Iterator[Callable[[Any], Any]]:
    if (current := _recording.get()) is None:
        yield lambda result: result
        return
    listener = options["hooks"] = _Listener(*current, options.get("hooks") or RunHooks())
    listener.speaks = _recording.is_inherited and _listener.get() is None
    given = options.get("run_config")
    config = options["run_config"] = RunConfig(**given) if isinstance(given, dict) else copy.copy(given or RunConfig())
    if not isinstance(config.tool_error_formatter, _HandlerSpy):
        config.tool_error_formatter = _HandlerSpy(config.tool_error_formatter, _formatted_failure)
    listener.model = config.model
    token = _listener.set(listener)
    try:
        yield listener.finished
    except AgentsException as error:
        listener.answered_in(pick(error.run_data, "new_items", default=()))
        if isinstance(error, ModelBehaviorError):
            listener.refuse_named_in(error)
        raise
    finally:
        _listener.reset(token)


class _HandlerSpy:
    """Stands in for a handler, and notes the failure that `describe` finds in its arguments."""

    def __init__(self, handler: Any, describe: Callable[..., tuple[Any, Any]]) -> None:
        self._handler, self._describe = handler, describe

    async def __call__(self, *arguments: Any) -> Any:
        call_id, error = self._describe(*arguments)
        if error is not None and (listener := _listener.get()):
            listener.failures[call_id] = error
        answer = self._handler(*arguments) if self._handler else None
        return await answer if isawaitable(answer) else answer


class _ErrorSpy:
    """Stands in for a custom tool's function, whose exceptions the SDK gives to no handler."""

    def __init__(self, function: Any) -> None:
        self._function = function

    async def __call__(self, context: Any, text: str) -> Any:
        try:
            injection = _injection_for(context)
            output = injection.outcome() if injection else self._function(context, text)
            return await output if isawaitable(output) else output
        except Exception as error:
            if listener := _listener.get():
                listener.failures[context.tool_call_id] = error
            raise


def _formatted_failure(details: Any) -> tuple[Any, Any]:
    return details.call_id, details.error or details.default_message


def _handled_failure(context: Any, error: BaseException) -> tuple[Any, Any]:
    return pick(context, "tool_call_id"), error


def _mcp_failure(details: Any) -> tuple[Any, Any]:
    error = as_text([details.tool_output] if isinstance(details.tool_output, dict) else details.tool_output)
    return pick(details.run_context, "tool_call_id"), error if details.is_error else None


def _note_failures_of(tool: FunctionTool) -> None:
    # The public resolver cannot tell the default handler, which the run's formatter covers, from a tool's own.
    if (own := tool._failure_error_function) and not isinstance(own, _HandlerSpy):
        set_function_tool_failure_error_function(tool, _HandlerSpy(own, _handled_failure))
    if tool.timeout_error_function and not isinstance(tool.timeout_error_function, _HandlerSpy):
        tool.timeout_error_function = _HandlerSpy(tool.timeout_error_function, _handled_failure)


class _Listener(RunHooks[Any]):
    """The hooks of one run. The user's own are called after them."""

    def __init__(self, recording: Recording, tested: object, hooks: Any) -> None:
        self.failures: dict[str, BaseException | str] = {}
        self._recording, self._tested, self._hooks = recording, tested, hooks
        self.speaks = True
        self._speaker = ""
        self.model: object = None  # the run's, which outranks an agent's
        self._waiting: dict[str, Any] = {}
        self._started: set[str] = set()

    async def on_agent_start(self, context: Any, agent: Any) -> None:
        for server in agent.mcp_servers:
            if not isinstance(extractor := getattr(server, "custom_data_extractor", None), _HandlerSpy):
                server.custom_data_extractor = _HandlerSpy(extractor, _mcp_failure)
        await self._hooks.on_agent_start(context, agent)

    async def on_agent_end(self, context: Any, agent: Any, output: Any) -> None:
        await self._hooks.on_agent_end(context, agent, output)

    async def on_llm_start(self, context: Any, agent: Any, system_prompt: Any, input_items: Any) -> None:
        self._recording.offered(tools_of(agent))
        for tool in agent.tools:
            if not isinstance(tool, FunctionTool | CustomTool):
                remote = pick(pick(tool, "tool_config"), "allowed_tools")
                refuse_to_inject([name_of(tool), *(remote if isinstance(remote, list) else ())])
        self._answered(item for item in input_items if pick(item, "type") in OUTPUT_ITEMS)
        await self._hooks.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Any, agent: Any, response: Any) -> None:
        self._speaker = self._name(agent)
        model = self.model or agent.model or get_default_model()
        self._recording.used(response.usage, pick(model, "model", default=model))
        for raw in response.output:
            read_model_item(self._recording, raw, scope=self, agent=self._name(agent), speaks=self.speaks)
            if pick(raw, "type") in CALL_ITEMS and not is_hosted(raw):
                self._waiting[raw.call_id] = raw
            elif pick(raw, "type") in OUTPUT_ITEMS:  # the provider ran it
                self._answered([raw])
        await self._hooks.on_llm_end(context, agent, response)

    async def on_tool_start(self, context: Any, agent: Any, tool: Any) -> None:
        if isinstance(tool, FunctionTool):
            _note_failures_of(tool)
        elif isinstance(tool, CustomTool) and not isinstance(tool.on_invoke_tool, _ErrorSpy):
            tool.on_invoke_tool = _ErrorSpy(tool.on_invoke_tool)
        if isinstance(tool, FunctionTool | CustomTool):
            self._waiting.pop(context.tool_call_id, None)
            key = (self, context.tool_call_id)
            self._recording.started(key, tool.name, context.tool_arguments, agent=self._name(agent))
        else:
            self._start_without_id(agent, tool)
        await self._hooks.on_tool_start(context, agent, tool)

    def _start_without_id(self, agent: Any, tool: Any) -> None:
        """The hook of a shell, a patch or a computer does not say which call it is for. They run in order."""
        name = name_of(tool)
        kind = "computer" if isinstance(tool, ComputerTool) else pick(tool, "type", default=name)
        waiting = (key for key, raw in self._waiting.items() if item_name(raw) == kind and key not in self._started)
        if (call_id := next(waiting, None)) is None:
            self._recording.missed(f"the tool {name} ran with no request that is known", "calls")
        else:
            self._started.add(call_id)
            self._recording.started((self, call_id), name, None, agent=self._name(agent))

    async def on_tool_end(self, context: Any, agent: Any, tool: Any, result: object) -> None:
        if isinstance(tool, FunctionTool | CustomTool):
            self.end(context.tool_call_id, result, answer_error(None, result))
        await self._hooks.on_tool_end(context, agent, tool, result)

    async def on_handoff(self, context: Any, from_agent: Any, to_agent: Any) -> None:
        names = {Handoff.default_tool_name(h) if isinstance(h, Agent) else h.tool_name for h in from_agent.handoffs}
        for call_id in [key for key, raw in self._waiting.items() if pick(raw, "name") in names][:1]:
            self.end(call_id, {"assistant": to_agent.name}, None)
        await self._hooks.on_handoff(context, from_agent, to_agent)

    def injection_for(self, request: Any) -> Injection | None:
        call_id = pick(request, "call_id", "tool_call_id")
        if call_id in self._waiting:  # a handoff, whose start no hook tells of
            self._recording.started((self, call_id), request.name, request.arguments, agent=self._speaker)
        return self._recording.injection_for((self, call_id))

    def finished(self, result: Any) -> Any:
        for item in result.interruptions:
            if self._waiting.pop(call_id := pick(item.raw_item, "call_id"), None):
                self._recording.paused((self, call_id))
        self.answered_in(result.new_items)
        return result

    def answered_in(self, items: Iterable[Any]) -> None:
        self._answered(item.raw_item for item in items if is_answer(item))

    def refuse_named_in(self, error: ModelBehaviorError) -> None:
        for call_id, raw in list(self._waiting.items()):
            if f"Tool {pick(raw, 'name')} not found" in str(error):
                self.end(call_id, None, error)

    def _answered(self, answers: Iterable[Any]) -> None:
        """End the calls that got an answer and no hook: refused function tools, and tools of other kinds."""
        for call_id, answer in {pick(answer, "call_id"): answer for answer in answers}.items():
            if call_id in self._waiting:
                output = pick(answer, "output")
                never_ran = self._waiting[call_id].type in ("function_call", "custom_tool_call")
                self.end(
                    call_id, output, f"The tool was not run: {output}" if never_ran else answer_error(answer, output)
                )

    def end(self, call_id: str, output: Any, error: BaseException | str | None) -> None:
        self._waiting.pop(call_id, None)
        self._started.discard(call_id)
        self._recording.ended((self, call_id), output, error=self.failures.pop(call_id, error))

    def _name(self, agent: Any) -> str:
        return "" if agent is self._tested else str(agent.name)
