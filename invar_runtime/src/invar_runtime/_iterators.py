"""Keeps predicates from using up iterators. The function and its caller always get the iterator itself, unread.

A predicate that is given iterators is first rehearsed with a tripwire in the place of each. One that it does not read,
as in `not file.closed`, is then handed over as it is. For one that it reads, it gets a copy, or a file is wound back
afterwards. Where neither can be done the contract is refused: items that were buffered for the function would be lost
to a caller who reads on.
"""

from __future__ import annotations

import copy
import functools
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from types import NoneType, SimpleNamespace
from typing import Any, NoReturn

from invar_runtime._errors import ContractDefinitionError

# What a wrapper does not look into. It knows which dict is a `**kwargs`.
PLAIN_TYPES = frozenset((int, str, float, bool, list, dict, set, frozenset, bytes, NoneType))

_NEVER_HOLDING = PLAIN_TYPES - {dict}
_MAX_PARTS = 32
_MAPPING_VIEWS = ({0: 0}.keys(), {0: 0}.values(), {0: 0}.items())
_SEQUENCES: tuple[Any, ...] = ([], (), "", "é", b"", bytearray(), range(0), range(2**64), deque(), *_MAPPING_VIEWS)
# Their copies are independent. That of a `map` or a `zip` is not: it reads from the same source.
_COPYABLE: set[type] = {type(iter({0})), *map(type, map(iter, _SEQUENCES)), *map(type, map(reversed, _SEQUENCES))}
_READING_METHODS = {
    *("read", "read1", "readall", "readinto", "readinto1", "readline", "readlines", "seek", "buffer", "raw"),
    *("send", "throw", "close", "asend", "athrow", "aclose", "fetchone", "fetchmany", "fetchall"),
}


@functools.lru_cache(maxsize=1024)
def is_iterator_type(kind: type) -> bool:
    if kind is _Tripwire:  # An outer predicate is being rehearsed, and has to learn of any reading.
        return False
    # The wrapper of a named temporary file gets its methods from `__getattr__`.
    return hasattr(kind, "__next__") or hasattr(kind, "__anext__") or kind.__name__ == "_TemporaryFileWrapper"


def holds_iterator(value: object) -> bool:
    kind: type = type(value)
    if kind is tuple or kind is dict or kind is SimpleNamespace:
        return not PLAIN_TYPES.issuperset(map(type, _parts(value))) and bool(_iterators_in([value]))
    return is_iterator_type(kind)


def evaluate_sparing(predicate: Callable[..., object], args: Sequence[Any], kwargs: Mapping[str, Any]) -> object:
    """Call the predicate, and leave every iterator among its arguments where it was."""
    values = [*args, *kwargs.values()] if kwargs else args
    for value in values:
        if type(value) not in _NEVER_HOLDING and holds_iterator(value):
            return _rehearsed(predicate, args, kwargs, _iterators_in(values))
    return predicate(*args, **kwargs)


def _rehearsed(
    predicate: Callable[..., object], args: Sequence[Any], kwargs: Mapping[str, Any], unread: dict[int, Any]
) -> object:
    read: list[Any] = []

    def call(tripwires: Mapping[int, object]) -> object:
        with ExitStack() as rewinding:
            stand_ins = {**tripwires, **{id(iterator): _lent(iterator, rewinding) for iterator in read}}
            keywords = {name: _replaced(value, stand_ins) for name, value in kwargs.items()}
            return predicate(*[_replaced(value, stand_ins) for value in args], **keywords)

    while unread:
        tripped: list[int] = []
        # A real error comes again in the real call.
        with suppress(_Tripped, Exception):
            call({key: _Tripwire(iterator, tripped) for key, iterator in unread.items()})
        if not tripped:
            break
        read.append(unread.pop(tripped[0]))
    return call({})


def _parts(value: Any) -> Iterable[Any]:
    """The values in `*args`, `**kwargs`, `old` or a tuple of results. For anything else, the value alone."""
    kind = type(value)
    if kind is tuple:
        return islice(value, _MAX_PARTS)
    if kind is dict or kind is SimpleNamespace:
        return list(islice((value if kind is dict else vars(value)).values(), _MAX_PARTS))
    return (value,)


def _iterators_in(values: Iterable[Any]) -> dict[int, Any]:
    return {id(part): part for value in values for part in _parts(value) if is_iterator_type(type(part))}  # type: ignore[arg-type]


def _replaced(value: Any, stand_ins: Mapping[int, object]) -> object:
    if not any(id(part) in stand_ins for part in _parts(value)):
        return value
    if type(value) is tuple:
        return tuple(stand_ins.get(id(part), part) for part in value)
    if type(value) is dict:
        return {key: stand_ins.get(id(part), part) for key, part in value.items()}
    if type(value) is SimpleNamespace:
        return SimpleNamespace(**{name: stand_ins.get(id(part), part) for name, part in vars(value).items()})
    return stand_ins[id(value)]


def _lent(iterator: Any, rewinding: ExitStack) -> object:
    """What a predicate may read in the iterator's place."""
    if type(iterator) in _COPYABLE:
        return copy.copy(iterator)
    # A text file cannot tell its position in the middle of a `for`.
    with suppress(AttributeError, OSError):
        if not hasattr(iterator, "__anext__") and iterator.seekable():
            rewinding.callback(iterator.seek, iterator.tell())
            return iterator
    raise ContractDefinitionError(
        f"the predicate would use up a {type(iterator).__name__}, which can be read only once. "
        "Pass or return a list, or check item by item: with @post on a function that yields, or invariant() in the loop"
    )


class _Tripped(BaseException):
    """Ends a rehearsal, past any `except Exception` in the predicate."""


class _Tripwire:
    """Behaves as an iterator does, until it is read."""

    def __init__(self, iterator: Any, tripped: list[int]) -> None:
        self.__iterator, self.__tripped = iterator, tripped

    def __trip(self, *_args: object, **_kwargs: object) -> NoReturn:
        self.__tripped.append(id(self.__iterator))
        raise _Tripped

    __next__ = __anext__ = __enter__ = __exit__ = __trip

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.__iterator, name)
        if name not in _READING_METHODS:
            return found
        return self.__trip if callable(found) else self.__trip()

    def __iter__(self) -> Any:
        if hasattr(self.__iterator, "read"):
            return self
        # Some collections have a `__next__`, and yet start afresh for each loop.
        items = iter(self.__iterator)
        return self if items is self.__iterator else items

    def __aiter__(self) -> _Tripwire:
        return self

    def __contains__(self, item: object) -> bool:
        return item in (self.__iterator if hasattr(self.__iterator, "__contains__") else list(self))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.__iterator)

    def __bool__(self) -> bool:
        return bool(self.__iterator)

    def __len__(self) -> int:
        return len(self.__iterator)

    def __getitem__(self, key: object) -> Any:
        return self.__iterator[key]
