"""Declaring an agent test."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from os import PathLike
from types import FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any, Never, TypeVar

from attrs import frozen

from invar_core import read_signature

if TYPE_CHECKING:
    from invar_agents.contracts import AgentContract

F = TypeVar("F", bound=Callable[..., Any])

_ATTRIBUTE = "__invar_agent_test__"
# What was marked, with the function inside its wrappers, by the id of that function's globals.
_declared: dict[int, list[tuple[object, FunctionType]]] = {}


@frozen(kw_only=True)
class AgentTest:
    """What `agent_test` was given. None leaves the choice to the settings."""

    runs: int | None = None
    agent_factory: Callable[[], Any] | None = None
    contract: AgentContract | str | PathLike[str] | None = None
    timeout: float | None = None

    def agent_parameter(self, function: Callable[..., Any]) -> str | None:
        """The parameter that gets the agent: the first, if there is a factory. Any others are pytest's to fill."""
        return next(iter(read_signature(function).parameters), None) if self.agent_factory else None


def agent_test(
    *misplaced: Never,
    runs: int | None = None,
    agent_factory: Callable[[], Any] | None = None,
    contract: AgentContract | str | PathLike[str] | None = None,
    timeout: float | None = None,
) -> Callable[[F], F]:
    """Mark a function, plain or async, that runs an agent and returns its `AgentResult`.

    The first parameter gets a fresh `agent_factory()` in each run. Each run is checked against `contract`, and fails
    after `timeout` seconds. The function itself is returned, so it can still be called.
    """
    if misplaced:
        raise TypeError("agent_test needs brackets and named arguments, as in @agent_test() or @agent_test(runs=5)")
    if runs is not None and (type(runs) is not int or runs < 1):
        raise ValueError(f"runs must be a whole number of at least 1, not {runs!r}")
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
        raise ValueError(f"timeout must be a number of seconds above 0, not {timeout!r}")
    if agent_factory is not None and not callable(agent_factory):
        raise TypeError("agent_factory must be a class or function that makes the agent, not the agent itself")

    def mark(function: F) -> F:
        setattr(
            function, _ATTRIBUTE, AgentTest(runs=runs, agent_factory=agent_factory, contract=contract, timeout=timeout)
        )
        if isinstance(written := inspect.unwrap(function), FunctionType):
            _declared.setdefault(id(written.__globals__), []).append((function, written))
        return function

    return mark


def declared_in(module: ModuleType) -> list[tuple[object, FunctionType]]:
    """Each test that was written in the module, as it was marked and as it was written, even if its name is gone."""
    return _declared.get(id(vars(module)), [])


def definition_of(candidate: object) -> AgentTest | None:
    """The definition that a function carries, if it is an agent test."""
    # A static look-up, since mocks and proxies in a test module answer to any attribute.
    found = inspect.getattr_static(candidate.__func__ if type(candidate) is MethodType else candidate, _ATTRIBUTE, None)
    return found if isinstance(found, AgentTest) else None
