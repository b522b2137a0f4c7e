"""Class invariants: checked after construction, and before and after each public method."""

from __future__ import annotations

import functools
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from types import FunctionType
from typing import Any
from weakref import WeakSet

from invar_runtime._clause import Clause
from invar_runtime._errors import ContractDefinitionError
from invar_runtime._managers import manager_decorator
from invar_runtime._visits import OWN_CLAUSES, Visit, check_now, invariants_of

_IN_PLACE = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"
_OPERATIONS = ("call", "setitem", "delitem", "enter", "exit", "aenter", "aexit", "next", "anext")
_PUBLIC_SPECIAL = {f"__{name}__" for name in (*_OPERATIONS, *(f"i{operator}" for operator in _IN_PLACE.split()))}
_SELF = inspect.Signature([inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)])

_wrappers: WeakSet[Any] = WeakSet()


def is_public(name: str) -> bool:
    """Whether invariants are checked around a method of this name."""
    return not name.startswith("_") or name in _PUBLIC_SPECIAL


def add_invariant(cls: Any, predicate: Callable[..., object], message: str) -> Any:
    if not isinstance(cls, type):
        raise ContractDefinitionError("@invariant goes on a class; for a function use @pre and @post")
    is_first = not invariants_of(cls)
    clause = Clause("invariant", predicate, message, cls.__qualname__, _SELF)
    setattr(cls, OWN_CLAUSES, (clause, *vars(cls).get(OWN_CLAUSES, ())))
    if is_first:
        _guard_inherited(cls)
        _follow_subclasses(cls)
    _guard_own(cls)
    return cls


def _guard_own(cls: type) -> None:
    for name, member in list(vars(cls).items()):
        if isinstance(member, property) and is_public(name):
            fset, fdel = (accessor and _guarded(accessor) for accessor in (member.fset, member.fdel))
            setattr(cls, name, member.setter(fset).deleter(fdel))  # type: ignore[arg-type]
        elif isinstance(member, FunctionType) and (is_public(name) or name == "__init__"):
            setattr(cls, name, _guarded(member, is_constructor=name == "__init__"))
    # A value such as a named tuple is whole once `__new__` returns.
    is_value = "__new__" in vars(cls) or issubclass(cls, str | bytes | int | float | tuple | frozenset)
    if is_value and inspect.getattr_static(cls, "__init__") is object.__init__:
        _guard_new(cls)


def _guard_inherited(cls: type) -> None:
    def forwarded(name: str, function: FunctionType) -> Any:
        def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            return getattr(super(cls, self), name)(*args, **kwargs)

        async def coroutine(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            return await method(self, *args, **kwargs)

        return functools.wraps(function)(coroutine if inspect.iscoroutinefunction(function) else method)

    for name in set(dir(cls)).difference(vars(cls)):
        member = inspect.getattr_static(cls, name, None)
        if isinstance(member, FunctionType) and (is_public(name) or name == "__init__") and not _is_lazy(member):
            setattr(cls, name, forwarded(name, member))


def _follow_subclasses(cls: type) -> None:
    own = vars(cls).get("__init_subclass__")

    def init_subclass(subclass: type, /, **keywords: Any) -> None:
        (own.__get__(None, subclass) if own else super(cls, subclass).__init_subclass__)(**keywords)  # type: ignore[arg-type]
        _guard_own(subclass)

    cls.__init_subclass__ = classmethod(init_subclass)  # type: ignore[assignment,method-assign]


def _guard_new(cls: Any) -> None:
    make = cls.__new__

    @functools.wraps(make)
    def new(kind: Any, /, *args: Any, **kwargs: Any) -> Any:
        made = make(kind, *args, **kwargs)
        if kind.__new__ is new and isinstance(made, cls):
            check_now(made, f"{cls.__qualname__}.__new__")
        return made

    if make not in _wrappers:
        _wrappers.add(new)
        cls.__new__ = staticmethod(new)


def _guarded(function: Any, *, is_constructor: bool = False) -> Any:
    if function in _wrappers or _is_lazy(function):
        return function

    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        with Visit(self, function.__qualname__, is_constructor):
            return function(self, *args, **kwargs)

    async def coroutine(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        with Visit(self, function.__qualname__, is_constructor):
            return await function(self, *args, **kwargs)

    wrapper = _guarded_manager(function) or (coroutine if inspect.iscoroutinefunction(function) else method)
    _wrappers.add(functools.update_wrapper(wrapper, function))
    return wrapper


def _guarded_manager(function: Any) -> Any:
    """For a method under `@contextmanager`: checks before its block is entered, and after that is left."""
    decorator = manager_decorator(inspect.unwrap(function, stop=manager_decorator))
    if decorator is None:
        return None

    def block(instance: object, managers: Iterator[Any]) -> Iterator[Any]:
        check_now(instance, function.__qualname__)
        with next(managers) as entered:
            yield entered
        check_now(instance, function.__qualname__)

    async def async_block(instance: object, managers: Iterator[Any]) -> AsyncIterator[Any]:
        check_now(instance, function.__qualname__)
        async with next(managers) as entered:
            yield entered
        check_now(instance, function.__qualname__)

    checked = decorator(block if decorator is contextmanager else async_block)

    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        make = functools.partial(function, self, *args, **kwargs)
        # Used as a decorator, a manager is made anew for each call.
        return checked(self, chain([make()], iter(make, None)))

    return method


def _is_lazy(function: Any) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
