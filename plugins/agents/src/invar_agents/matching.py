"""Comparing tool calls with the calls that a test expects."""

import inspect
import re
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, get_args

from attrs import frozen

from invar_agents.masking import MASK, MAX_TEXT, TraceMasker
from invar_agents.result import ToolCall
from invar_core import describe_exception, names_a_secret

ArgsMatch: TypeAlias = Literal["keys", "subset", "exact"]
ExpectedArgs: TypeAlias = Mapping[str, Any] | Callable[[dict[str, Any]], object]
ExpectedStep: TypeAlias = str | tuple[str, ExpectedArgs] | ToolCall

MAX_SHOWN_CALLS = 30
MAX_LOOP_LENGTH = 50
_MAX_SHOWN_TEXT = 300
_ABSENT = object()


class _MaskedRepr(reprlib.Repr):
    """Masks before it shortens, since half of a secret is no longer recognised."""

    def repr_str(self, x: str, level: int) -> str:
        return super().repr_str(TraceMasker().text(x) if len(x) > _MAX_SHOWN_TEXT / 2 else x, level)

    def repr_instance(self, x: Any, level: int) -> str:
        text = super().repr_instance(x, level)
        return text if len(text) <= _MAX_SHOWN_TEXT else f"{TraceMasker().text(text)[:_MAX_SHOWN_TEXT]}..."

    def repr_dict(self, x: dict[Any, Any], level: int) -> str:
        return super().repr_dict({key: MASK if names_a_secret(key) else item for key, item in x.items()}, level)


_short = _MaskedRepr()
_short.maxstring, _short.maxother = _MAX_SHOWN_TEXT, MAX_TEXT
_short.maxdict = _short.maxlist = _short.maxtuple = 12


def shown(value: object) -> str:
    if value is _ABSENT:
        return "nothing"
    return (
        f"<{getattr(value, '__name__', 'predicate')}>".replace("<<lambda>>", "<predicate>")
        if callable(value)
        else _short.repr(value)
    )


def shown_path(steps: Iterable[str]) -> str:
    names = list(steps)
    rest = [f"({len(names) - MAX_SHOWN_CALLS} more)"] if len(names) > MAX_SHOWN_CALLS else []
    return " -> ".join(names[:MAX_SHOWN_CALLS] + rest) or "no tool calls"


def one_of(given: str, choices: Any, what: str) -> None:
    if given not in get_args(choices):
        raise ValueError(f"{what} must be one of {', '.join(get_args(choices))}, not {given!r}.")


def holds(predicate: Callable[[Any], object], value: object) -> bool:
    if inspect.iscoroutine(answer := predicate(value)):
        answer.close()
        raise TypeError("A predicate cannot be async: nothing would await its answer.")
    return bool(answer)


def argument_differences(expected: ExpectedArgs, actual: Any, match: ArgsMatch) -> list[str]:
    """Why the arguments do not match; nothing if they do.

    >>> argument_differences({"guest": {"age": 7}}, {"guest": {"age": 8, "name": "Al"}}, "subset")
    ['guest.age: expected 7, got 8']
    """
    return _differences(expected, actual, match, "")


def _differences(expected: object, actual: object, match: ArgsMatch, path: str) -> list[str]:
    if isinstance(expected, Mapping) and isinstance(actual, Mapping):
        inner: ArgsMatch = "exact" if match == "keys" else match
        absent = None if match == "keys" else _ABSENT
        keys = [*expected, *(key for key in actual if match == "exact" and key not in expected)]
        return [
            difference
            for key in keys
            for difference in _differences(
                expected.get(key, _ABSENT), actual.get(key, absent), inner, f"{path}.{key}".removeprefix(".")
            )
        ]
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        pairs = enumerate(zip(expected, actual, strict=True))
        return [difference for at, pair in pairs for difference in _differences(*pair, match, f"{path}[{at}]")]
    try:
        if actual is not _ABSENT and _accepts(expected, actual):
            return []
        cause = ""
    except Exception as error:  # A predicate such as `n > 2` may meet whatever the model sent.
        cause = f" ({describe_exception(error)})"
    if any(map(names_a_secret, re.split(r"[.\[]", path))):
        return [f"{path} differs"]
    return [f"{path or 'arguments'}: expected {shown(expected)}, got {shown(actual)}{cause}"]


