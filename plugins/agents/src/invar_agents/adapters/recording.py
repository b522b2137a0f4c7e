"""Building a result while the agent runs."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from datetime import UTC, datetime
from itertools import accumulate, count
from time import perf_counter
from types import TracebackType
from typing import Any, Self

from attrs import define, field

from invar_agents.adapters.injection import Injection, fire, note_tools, refuse_any_injection
from invar_agents.failures import error_in, looks_failed, rate_limit_behind
from invar_agents.observation import agent_finished, tool_finished
from invar_agents.result import AgentResult, Gap, Part, Reply, ToolCall, Turn
from invar_agents.spending.usage import Usage
from invar_agents.values import as_arguments, as_text, parsed_json
from invar_core import describe_exception

MAX_GAPS = 10  # of each kind
_clock = count()
_is_recorded: ContextVar[bool] = ContextVar("is_recorded", default=False)


def is_injecting_elsewhere() -> bool:
    """Whether this code runs under a framework's adapter, which replaces the tools itself."""
    return _is_recorded.get()


@define(eq=False)
class _Entry:
    call: ToolCall
    started: bool = False
    ended: bool = False
    withdrawn: bool = False
    is_counted: bool = False
    injection: Injection | None = None
    asked_at: int = field(factory=lambda: next(_clock))

    @property
    def is_call(self) -> bool:
        return (self.started or self.ended) and not self.withdrawn


