"""Building a result while the agent runs."""

from datetime import UTC, datetime
from time import perf_counter
from types import TracebackType
from typing import Any, Self

from attrs import define

from invar_agents.observation import agent_finished, tool_finished
from invar_agents.result import AgentResult, ToolCall
from invar_agents.values import as_arguments
from invar_core import describe_exception


@define(eq=False)
class _Entry:
    call: ToolCall
    started: bool = False
    ended: bool = False


class Recording:
    """One run's trace. A call counts once it has started or been refused, and succeeds only when `ended` says so.

    Calls are listed in the order of the requests. A `key` is any hashable that tells the open calls apart.
    As a `with` block it times the run, announces each call as it ends, and announces `result` even after an
    exception. Without one it only reads a run that is over.
    """

    def __init__(self, prompt: str, adapter: str) -> None:
        self.result = AgentResult(prompt, "", metadata={"adapter": adapter})
        self._entries: list[_Entry] = []
        self._open: dict[object, list[_Entry]] = {}
        self._began = 0.0
        self._is_live = False

    def requested(self, key: object, name: str, arguments: Any, *, agent: str = "") -> None:
        """The model asked for a tool. If nothing more is heard, the tool never ran and is not a call."""
        self._entries.append(entry := _Entry(ToolCall(name, as_arguments(arguments), success=False, agent=agent)))
        self._open.setdefault(key, []).append(entry)

    def started(self, key: object, name: str, arguments: Any, *, agent: str = "") -> None:
        if all(each.started for each in self._open.get(key, ())):
            self.requested(key, name, arguments, agent=agent)
        entry = next(each for each in self._open[key] if not each.started)
        entry.started, entry.call.agent, entry.call.timestamp = True, agent, datetime.now(UTC).isoformat()

    def paused(self, key: object) -> None:
        """A tool that had started now waits for approval."""
        for entry in self._open.get(key, [])[:1]:
            entry.started = False

    def ended(self, key: object, output: Any = None, *, error: str | BaseException | None = None) -> ToolCall | None:
        """End the oldest open call with this key, if there is one. It failed if there is an `error`."""
        return self._end(self._open[key].pop(0), output, error) if self._open.get(key) else None

    def _end(self, entry: _Entry, output: Any, error: str | BaseException | None) -> ToolCall:
        entry.ended, entry.call.output, entry.call.success = True, output, error is None
        entry.call.error = describe_exception(error) if isinstance(error, BaseException) else error
        if self._is_live:
            tool_finished(entry.call)
        return entry.call

    def abandon(self, key: object) -> None:
        """No answer will come to the open requests with this key, which a later request may use again."""
        self._open.pop(key, None)

    def stop_announcing(self) -> None:
        """Calls from here on are found after the event. To announce them would blame one for what another did."""
        self._is_live = False

    def used_tokens(self, input_tokens: int | None, output_tokens: int | None) -> None:
        """Add a model call's tokens. Frameworks give zeros when the model reported none."""
        if input_tokens or output_tokens:
            self.result.input_tokens = (self.result.input_tokens or 0) + (input_tokens or 0)
            self.result.output_tokens = (self.result.output_tokens or 0) + (output_tokens or 0)

    def finish(self) -> AgentResult:
        """Put the calls so far into `result`. Requests that never ran go to `metadata["pending_tool_calls"]`."""
        self.result.tool_calls, pending = [], []
        for entry in self._entries:
            if entry.started and not entry.ended:
                entry.call.error = "The tool did not finish."
            if entry.started or entry.ended:
                self.result.tool_calls.append(entry.call)
            else:
                pending.append({"name": entry.call.name, "args": entry.call.args})
        self.result.metadata.pop("pending_tool_calls", None)
        if pending:
            self.result.metadata["pending_tool_calls"] = pending
        return self.result

    def __enter__(self) -> Self:
        self._began, self._is_live = perf_counter(), True
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.result.latency = perf_counter() - self._began
        if error is not None:
            for entry in reversed([each for each in self._entries if each.started and not each.ended]):
                self._end(entry, None, error)
            self.result.errors.append(describe_exception(error))
        self.stop_announcing()
        self.result.steps = self.result.steps or len(self.finish().tool_calls) + (error is None)
        agent_finished(self.finish())
