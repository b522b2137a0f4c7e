"""What a call did, as its caller sees it, and whether two calls did the same."""

import io
import sys
from collections import OrderedDict, deque
from collections.abc import Iterator, Mapping
from decimal import Decimal
from enum import Enum
from types import FunctionType
from typing import Any, NamedTuple

from attrs import define, evolve

from invar_core import read_annotations
from invar_python.calling.callee import Caller
from invar_python.calling.wording import abridged, attributes_of, shown
from invar_python.engine.inputs.shapes import Record

_MAX_DEPTH = 30
_PLAIN = {int, float, str, bool, list, tuple, dict, type(None)}
_NUMBERS = (0, 1, 2, 10, -3)
_PROBES = {"str": ("", "a", "Ab c"), "float": (0.0, 1.0, 2.5, -3.0), "list": ([], [1], [3, 1, 2])}


@define(eq=False)
class Behaviour:
    """`arguments`, with `self` among them, are as the call left them.

    `result` is what was returned, awaited or yielded. An iterator that a plain function returned `was_drained` into a
    list. A function that was returned is known by its `probes`: how it behaves on a few arguments, by their text.
    If an iterator ended with an `error`, `result` has the items before it.

    Classes are compared by their names, so the two calls may be of two versions of a module, each with its own.
    """

    arguments: dict[str, Any]
    result: Any = None
    error: BaseException | None = None
    printed: str = ""
    has_ended: bool = True
    was_drained: bool = False
    probes: "dict[str, Behaviour] | None" = None

    def is_like(self, other: "Behaviour") -> bool:
        return self.ends_like(other) and not self.differing_argument(other) and not self.differing_probe(other)

    def ends_like(self, other: "Behaviour") -> bool:
        """In the result, the exception's type and what was printed."""
        return (
            self.has_ended == other.has_ended
            and _class_name(self.error) == _class_name(other.error)
            and self.printed == other.printed
            and (self.probes is None) == (other.probes is None)
            and _same(self.result, other.result, 0)
        )

    def differing_argument(self, other: "Behaviour") -> str:
        """The name of an argument that the two calls left in different states, or ""."""
        for name, value in self.arguments.items():
            if not _same(value, other.arguments.get(name, value), 0):
                return name
        return ""

    def differing_probe(self, other: "Behaviour") -> "ProbeDifference | None":
        """Only what this call's function takes without an error counts as a valid argument."""
        if self.probes and other.probes:
            for arguments, ours in self.probes.items():
                if ours.error is None and not ours.ends_like(theirs := other.probes.get(arguments, ours)):
                    return ProbeDifference(arguments, ours, theirs)
        return None

    def __str__(self) -> str:
        """As in "returns 3" or "raises KeyError"."""
        if not self.has_ended:
            text = "does not end"
        elif self.error is not None:
            text = f"raises {type(self.error).__name__}"
            text = f"yields {shown(self.result)} and {text}" if self.result else text
        else:
            text = "returns a function" if self.probes is not None else f"returns {shown(self.result)}"
        return abridged(f"prints {self.printed!r} and {text}" if self.printed else text)


class ProbeDifference(NamedTuple):
    arguments: str
    ours: Behaviour
    theirs: Behaviour


def observe(caller: Caller, shape: Record, arguments: dict[str, Any]) -> Behaviour:
    """Running out of time or memory is no behaviour, and is raised."""
    behaviour, laziness = Behaviour(arguments), caller.laziness
    positional, keywords = shape.as_call(arguments)
    output, sys.stdout = sys.stdout, (printed := io.StringIO())  # `redirect_stdout` would cost more than many calls
    caller.consumer.items = []
    try:
        result = caller.start(*positional, **keywords)
        if type(result) not in _PLAIN:
            behaviour.was_drained = isinstance(result, Iterator) and not (laziness.is_generator or laziness.block)
            result = caller.consumer.finish(result, evolve(laziness, returns_iterator=behaviour.was_drained))
        if isinstance(result, FunctionType):
            behaviour.probes = dict(_probed(result))
        else:
            behaviour.result = result
    except MemoryError:
        raise
    except (Exception, SystemExit, KeyboardInterrupt) as error:
        behaviour.error, behaviour.result = error, caller.consumer.items or None
    finally:
        sys.stdout = output
    behaviour.printed = printed.getvalue()
    return behaviour


def _probed(function: FunctionType) -> Iterator[tuple[str, Behaviour]]:
    code = function.__code__
    names = code.co_varnames[: code.co_argcount - len(function.__defaults__ or ())]
    kinds = [read_annotations(function).get(name, "") for name in names]
    choices = [_PROBES.get(getattr(kind, "__name__", str(kind)).partition("[")[0], _NUMBERS) for kind in kinds]
    for turn in range(len(_NUMBERS) if names else 1):
        values = [options[(turn + index) % len(options)] for index, options in enumerate(choices)]
        text, behaviour = ", ".join(map(repr, values)), Behaviour({})
        try:
            behaviour.result = function(*(list(value) if isinstance(value, list) else value for value in values))
        except Exception as error:
            behaviour.error = error
        yield text, behaviour


def _same(one: Any, other: Any, depth: int) -> bool:
    """Equality, but NaN is NaN, and an object with no `__eq__` is its attributes."""
    try:
        if one is other or one == other:
            return True
    except Exception:  # as arrays and signalling NaNs do
        return shown(one) == shown(other)
    if _class_name(one) != _class_name(other):
        return False
    if isinstance(one, Enum):
        return one.name == other.name and _same(one.value, other.value, depth + 1)
    if isinstance(one, int | str | bytes):
        return False
    if isinstance(one, float | complex | Decimal):
        return bool(one != one and other != other)
    if isinstance(one, set | frozenset):
        return sorted(map(shown, one)) == sorted(map(shown, other))
    if depth > _MAX_DEPTH or isinstance(one, FunctionType | Iterator):
        return True
    ours, theirs = _parts(one), _parts(other)
    if not ours and not theirs:
        return shown(one) == shown(other)
    return len(ours) == len(theirs) and all(_same(a, b, depth + 1) for a, b in zip(ours, theirs, strict=True))


def _class_name(value: Any) -> tuple[str, str]:
    return type(value).__module__, type(value).__qualname__


def _parts(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        is_ordered = isinstance(value, OrderedDict)
        return list(value.items()) if is_ordered else sorted(value.items(), key=lambda item: shown(item[0]))
    if isinstance(value, list | tuple | deque):
        return list(value)
    return [] if isinstance(value, type) else _parts(attributes_of(value))