def _accepts(expected: object, actual: object) -> bool:
    if isinstance(expected, re.Pattern):
        return isinstance(actual, str) and expected.search(actual) is not None
    if isinstance(expected, type):
        return isinstance(actual, expected)
    return holds(expected, actual) if callable(expected) else bool(expected == actual)


@frozen
class Step:
    """One expected call. Without `args`, any arguments match."""

    name: str
    args: ExpectedArgs | None = None

    def matches(self, call: ToolCall, match: ArgsMatch) -> bool:
        return call.name == self.name and (self.args is None or not argument_differences(self.args, call.args, match))

    def __str__(self) -> str:
        return self.name if self.args is None else f"{self.name}({shown(self.args)})"


def steps_from(expected: Iterable[ExpectedStep]) -> list[Step]:
    if isinstance(expected, str):
        raise TypeError(f"Give a list of tools, as in [{expected!r}], not one string.")
    return [_step_from(step) for step in expected]


def _step_from(given: ExpectedStep) -> Step:
    if isinstance(given, str):
        return Step(given)
    if isinstance(given, ToolCall):
        return Step(given.name, given.args)
    if not isinstance(given, tuple | list) or len(given) != 2 or not isinstance(given[0], str):
        raise TypeError(f"A step is a tool's name, (name, arguments) or a ToolCall, not {shown(given)}.")
    return Step(*given)


def followed_steps(steps: Sequence[Step], calls: Sequence[ToolCall], match: ArgsMatch) -> int:
    """How many of the steps, from the first, appear in order among the calls."""
    followed = 0
    for call in calls:
        if followed < len(steps) and steps[followed].matches(call, match):
            followed += 1
    return followed


def unpaired(steps: Sequence[Step], calls: Sequence[ToolCall], match: ArgsMatch) -> tuple[list[Step], list[ToolCall]]:
    """The steps and calls that are left once as many as possible are paired.

    Taking the first fit is not enough: a loose step could take the only call that a strict one accepts.
    """
    fitting = [[at for at, call in enumerate(calls) if step.matches(call, match)] for step in steps]
    step_of: dict[int, int] = {}
    call_of: dict[int, int] = {}
    for start in range(len(steps)):
        reached_from: dict[int, int] = {}
        waiting, free = [start], None
        while waiting and free is None:
            step = waiting.pop()
            fresh = [call for call in fitting[step] if call not in reached_from]
            reached_from.update(dict.fromkeys(fresh, step))
            free = next((call for call in fresh if call not in step_of), None)
            waiting += [step_of[call] for call in fresh if call in step_of]
        while free is not None:
            step = step_of[free] = reached_from[free]
            call_of[step], free = free, call_of.get(step)
    return (
        [step for at, step in enumerate(steps) if at not in call_of],
        [call for at, call in enumerate(calls) if at not in step_of],
    )


def first_loop(calls: Sequence[ToolCall], max_repeats: int) -> Sequence[ToolCall]:
    """The shortest block of calls that comes more than `max_repeats` times in a row with equal arguments."""
    keys = [(call.agent, call.name, call.args) for call in calls]
    for length in range(1, min(MAX_LOOP_LENGTH, len(keys) // (max_repeats + 1)) + 1):
        streak = 0
        for at in range(length, len(keys)):
            streak = streak + 1 if keys[at] == keys[at - length] else 0
            if streak == length * max_repeats:
                return calls[at + 1 - length : at + 1]
    return ()
