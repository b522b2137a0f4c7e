"""Replacing tools.

A hook can only block a call, and CrewAI then skips its validation and its failure policy. So the tool's function is
exchanged until the run ends.
"""

from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from inspect import iscoroutinefunction
from threading import Lock
from typing import Any

from crewai.tools.tool_failure import ToolFailure

from invar_agents.adapters.base import Injection


class Replacements(ExitStack):
    """The tools that have a stand-in until the block ends. `injection_for()` is about the call that is under way."""

    def __init__(self, injection_for: Callable[[], Injection | None]) -> None:
        super().__init__()
        self._injection_for, self._lock = injection_for, Lock()
        self._tools: dict[int, object] = {}

    def add(self, structured: Any) -> None:
        """CrewAI calls either the user's tool, or the structured one that it made of it."""
        with self._lock:
            for tool in (structured, structured._original_tool):
                if tool is None or id(tool) in self._tools:
                    continue
                self._tools[id(tool)] = tool
                name = "func" if "func" in vars(tool) else "_run"
                self._exchange(tool, name, _stand_in(getattr(tool, name), self._injection_for))
                self._exchange(tool, "cache_function", lambda *details: False)  # or the outcome would outlast the run

    def _exchange(self, tool: Any, name: str, value: object) -> None:
        attributes = vars(tool)
        if name in attributes:
            self.callback(attributes.__setitem__, name, attributes[name])
        else:
            self.callback(attributes.pop, name)
        attributes[name] = value


def _stand_in(real: Any, injection_for: Callable[[], Injection | None]) -> Any:
    def outcome(injection: Injection) -> Any:
        return ToolFailure(message=injection.value) if injection.is_reported else injection.outcome()

    @wraps(real)
    def plain(*arguments: Any, **keywords: Any) -> Any:
        return outcome(injection) if (injection := injection_for()) else real(*arguments, **keywords)

    @wraps(real)
    async def awaited(*arguments: Any, **keywords: Any) -> Any:
        return outcome(injection) if (injection := injection_for()) else await real(*arguments, **keywords)

    return awaited if iscoroutinefunction(real) else plain
