"""The `old` of a postcondition."""

import copy
import gc
from _thread import LockType, RLock
from collections.abc import Iterator
from types import BuiltinFunctionType, FunctionType, ModuleType, SimpleNamespace

_NEVER_COPIED = (type, ModuleType, FunctionType, BuiltinFunctionType)


def take_snapshot(arguments: dict[str, object]) -> SimpleNamespace:
    """Deep copies of the arguments, as attributes."""
    old = SimpleNamespace()
    memo: dict[int, object] = {}  # Shared, so that aliased arguments stay aliased.
    for name, value in arguments.items():
        try:
            setattr(old, name, _copied(value, memo))
        except Exception as error:
            error.add_note(f"while copying the argument {name!r} for a postcondition's `old`")
            raise
    return old


def _copied(value: object, memo: dict[int, object]) -> object:
    known = memo.copy()
    try:
        return copy.deepcopy(value, memo)
    except TypeError:
        # A lock cannot be copied and holds no data, so the copy shares it. The failed attempt left half-made copies.
        memo.clear()
        memo.update(known)
        memo.update((id(lock), lock) for lock in _locks_in(value))
        return copy.deepcopy(value, memo)


def _locks_in(value: object) -> Iterator[object]:
    seen, waiting = set(), [value]
    while waiting:
        each = waiting.pop()
        if isinstance(each, LockType | RLock):
            yield each
        elif id(each) not in seen and not isinstance(each, _NEVER_COPIED):
            seen.add(id(each))
            waiting += gc.get_referents(each)
