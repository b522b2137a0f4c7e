"""The `old` of a postcondition."""

import copy
import copyreg
import gc
import weakref
from _thread import LockType, RLock
from collections.abc import Iterator
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    ModuleType,
    SimpleNamespace,
)
from typing import NoReturn

from invar_runtime._errors import ContractDefinitionError

_NEVER_COPIED = (type, ModuleType, FunctionType, BuiltinFunctionType, CodeType, property, weakref.ref)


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
        # The failed attempt left half-made copies.
        memo.clear()
        memo.update(known)
        memo.update(_stand_ins(value))
        return copy.deepcopy(value, memo)


def _stand_ins(value: object) -> Iterator[tuple[int, object]]:
    """For the parts that cannot be copied, by id. A lock holds no data, so the copy shares it."""
    seen, waiting = set(), [value]
    while waiting:
        part = waiting.pop()
        if isinstance(part, LockType | RLock):
            yield id(part), part
        elif id(part) not in seen and not isinstance(part, _NEVER_COPIED):
            seen.add(id(part))
            if part is value or _can_be_copied(part):
                waiting += gc.get_referents(part)
            else:
                yield id(part), _NotCopied(type(part).__name__)


def _can_be_copied(part: object) -> bool:
    """Whether `deepcopy` takes the object itself, whatever that holds."""
    if hasattr(type(part), "__deepcopy__") or type(part) in copyreg.dispatch_table:
        return True
    try:
        part.__reduce_ex__(4)
    except TypeError:
        return False
    return True


class _NotCopied:
    """In the place of an object's file, connection or generator, so that `old` can hold the rest of the object."""

    def __init__(self, kind: str) -> None:
        self.__kind = kind

    def __refuse(self, *_: object) -> NoReturn:
        raise ContractDefinitionError(f"`old` cannot hold a copy of a {self.__kind}. Compare another attribute")

    __iter__ = __next__ = __aiter__ = __eq__ = __getitem__ = __bool__ = __refuse

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # `copy` and `pickle` probe for these
            raise AttributeError(name)
        self.__refuse()
