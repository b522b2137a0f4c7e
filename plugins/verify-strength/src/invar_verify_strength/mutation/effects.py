"""What a call did, as its caller sees it, and whether two calls did the same."""

import inspect
import io
import re
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from types import FunctionType
from typing import Any

from invar_core import read_annotations
from invar_python.search import Recipe, Subject
from invar_verify_strength.mutation.steps import TooManySteps

_MAX_ITEMS = 1000
_MAX_DEPTH = 30
_MAX_SHOWN = 200
_PROBES = {"str": ("", "a", "Ab c"), "float": (0.0, 1.0, 2.5, -3.0), "list": ([], [1], [3, 1, 2])}
_PLAIN = {int, float, str, bool, list, tuple, dict, type(None)}
_NUMBERS = (0, 1, 2, 10, -3)


@dataclass(slots=True)
class Effect:
    """A lazy result `was_drained` into a list. A returned function is known by its `probes`: results by arguments."""

    arguments: dict[str, Any]
    result: Any = None
    error: BaseException | None = None
    printed: str = ""
    was_drained: bool = False
    probes: "dict[str, Effect] | None" = None


def effect_of(subject: Subject, recipe: Recipe, built: dict[str, Any] | None = None) -> Effect:
    """Raises what building the arguments raises, unless they were `built` already."""
    target, effect = subject.target, Effect(subject.shape.values(recipe) if built is None else built)
    positional, keywords = subject.shape.as_call(effect.arguments)
    output, sys.stdout = sys.stdout, (printed := io.StringIO())
    try:
        result = (target.owner if target.style == "constructor" else target.outer)(*positional, **keywords)  # type: ignore[misc]
        if type(result) not in _PLAIN:
            result = _finished(subject, result, effect)
        effect.result = result
    except MemoryError:
        raise
    except (Exception, SystemExit, KeyboardInterrupt) as error:
        effect.error = error
    finally:
        sys.stdout = output
    effect.printed = printed.getvalue()
    return effect


def _finished(subject: Subject, result: Any, effect: Effect) -> Any:
    function = subject.target.contracts.function
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        collected: list[Any] = []
        subject.breaks.run_async(_collect(result, collected))
        return collected if hasattr(result, "__anext__") else collected[0]
    if inspect.isgeneratorfunction(function) and hasattr(result, "__enter__"):
        with result as entered:
            return entered
    if isinstance(result, Iterator):
        effect.was_drained = not inspect.isgeneratorfunction(function)
        return list(islice(result, _MAX_ITEMS))
    if isinstance(result, FunctionType):
        effect.probes = dict(_probed(result))
        return None
    return result


async def _collect(result: Any, collected: list[Any]) -> None:
    if inspect.isawaitable(result):
        collected.append(await result)
    elif hasattr(result, "__aenter__"):
        async with result as entered:
            collected.append(entered)
    else:
        async for item in result:
            collected.append(item)
            if len(collected) == _MAX_ITEMS:
                break


def _probed(function: FunctionType) -> Iterator[tuple[str, Effect]]:
    code = function.__code__
    names = code.co_varnames[: code.co_argcount - len(function.__defaults__ or ())]
    kinds = [read_annotations(function).get(name, "") for name in names]
    choices = [_PROBES.get(getattr(kind, "__name__", str(kind)).partition("[")[0], _NUMBERS) for kind in kinds]
    for turn in range(len(_NUMBERS) if names else 1):
        values = [each[(turn + index) % len(each)] for index, each in enumerate(choices)]
        text, effect = ", ".join(map(repr, values)), Effect({})
        try:
            effect.result = function(*(list(each) if isinstance(each, list) else each for each in values))
        except Exception as error:
            effect.error = error
        yield text, effect


def are_alike(original: Effect, other: Effect) -> bool:
    return returned_alike(original, other) and not changed_argument(original, other) and not odd_probe(original, other)


def returned_alike(original: Effect, other: Effect) -> bool:
    return (
        type(original.error) is type(other.error)
        and original.printed == other.printed
        and (original.probes is None) == (other.probes is None)
        and _same(original.result, other.result, 0)
    )


def changed_argument(original: Effect, other: Effect) -> str:
    """The name of an argument that the two calls left in different states."""
    for name, value in original.arguments.items():
        if not _same(value, other.arguments[name], 0):
            return name
    return ""


def odd_probe(original: Effect, other: Effect) -> tuple[str, Effect, Effect] | None:
    """Only what the original's function takes without an error counts as a valid argument."""
    for text, effect in original.probes.items() if original.probes and other.probes else ():
        if effect.error is None and not returned_alike(effect, theirs := (other.probes or {}).get(text, effect)):
            return text, effect, theirs
    return None


def _same(one: Any, other: Any, depth: int) -> bool:
    """Equality, but NaN is NaN, and an object with no `__eq__` is its attributes."""
    try:
        if one is other or one == other:
            return True
    except Exception:  # as arrays and signalling NaNs do
        return shown(one) == shown(other)
    if type(one) is not type(other):
        return False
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


def _parts(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, list | tuple | deque):
        return list(value)
    return [] if isinstance(value, type) else list(_attributes(value).items())


def _attributes(value: Any) -> dict[str, Any]:
    slots = (name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ()) if name[:2] != "__")
    return {**getattr(value, "__dict__", {}), **{name: getattr(value, name, None) for name in slots}}


def shown(value: Any) -> str:
    try:
        text = repr(value)
        if text == object.__repr__(value):
            text = f"<{' '.join([type(value).__name__, *(f'{k}={v!r}' for k, v in _attributes(value).items())])}>"
    except Exception:
        text = f"<{type(value).__name__}>"
    return re.sub(r" at 0x[0-9a-f]+>", ">", text)


def described(effect: Effect) -> str:
    if isinstance(effect.error, TooManySteps):
        text = "does not end"
    elif effect.error is not None:
        text = f"raises {type(effect.error).__name__}"
    else:
        text = "returns a function" if effect.probes is not None else f"returns {shown(effect.result)}"
    return cut(f"prints {effect.printed!r} and {text}" if effect.printed else text)


def cut(text: str) -> str:
    return text if len(text) <= _MAX_SHOWN else f"{text[: _MAX_SHOWN - 1]}…"
