"""Declaring an agent test."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from types import FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any, Never, TypeVar

from attrs import evolve, frozen

from invar_core import read_signature

if TYPE_CHECKING:
    from invar_agents.cases.dataset import Dataset
    from invar_agents.cases.promptfoo import Graders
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
    dataset: Dataset | None = None
    tags: tuple[str, ...] = ()
    graders: Graders | None = None

    def agent_parameter(self, function: Callable[..., Any]) -> str | None:
        """The parameter that gets the agent: the first, if there is a factory. Any others are pytest's to fill."""
        return next(iter(read_signature(function).parameters), None) if self.agent_factory else None


def agent_test(
    *misplaced: Never,
    runs: int | None = None,
    agent_factory: Callable[[], Any] | None = None,
    contract: AgentContract | str | PathLike[str] | None = None,
    timeout: float | None = None,
    cases: str | PathLike[str] | Iterable[object] | None = None,
    id_field: str | None = None,
    tag_fields: str | Iterable[str] = (),
    tags: str | Iterable[str] = (),
    graders: Graders | None = None,
) -> Callable[[F], F]:
    """Mark a function, plain or async, that runs an agent and returns its `AgentResult`.

    The first parameter gets a fresh `agent_factory()` in each run. Each run is checked against `contract`, and fails
    after `timeout` seconds. The function itself is returned, so it can still be called.

    With `cases`, a list or a dataset's file, it is one test for each case, which its parameter `case` gets. `id_field`
    names the field that holds a case's id, and `tag_fields` those whose values become tags, beside the test's `tags`.
    `graders` apply the types of a case's own assertions that Invar does not know.
    """
    if misplaced:
        raise TypeError("agent_test needs brackets and named arguments, as in @agent_test() or @agent_test(runs=5)")
    if runs is not None and (type(runs) is not int or runs < 1):
        raise ValueError(f"runs must be a whole number of at least 1, not {runs!r}")
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
        raise ValueError(f"timeout must be a number of seconds above 0, not {timeout!r}")
    if agent_factory is not None and not callable(agent_factory):
        raise TypeError("agent_factory must be a class or function that makes the agent, not the agent itself")
    if cases is None and (id_field or tag_fields or graders):
        raise TypeError("id_field, tag_fields and graders are about cases, so they need cases=")
    test = AgentTest(
        runs=runs,
        agent_factory=agent_factory,
        contract=contract,
        timeout=timeout,
        dataset=None if cases is None else _dataset(cases, id_field, _words(tag_fields)),
        tags=_words(tags),
        graders=graders,
    )

    def mark(function: F) -> F:
        setattr(function, _ATTRIBUTE, evolve(test))  # a copy, since tests are told apart by it
        if isinstance(written := inspect.unwrap(function), FunctionType):
            _declared.setdefault(id(written.__globals__), []).append((function, written))
        return function

    return mark


def _words(given: str | Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(map(str, given))


def _dataset(
    cases: str | PathLike[str] | Iterable[object], id_field: str | None, tag_fields: tuple[str, ...]
) -> Dataset:
    from invar_agents.cases.dataset import Dataset

    if isinstance(cases, str | PathLike):
        return Dataset(source=cases, id_field=id_field, tag_fields=tag_fields)
    # A data frame would be read as its columns' names.
    if isinstance(cases, Mapping | bytes) or not isinstance(cases, Iterable) or hasattr(cases, "columns"):
        raise TypeError(f"cases must be a list of cases or the path of a dataset, not a {type(cases).__name__}")
    return Dataset(source=list(cases), id_field=id_field, tag_fields=tag_fields)


def declared_in(module: ModuleType) -> list[tuple[object, FunctionType]]:
    """Each test that was written in the module, as it was marked and as it was written, even if its name is gone."""
    return _declared.get(id(vars(module)), [])


def definition_of(candidate: object) -> AgentTest | None:
    """The definition that a function carries, if it is an agent test."""
    # A static look-up, since mocks and proxies in a test module answer to any attribute.
    found = inspect.getattr_static(candidate.__func__ if type(candidate) is MethodType else candidate, _ATTRIBUTE, None)
    return found if isinstance(found, AgentTest) else None
