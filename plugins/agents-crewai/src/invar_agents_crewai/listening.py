"""Hearing of every tool call.

The event bus is shared by the process and calls its handlers later, in other threads. A stream sink gets the same
events at once, and only those of its own context.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from operator import attrgetter
from typing import Any

from crewai.events.stream_context import add_stream_sink, reset_stream_sinks
from crewai.hooks import (
    register_after_tool_call_hook,
    register_before_tool_call_hook,
    unregister_after_tool_call_hook,
    unregister_before_tool_call_hook,
)
from crewai.tools.tool_failure import detect_tool_failure
from crewai.utilities.i18n import I18N_DEFAULT
from crewai.utilities.string_utils import sanitize_tool_name

from invar_agents.adapters.base import Ambient, Injection, Recording, as_text, injections, pick
from invar_agents_crewai.adapter import FAILURE_TEXT
from invar_agents_crewai.injecting import Replacements

_CACHED = "The tool was not run: CrewAI answered from its cache. Make the crew with cache=False."
_listener: Ambient["Listener"] = Ambient(attrgetter("recording"))


class Listener:
    def __init__(self, recording: Recording) -> None:
        self.heard = False
        self.recording = recording
        # Parallel calls each have a context, and a nested agent works in that of the call that started it.
        self._running: ContextVar[tuple[Any, ...]] = ContextVar("running", default=())
        self._just_failed: ContextVar[bool] = ContextVar("just_failed", default=False)
        self._unheard: ContextVar[tuple[object, ...]] = ContextVar("unheard", default=())
        self.replacements = Replacements(self._injection)
        self._unreported: dict[str, str] = {}
        self._own_names: dict[str, str] = {}  # CrewAI sends the model, and its events, "delete_user" for "Delete User"

    def __call__(self, source: Any, event: Any) -> None:
        self.heard = True
        match event.type:
            case "agent_execution_started" | "lite_agent_execution_started":
                self._note_tools(event.tools or ())
                for member in pick(pick(pick(event, "agent"), "crew"), "agents", default=()):
                    self._note_tools(member.tools or ())
            case "task_completed" if not self._running.get():  # the crew's output holds that of each task
                self.recording.said(as_text(event.output.raw))
            case "llm_call_started":
                self._just_failed.set(False)
                self._note_limit(event)
            case "llm_call_completed":
                self.recording.used(event.usage, pick(event, "model"))
            case "tool_usage_started":
                if _is_cached(source, event):
                    self._unreported[event.event_id] = _CACHED
                self._start(event)
            case "tool_usage_finished":
                self._end(event, event.output, _error_of(event))
            case "tool_usage_error":
                self._end(event, None, event.error if isinstance(event.error, BaseException) else str(event.error))
            case "tool_failure_detected":
                if not self._just_failed.get():  # refused before it started, as with broken JSON
                    self._start(event)
                    self._end(event, None, event.failure.message)
                self._just_failed.set(False)

    def before_tool(self, context: Any) -> None:
        if _listener.get() is not self:
            return
        tool = context.tool
        name = self._own_names.get(context.tool_name, pick(tool, "name", default=context.tool_name))
        if not _listener.is_inherited:  # a tool's own thread, whose events no sink gets
            agent = pick(context.agent, "role", default="nested")
            self.recording.started(key := object(), name, context.tool_input, agent=agent)
            self._unheard.set((*self._unheard.get(), key))
        if tool and (injections(name) or injections(context.tool_name)):
            self.replacements.add(tool)

    def _injection(self) -> Injection | None:
        keys = [event.event_id for event in self._running.get()] if _listener.is_inherited else self._unheard.get()
        return self.recording.injection_for(keys[-1]) if keys else None

    def after_tool(self, context: Any) -> None:
        """Under the policy "ignore", the events leave out a failure that a tool returned."""
        running = self._running.get()
        if not _listener.is_inherited and _listener.get() is self:
            if not self._unheard.get():  # another hook blocked it first
                self.before_tool(context)
            *outer, key = self._unheard.get()
            self._unheard.set(tuple(outer))
            output = context.tool_result
            has_failed = FAILURE_TEXT.match(as_text(output)) or detect_tool_failure(context.raw_tool_result)
            self.recording.ended(key, output, error=output if has_failed else None)
        elif (
            running
            and running[-1].tool_name == context.tool_name
            and (failure := detect_tool_failure(context.raw_tool_result))
        ):
            self._unreported[running[-1].event_id] = failure.message

    def _note_tools(self, tools: Any) -> None:
        names = [pick(tool, "original_tool", default=tool).name for tool in tools]
        # CrewAI's own tools for delegation are known by the names that the model sees.
        names = [sanitize_tool_name(name) if name.endswith(" to coworker") else name for name in names]
        self._own_names |= {sanitize_tool_name(name): name for name in names}
        self.recording.offered(names)

    def _start(self, event: Any) -> None:
        running = self._running.get()
        agent = (event.agent_role or running[-1].tool_name) if running else ""
        name = self._own_names.get(sanitize_tool_name(event.tool_name), event.tool_name)
        self.recording.started(event.event_id, name, event.tool_args, agent=agent)
        self._running.set((*running, event))

    def _end(self, event: Any, output: Any, error: BaseException | str | None) -> None:
        if not any(started.tool_name == event.tool_name for started in self._running.get()):
            self._start(event)
        running = self._running.get()
        index = max(index for index, started in enumerate(running) if started.tool_name == event.tool_name)
        self._running.set(running[:index])
        error = self._unreported.pop(running[index].event_id, None) if error is None else error
        self._just_failed.set(error is not None)
        self.recording.ended(running[index].event_id, output, error=error)

    def _note_limit(self, event: Any) -> None:
        """At `max_iter` CrewAI raises nothing, and orders the model to answer."""
        last = event.messages[-1] if isinstance(event.messages, list) and event.messages else None
        if I18N_DEFAULT.errors("force_final_answer") in as_text(pick(last, "content")):
            self.recording.result.errors.append("The agent reached max_iter, and CrewAI forced an answer.")


def _is_cached(executor: Any, event: Any) -> bool:
    """The events of native calls never set `from_cache`."""
    cache = pick(pick(executor, "tools_handler"), "cache")
    if cache is None:
        return False
    return cache.read(tool=event.tool_name, input=json.dumps(event.tool_args) if event.tool_args else "") is not None


def _error_of(event: Any) -> str | None:
    if failure := pick(event, "failure"):
        return str(failure.message)
    if isinstance(event.output, str) and FAILURE_TEXT.match(event.output):
        return event.output.strip()
    return _CACHED if event.from_cache else None


@contextmanager
def listening(recording: Recording) -> Iterator[Listener]:
    token = add_stream_sink(listener := Listener(recording))
    register_before_tool_call_hook(listener.before_tool)
    register_after_tool_call_hook(listener.after_tool)
    try:
        with _listener.holding(listener), listener.replacements:
            yield listener
    finally:
        unregister_before_tool_call_hook(listener.before_tool)
        unregister_after_tool_call_hook(listener.after_tool)
        reset_stream_sinks(token)
