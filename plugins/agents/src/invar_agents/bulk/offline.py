"""Running a test on a recording, in a worker that reaches neither a model nor a tool."""

import ast
import inspect
import os
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

from attrs import define

from invar_agents.adapters.base import BaseAdapter
from invar_agents.observation import agent_finished
from invar_agents.plain_asserts import reached
from invar_agents.result import AgentResult
from invar_core import UsageError
from invar_core.confinement import Access, AccessKind
from invar_core.workers import confine_worker, private_folder

_RUNS = ("run", "run_input", "converse")
_AWAITED_RUNS = ("arun", "aconverse")
_OUTSIDE = frozenset(
    {"socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "socket.sendmsg"}
    | {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn"}
)
ADVICE = "Put the assertions in a function with the parameter `result`, and name that."


@define
class Playback:
    """Gives the recording to the test, in place of a run."""

    result: AgentResult | None = None
    uses: int = 0

    def give(self, *_arguments: object, **_options: object) -> AgentResult:
        self.uses += 1
        if self.result is None or self.uses > 1:
            _refuse("The test runs an agent twice, or as its file is imported, and a recording is one run.")
        return agent_finished(self.result)

    async def give_later(self, *_arguments: object, **_options: object) -> AgentResult:
        return self.give()

    def in_place_of(self, name: str) -> Callable[..., Any] | None:
        return self.give if name in _RUNS else self.give_later if name in _AWAITED_RUNS else None


playback = Playback()


class AbsentAgent:
    """What a test gets in place of the agent from its `agent_factory`."""

    def __call__(self, *_arguments: object, **_options: object) -> AgentResult:
        return playback.give()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return playback.in_place_of(name) or _refuse(f"The test uses the agent's `{name}`, which no recording has.")


def runs_through_an_adapter(test: Callable[..., Any]) -> bool:
    """A test that makes its own agent and calls it directly would run it, so it is told apart before it starts."""
    known = inspect.unwrap(test).__globals__
    names = {getattr(node, "id", "") or getattr(node, "attr", "") for node, _ in reached(test, {})}
    has_adapter = any("adapter" in name.lower() or _is_adapter(known.get(name)) for name in names)
    calls = (node.func for node, _ in reached(test, {}) if isinstance(node, ast.Call))
    runs = any(getattr(callee, "attr", "") in (*_RUNS, *_AWAITED_RUNS) for callee in calls)
    return (has_adapter and runs) or bool(names & {"run_agent", "converse_with"})


def _is_adapter(value: object) -> bool:
    return issubclass(value if isinstance(value, type) else type(value), BaseAdapter)


@cache
def go_offline() -> None:
    """For the rest of this process: every adapter gives the recording, and nothing reaches the outside.

    Linux also stops what Python's audit events do not show, such as a database driver in C, and every write.
    """
    scratch = tempfile.tempdir = os.path.realpath(private_folder() or tempfile.gettempdir())

    def allows(access: Access) -> bool:
        if access.kind == AccessKind.WRITE:
            return access.target == os.devnull or access.target.startswith(scratch + os.sep)
        return access.kind in (AccessKind.READ, AccessKind.LOOK)

    def audit(event: str, _arguments: object) -> None:
        if event in _OUTSIDE:
            raise PermissionError("a check of recordings reaches no network and starts no program")

    def attribute(adapter: BaseAdapter, name: str) -> Any:
        return playback.in_place_of(name) or object.__getattribute__(adapter, name)

    confine_worker(allows)
    sys.addaudithook(audit)
    # On the base class, so that it also covers an adapter that overrides `run`, or is imported later.
    BaseAdapter.__getattribute__ = attribute  # type: ignore[assignment,method-assign]


def _refuse(cause: str) -> NoReturn:
    raise UsageError(cause, ADVICE, code="no_trace")
