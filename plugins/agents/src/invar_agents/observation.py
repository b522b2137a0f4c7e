"""What happens during one run, as it happens.

The runner opens an `Observation` for each run, and adapters and assertions report to it. A process has one run at a
time, so this is a global and not a context variable, which the threads of an agent framework would not inherit.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from attrs import define, field

from invar_agents.result import AgentResult, ToolCall
from invar_agents.spending.prices import add_cost
from invar_agents.spending.spent import Spent
from invar_agents.spending.usage import Usage

if TYPE_CHECKING:
    from invar_agents.assertion_chain import Chain
    from invar_agents.assertion_records import AssertionRecord
    from invar_agents.hookspecs import Mode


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
    unchecked: list[str] = field(factory=list)
    """Why the run can be no pass, whatever its assertions say."""
    spent: list[Spent] = field(factory=list, kw_only=True)
    spent_on_checks: list[Spent] = field(factory=list, kw_only=True)


_open: list[Observation] = []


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


def tool_finished(call: ToolCall) -> None:
    """Say that a tool has just ended, before the next one starts. Listeners run before this returns."""
    for observation in _open[-1:]:
        observation.calls.append(call)
        for listener in observation.listeners:
            listener(call)


def agent_finished(result: AgentResult, *, since: int | None = None) -> AgentResult:
    """`since` is the length that `spent` had when an agent began that may have used other adapters.

    If it has figures of its own, they replace what those spent.
    """
    add_cost(result)
    for observation in _open[-1:]:
        observation.results.append(result)
        spent, first = Spent.on(result), len(observation.spent) if since is None else since
        if not (inner := observation.spent[first:]) or spent.is_priced or spent.tokens > Spent.total(inner).tokens:
            observation.spent[first:] = [spent]
    return result


def check_used_model(usage: object, model: str) -> None:
    """Count a request by a judge or a simulated user towards the budget. It is no part of the agent's cost."""
    for observation in _open[-1:]:
        request = add_cost(AgentResult("", "", usage=[Usage.read(usage, model)]))
        observation.spent_on_checks.append(Spent.on(request))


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
