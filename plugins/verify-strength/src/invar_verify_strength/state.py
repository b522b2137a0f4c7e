"""What a module remembers between calls, and putting it back, so that one call's cache never answers for another."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import _lru_cache_wrapper, cached_property
from operator import is_
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

from invar_python.search import is_project_file

_MAX_OBJECTS = 20_000
_CACHED_BY_PYTHON = ("__slotnames__", "__annotations__", "__annotations_cache__", "__annotate_func__")
_MAX_FOLLOWED = 500
_SCALARS = {int, float, str, bytes, bool, type(None)}


class ModuleState:
    """Follows the module's names through containers, and through the project's own modules, classes and functions."""

    def __init__(self, module: ModuleType) -> None:
        self._caches: list[Any] = []
        self._saved: list[tuple[Any, list[Any]]] = []
        self._changing: list[tuple[Any, list[Any]]] = []
        self._modules: set[str] = set()
        self._holders: set[int] = set()
        seen: dict[int, Any] = {}
        waiting: deque[Any] = deque([module])
        while waiting and len(seen) < _MAX_OBJECTS:
            value = waiting.popleft()
            if type(value) not in _SCALARS and id(value) not in seen:
                seen[id(value)] = value
                with suppress(Exception):  # users' objects may raise anything when they are read
                    waiting.extend(self._visit(value))

    def restore(self) -> None:
        """Looks at everything, and learns which parts change."""
        changed = [saved for saved in self._saved if not _is_as_saved(*saved)]
        if changed:
            self._changing += changed
            self._saved = [saved for saved in self._saved if _is_as_saved(*saved)]
        self.restore_quickly()

    def restore_quickly(self) -> None:
        """Looks only at the parts that have changed before."""
        for cache in self._caches:
            cache.cache_clear()
        for holder, contents in self._changing:
            _put_back(holder, contents)

    def _visit(self, value: Any) -> Iterator[Any]:
        kind = type(value)
        if issubclass(kind, ModuleType):
            if is_project_file(vars(value).get("__file__") or ""):
                self._modules.add(value.__name__)
                self._save(vars(value))
                yield from (attribute for name, attribute in vars(value).items() if not name.startswith("__"))
        elif issubclass(kind, dict | list | set | deque | CellType):
            yield from self._save(value)
        elif issubclass(kind, tuple):
            yield from value
        elif issubclass(kind, property):
            yield from (value.fget, value.fset, value.fdel)
        elif issubclass(kind, staticmethod | classmethod | MethodType):
            yield value.__func__
        elif issubclass(kind, cached_property):
            yield value.func
        elif issubclass(kind, type):
            yield from value.__bases__
            if value.__module__ in self._modules:
                yield from self._save(value)
        elif kind is FunctionType and is_project_file(value.__code__.co_filename):
            self._modules.add(value.__globals__["__name__"])
            names = value.__globals__
            yield from (vars(value), value.__defaults__, value.__kwdefaults__, value.__closure__)
            self._save(names)
            yield from (names[name] for name in value.__code__.co_names if name in names)
        elif kind.__module__ in self._modules:
            yield vars(value)
        elif callable(value):
            if kind is _lru_cache_wrapper:
                self._caches.append(value)
            yield vars(value).get("__wrapped__")

    def _save(self, holder: Any) -> list[Any]:
        if id(holder) in self._holders:
            return []
        contents = _contents(holder)
        self._holders.add(id(holder))
        self._saved.append((holder, contents))
        # A large table is data, and would crowd out what lies deeper.
        return contents if len(contents) <= _MAX_FOLLOWED or isinstance(holder, type) else []


def _contents(holder: Any) -> list[Any]:
    """A mapping gives its keys, and then its values."""
    if isinstance(holder, CellType):
        return [holder.cell_contents]
    if isinstance(holder, type):
        holder = {name: member for name, member in vars(holder).items() if name not in _CACHED_BY_PYTHON}
    return [*holder, *holder.values()] if isinstance(holder, dict) else list(holder)


def _is_as_saved(holder: Any, contents: list[Any]) -> bool:
    now = _contents(holder)
    return len(now) == len(contents) and all(map(is_, now, contents))


def _put_back(holder: Any, contents: list[Any]) -> None:
    half = len(contents) // 2
    if isinstance(holder, CellType):
        holder.cell_contents = contents[0]
    elif isinstance(holder, type):
        for name, value in zip(contents[:half], contents[half:], strict=True):
            if vars(holder).get(name) is not value:
                setattr(holder, name, value)
    elif isinstance(holder, dict):
        # Not emptied first, since a module's names are in use by whatever is freed.
        for key in holder.keys() - set(contents[:half]):
            del holder[key]
        for key, value in zip(contents[:half], contents[half:], strict=True):
            holder[key] = value
    else:
        holder.clear()
        (holder.update if isinstance(holder, set) else holder.extend)(contents)
