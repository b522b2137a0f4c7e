"""Making a named tool fail, time out or return a given value.

An injection holds for the whole process, as `unittest.mock.patch` does, so that a tool in any thread meets it. Each
adapter asks for it at the last moment before the real tool would run.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from threading import Lock
from typing import Any, Literal

from attrs import define, field

from invar_agents import observation
from invar_agents.assertion_records import AssertionRecord, NotChecked
from invar_agents.result import AgentResult
from invar_core import UsageError, nearest

_NOT_GIVEN: Any = object()


class InjectedFailure(RuntimeError):
    """What a tool raises for `fails=`, where its framework has no other way to report a failure."""


@define(eq=False)
class Injection:
    """What stands in for a tool. `fired` counts the calls that it replaced, and `seen` all that reached the tool."""

    tool: str
    kind: Literal["fails", "raises", "times_out", "returns"]
    value: Any
    calls: frozenset[int] | None = None
    function: Callable[..., Any] | None = None
    seen: int = 0
    fired: int = 0
    known_tools: set[str] = field(factory=set)

    @property
    def is_reported(self) -> bool:
        """Whether the model is to be told of a failure, in its framework's own way, with `value` as the text."""
        return self.kind in ("fails", "times_out")

    def outcome(self) -> Any:
        """Return or raise, as the tool's function would."""
        if self.kind == "returns":
            return deepcopy(self.value) if isinstance(self.value, dict | list) else self.value
        if self.kind == "raises":
            raise self.value
        raise (TimeoutError if self.kind == "times_out" else InjectedFailure)(self.value)

    def why_unfired(self) -> str:
        if self.seen:
            cause = f"the tool's calls ended at number {self.seen}, before number {min(self.calls or [1])}."
        elif self.known_tools and self.tool not in self.known_tools:
            listed = ", ".join(sorted(self.known_tools)[:20])
            cause = f"no tool has that name. {nearest(self.tool, self.known_tools) or f'The tools are: {listed}.'}"
        else:
            cause = "the agent did not call the tool, or called it where the adapter cannot replace it."
        return f"Not checked: nothing was injected into {self.tool!r}, since {cause}"


_open: list[Injection] = []
_counting = Lock()


@contextmanager
def inject(
    tool: str,
    *,
    fails: str | None = None,
    raises: BaseException | type[BaseException] | None = None,
    times_out: bool = False,
    returns: Any = _NOT_GIVEN,
    calls: int | Iterable[int] | None = None,
    function: Callable[..., Any] | None = None,
) -> Iterator[Injection]:
    """While the block lasts, the tool does not run, and has this outcome instead. With none given, it fails.

    `calls` picks calls by their numbers, from 1. `function` is a plain Python agent's tool, if it has another name.
    If no call was replaced, the run is unchecked: outside an agent test, the block ends by raising `NotChecked`.
    """
    if not (isinstance(tool, str) and tool):
        raise TypeError(f'Give the tool\'s name, as in inject("refund"), not {tool!r}.')
    injection = Injection(tool, *_outcome(tool, fails, raises, times_out, returns), _numbers(calls), function)
    _open.append(injection)
    try:
        yield injection
    finally:
        _open.remove(injection)
        if (run := observation.current()) and not injection.fired:  # the test goes on, since it may yet fail
            run.unchecked.append(injection.why_unfired())
    if not (run or injection.fired):
        raise NotChecked(AssertionRecord("inject", None, injection.why_unfired()), AgentResult("", ""))


def _outcome(tool: str, fails: object, raises: object, times_out: bool, returns: object) -> tuple[Any, Any]:
    if not isinstance(fails, str | None) or fails == "":
        raise TypeError("`fails` takes the text of the failure. For an exception, use `raises`.")
    if not (raises is None or issubclass(raises if isinstance(raises, type) else type(raises), Exception)):
        raise TypeError("`raises` takes an exception. For the text of a failure, use `fails`.")
    given = [
        *[("fails", fails)] * (fails is not None),
        *[("raises", raises)] * (raises is not None),
        *[("times_out", f"The tool {tool} timed out.")] * bool(times_out),
        *[("returns", returns)] * (returns is not _NOT_GIVEN),
    ]
    if len(given) > 1:
        raise TypeError(f"Give one outcome, not both `{given[0][0]}` and `{given[1][0]}`. Nest blocks for several.")
    return given[0] if given else ("fails", f"The tool {tool} is unavailable.")


def _numbers(calls: int | Iterable[int] | None) -> frozenset[int] | None:
    if calls is None:
        return None
    numbers = frozenset(calls if isinstance(calls, Iterable) else [calls])
    if not numbers or not all(type(number) is int and number >= 1 for number in numbers):
        raise ValueError(f"`calls` takes a call's number, counted from 1, or a list of them, not {calls!r}.")
    return numbers


def injections(tool: str | None = None) -> list[Injection]:
    """Those that are in force for one tool, or for any. The innermost is first."""
    return [injection for injection in reversed(_open) if tool in (None, injection.tool)]


def fire(tool: str) -> Injection | None:
    """Count a call that is about to run, and give the injection that replaces it, if one does."""
    with _counting:
        for injection in (candidates := injections(tool)):
            injection.seen += 1
        for injection in candidates:
            if injection.calls is None or injection.seen in injection.calls:
                injection.fired += 1
                return injection
    return None


def note_tools(names: Iterable[str]) -> None:
    """Learn the agent's tools, to tell a wrong name from a tool that was not called."""
    for injection in injections():
        injection.known_tools.update(names)


def cannot_inject(cause: str, advice: str) -> UsageError:
    """An error that is not the agent's fault, so that the run is unchecked. Raise it before the real tool can run."""
    return UsageError(cause, advice, code="no_injection")


def refuse_any_injection(adapter: str) -> None:
    if _open:
        raise cannot_inject(f"The adapter {adapter} cannot replace a tool.", "Give the test an agent whose tool fails.")


def refuse_to_inject(names: Iterable[str]) -> None:
    """Stop the run if one of these tools, which the adapter cannot replace, was to be replaced."""
    for name in filter(injections, names):
        raise cannot_inject(
            f"The tool {name} is run by the model's provider or by the framework itself, so it cannot be replaced.",
            "For this test, give the agent a function of that name in its place.",
        )