class Recording:
    """One run's trace. A call counts once it has started or been refused, and succeeds only when `ended` says so.

    Calls are listed in the order of the requests. A `key` is any hashable that tells the open calls apart.
    As a `with` block it times the run, announces each call as it ends, and announces `result` even after an
    exception. Without one it only reads a run that is over. `failed(output)` judges a tool that returned.
    Under `inject` the block refuses to start, unless the adapter says that it `injects`.
    """

    def __init__(
        self, prompt: str, adapter: str, *, failed: Callable[[Any], bool] = looks_failed, injects: bool = False
    ) -> None:
        self._injects = injects
        self.result = AgentResult(prompt, "", metadata={"adapter": adapter})
        self._entries: list[_Entry] = []
        self._open: dict[object, list[_Entry]] = {}
        self._failed = failed
        self._said: list[tuple[int, str]] = []
        self._turns: list[tuple[str, int, int, int]] = []
        self._tools: dict[str, None] | None = None
        self._knows_tools = True
        self._began = 0.0
        self._is_live = False

    @property
    def position(self) -> int:
        """How many requests there have been."""
        return len(self._entries)

    @property
    def running_tool(self) -> str:
        """The name of the latest tool that has started and not ended, or ""."""
        return next((entry.call.name for entry in reversed(self._entries) if entry.started and not entry.ended), "")

    def requested_since(self, position: int) -> list[ToolCall]:
        return [entry.call for entry in self._entries[position:]]

    def requested(self, key: object, name: str, arguments: Any, *, agent: str = "") -> None:
        """The model asked for a tool. If nothing more is heard, the tool never ran and is not a call."""
        self._entries.append(entry := _Entry(ToolCall(name, as_arguments(arguments), success=False, agent=agent)))
        self._open.setdefault(key, []).append(entry)

    def started(self, key: object, name: str, arguments: Any, *, agent: str = "") -> None:
        """The name and the arguments are those that the tool really got, and replace the request's."""
        if all(entry.started for entry in self._open.get(key, ())):
            self.requested(key, name, arguments, agent=agent)
        entry = next(entry for entry in self._open[key] if not entry.started)
        entry.call.name, entry.call.args = name, entry.call.args if arguments is None else as_arguments(arguments)
        entry.started, entry.call.agent, entry.call.timestamp = True, agent, datetime.now(UTC).isoformat()

    def injection_for(self, key: object) -> Injection | None:
        """Ask just before a started call's tool would run. If there is an injection, the tool must not run."""
        entry = next((entry for entry in self._open.get(key, ()) if entry.started), None)
        if entry and not entry.is_counted:  # a framework may try the same call again
            entry.is_counted, entry.injection = True, fire(entry.call.name)
            entry.call.injected = entry.injection.kind if entry.injection else ""
        return entry.injection if entry else None

    def paused(self, key: object) -> None:
        """A tool that had started now waits for approval."""
        for entry in self._open.get(key, [])[:1]:
            entry.started = False

    def ended(self, key: object, output: Any = None, *, error: str | BaseException | None = None) -> ToolCall | None:
        """End the oldest open call with this key, if there is one. It failed if it has an `error`, or by `failed`."""
        return self._end(self._open[key].pop(0), output, error) if self._open.get(key) else None

    def _end(self, entry: _Entry, output: object, error: str | BaseException | None) -> ToolCall:
        if error is None and self._failed(output):
            error = error_in(output)
        entry.call.interval = entry.asked_at, next(_clock)
        entry.ended, entry.call.output, entry.call.success = True, output, error is None
        entry.call.error = describe_exception(error) if isinstance(error, BaseException) else error
        if self._is_live:
            tool_finished(entry.call)
        return entry.call

    def abandon(self, key: object) -> None:
        """No answer will come to the open requests with this key, which a later request may use again."""
        self._open.pop(key, None)

    def withdraw(self, name: str) -> None:
        """The requests of this name that started no tool were the model's way to give a structured answer."""
        for entry in self._entries:
            entry.withdrawn |= entry.call.name == name and not entry.started

    def said(self, text: str, position: int | None = None) -> None:
        """The agent said this to the user, now or at an earlier `position`. What a nested agent says is no reply."""
        if text.strip():
            self._said.append((self.position if position is None else position, text))

    def user_said(self, text: str) -> None:
        """A turn starts with the latest of the result's messages. A live run is one turn, whatever its messages say."""
        if not self._began:
            self._turns.append((text, self.position, len(self._said), max(0, len(self.result.messages) - 1)))

    def answered(self, output: Any) -> None:
        """The run's final output: text, or a structured answer."""
        self.result.final_output = as_text(output)
        self.result.is_structured = not isinstance(output, str | None)
        if self._said and parsed_json(self._said[-1][1]) == parsed_json(self.result.final_output):
            self._said[-1] = (self._said[-1][0], self.result.final_output)  # the same JSON, spaced another way

    def offered(self, names: Iterable[str] | None) -> None:
        """Add tools that the agent or a nested one had. None says that it had some whose names are not known."""
        self._knows_tools &= names is not None
        self._tools = (self._tools or {}) | dict.fromkeys(names or ())

    def missed(self, cause: str, *hides: Part) -> None:
        """Something was not understood. It may hide these parts of the run: by default, calls and replies."""
        gap, gaps = Gap(cause, hides) if hides else Gap(cause), self.result.gaps
        if gap not in gaps and sum(known.hides == gap.hides for known in gaps) < MAX_GAPS:
            gaps.append(gap)

    def failed_with(self, error: BaseException) -> None:
        """The run ended on this error, whether or not the framework let it out."""
        self.result.errors.append(describe_exception(error))
        self.result.rate_limited, self.result.retry_after = rate_limit_behind(error)

    def stop_announcing(self) -> None:
        """Calls from here on are found after the event. To announce them would blame one for what another did."""
        self._is_live = False

    def used_tokens(self, input_tokens: int | None, output_tokens: int | None) -> None:
        """Add a model call's tokens. Frameworks give zeros when the model reported none."""
        if input_tokens or output_tokens:
            self.result.input_tokens = (self.result.input_tokens or 0) + (input_tokens or 0)
            self.result.output_tokens = (self.result.output_tokens or 0) + (output_tokens or 0)

    def used(self, usage: Any, model: Any = None) -> None:
        """Add one request's `usage`, in any shape that `Usage.read` knows, with the model's name for its price."""
        self.result.usage.append(request := Usage.read(usage, model))
        self.used_tokens(request.input_tokens, request.output_tokens)

    def finish(self) -> AgentResult:
        """Put the calls so far into `result`. Requests that never ran go to `metadata["pending_tool_calls"]`."""
        self.result.tool_calls, pending = [], []
        for entry in self._entries:
            if entry.started and not entry.ended:
                entry.call.error = "The tool did not finish."
            if entry.is_call:
                self.result.tool_calls.append(entry.call)
            elif not entry.withdrawn:
                pending.append({"name": entry.call.name, "args": entry.call.args})
        self.result.metadata.pop("pending_tool_calls", None)
        if pending:
            self.result.metadata["pending_tool_calls"] = pending
        calls_before = list(accumulate((entry.is_call for entry in self._entries), initial=0))
        self.result.replies = [Reply(text, calls_before[position]) for position, text in self._said]
        self.result.turns = [Turn(text, calls_before[at], said, sent) for text, at, said, sent in self._turns]
        if not any(text == self.result.final_output for _, text in self._said):
            self.result.replies = self.result.all_replies()
        if self._tools is not None:
            self.result.available_tools = list(self._tools) if self._knows_tools else None
        return self.result

    def __enter__(self) -> Self:
        self._began, self._is_live = perf_counter(), True
        self._is_nested = _is_recorded.get()
        _is_recorded.set(True)
        try:
            if not self._injects:
                refuse_any_injection(self.result.metadata["adapter"])
        except Exception as error:
            self.__exit__(None, error, None)
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.result.latency = perf_counter() - self._began
        _is_recorded.set(self._is_nested)
        note_tools([*(self._tools or ()), *(entry.call.name for entry in self._entries if entry.started)])
        if error is not None:
            for entry in reversed([entry for entry in self._entries if entry.started and not entry.ended]):
                self._end(entry, None, error)
            self.failed_with(error)
        self.stop_announcing()
        self.result.steps = self.result.steps or len(self.finish().tool_calls) + (error is None)
        agent_finished(self.finish())
