"""What happens during one run, as it happens.

The runner opens an `Observation` for each run, and adapters and assertions report to it. A process has one run at a
time, so this is a global and not a context variable, which the threads of an agent framework would not inherit.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import TYPE_CHECKING, TypeVar

from attrs import define, field

from invar_agents.result import AgentResult, ToolCall
from invar_agents.spending.prices import add_cost
from invar_agents.spending.spent import Spent
from invar_agents.spending.usage import Usage

if TYPE_CHECKING:
    from invar_agents.assertion_chain import Chain
    from invar_agents.assertion_records import AssertionRecord
    from invar_agents.hookspecs import Mode

T = TypeVar("T")


@define
class Observation:
    """`results` and `calls` keep the trace of a run that ends in an exception.

    A reason in `voided` makes the run unchecked, whatever else happens in it. `on_pass` is called once it has passed.
    """

    test_id: str = field(default="", kw_only=True)
    mode: Mode = field(default="live", kw_only=True)
    voided: list[str] = field(factory=list, kw_only=True)
    on_pass: list[Callable[[], None]] = field(factory=list, kw_only=True)
    listeners: list[Callable[[ToolCall], None]] = field(factory=list)
    calls: list[ToolCall] = field(factory=list)
    results: list[AgentResult] = field(factory=list)
    assertions: list[AssertionRecord] = field(factory=list)
    expectations: list[Chain] = field(factory=list)
    keeps_trace: bool = field(default=True, init=False)
    """False when only the run's outcome is wanted, which saves masking its trace."""
    deadline: float | None = field(default=None, init=False)
    """When the run's time is up, by `time.monotonic()`."""
    unchecked: list[str] = field(factory=list)
    """Why the run can be no pass, whatever its assertions say."""
    spent: list[Spent] = field(factory=list, kw_only=True)
    spent_on_checks: list[Spent] = field(factory=list, kw_only=True)


@define(eq=False)
class Collector:
    """What one of several agents, which a test may run at once, announced. `is_mixed` if a call may be another's."""

    observation: Observation | None
    is_nested: bool
    calls: list[ToolCall] = field(factory=list)
    results: list[AgentResult] = field(factory=list)
    spent: list[Spent] = field(factory=list)
    is_mixed: bool = False


_open: list[Observation] = []
_replacing = Lock()
_collecting: list[Collector] = []
_inherited: ContextVar[tuple[Collector, ...]] = ContextVar("collectors", default=())


@contextmanager
def observing(test_id: str = "", mode: Mode = "live") -> Iterator[Observation]:
    _open.append(observation := Observation(test_id=test_id, mode=mode))
    try:
        yield observation
    finally:
        _open.pop()


def current() -> Observation | None:
    """The observation of the run that is under way, if there is one."""
    return _open[-1] if _open else None


@contextmanager
def collecting() -> Iterator[Collector]:
    _collecting.append(collector := Collector(current(), bool(_inherited.get())))
    token = _inherited.set((*_inherited.get(), collector))
    try:
        yield collector
    finally:
        _inherited.reset(token)
        _collecting.remove(collector)


def collectors() -> list[Collector]:
    """Those that this code runs under. A thread that inherited no context may belong to any."""
    active = [collector for collector in _collecting.copy() if collector.observation is current()]
    if inherited := [collector for collector in _inherited.get() if collector in _collecting]:
        return inherited
    if sum(not collector.is_nested for collector in active) <= 1:
        return active
    for collector in active:
        collector.is_mixed = True
    return []


def tool_finished(call: ToolCall) -> None:
    """Say that a tool has just ended, before the next one starts. Listeners run before this returns."""
    for collector in collectors():
        collector.calls.append(call)
    for observation in _open[-1:]:
        observation.calls.append(call)
        for listener in observation.listeners:
            listener(call)


def agent_finished(result: AgentResult, *, inner: Collector | None = None) -> AgentResult:
    """`inner` has what an agent announced that may have used other adapters.

    If it has figures of its own, they replace what those spent.
    """
    add_cost(result)
    spent, parts = Spent.on(result), list(inner.spent) if inner else []
    replaces = not parts or spent.is_priced or spent.tokens > Spent.total(parts).tokens
    for holder in _holders():
        holder.results.append(result)
        if replaces:
            _put_in_place(holder.spent, parts, spent)
    return result


def check_used_model(usage: object, model: str) -> None:
    """Count a request by a judge or a simulated user towards the budget. It is no part of the agent's cost."""
    for observation in _open[-1:]:
        request = add_cost(AgentResult("", "", usage=[Usage.read(usage, model)]))
        observation.spent_on_checks.append(Spent.on(request))


def results_joined(parts: list[AgentResult], whole: AgentResult) -> None:
    """Put one result in place of these, which were announced."""
    parts = list(parts)
    for holder in _holders():
        _put_in_place(holder.results, parts, whole)


def _holders() -> list[Observation | Collector]:
    return [*_open[-1:], *collectors()]


def _put_in_place(items: list[T], parts: list[T], whole: T) -> None:
    gone = set(map(id, parts))
    with _replacing:
        items[:] = [*(item for item in items if id(item) not in gone), whole]


def expectation_started(expectation: Chain, result: AgentResult) -> bool:
    """Report a chain of assertions, and its result, which may have come from no adapter. False outside a run."""
    for observation in _open[-1:]:
        observation.expectations.append(expectation)
        if not any(known is result for known in observation.results):
            observation.results.append(add_cost(result))
    return bool(_open)


def assertion_made(record: AssertionRecord) -> None:
    for observation in _open[-1:]:
        observation.assertions.append(record)
