"""Class invariants: checked after construction, and before and after each public method."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from types import FunctionType
from typing import Any
from weakref import WeakSet

from invar_runtime._clause import Clause
from invar_runtime._errors import ContractDefinitionError

_OWN_CLAUSES = "__invar_invariants__"
_IN_PLACE = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"
_OPERATIONS = ("call", "setitem", "delitem", "enter", "exit", "aenter", "aexit", "next", "anext")
_PUBLIC_SPECIAL = {f"__{name}__" for name in (*_OPERATIONS, *(f"i{each}" for each in _IN_PLACE.split()))}
_SELF = inspect.Signature([inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)])

# An object may be inconsistent while one of its methods runs, so the calls that it makes on itself are not checked.
_busy: ContextVar[tuple[int, ...]] = ContextVar("busy", default=())
_wrappers: WeakSet[Any] = WeakSet()


def invariants_of(cls: type) -> tuple[Clause, ...]:
    """The `@invariant` clauses of a class, those of its bases first."""
    return tuple(clause for base in reversed(cls.__mro__) for clause in vars(base).get(_OWN_CLAUSES, ()))


def is_public(name: str) -> bool:
    """Whether invariants are checked around a method of this name."""
    return not name.startswith("_") or name in _PUBLIC_SPECIAL


def add_invariant(cls: Any, predicate: Callable[..., object], message: str) -> Any:
    if not isinstance(cls, type):
        raise ContractDefinitionError("@invariant goes on a class; for a function use @pre and @post")
    is_first = not invariants_of(cls)
    clause = Clause("invariant", predicate, message, cls.__qualname__, _SELF)
    setattr(cls, _OWN_CLAUSES, (clause, *vars(cls).get(_OWN_CLAUSES, ())))
    if is_first:
        _guard_inherited(cls)
        _follow_subclasses(cls)
    _guard_own(cls)
    return cls


def _guard_own(cls: type) -> None:
    for name, member in list(vars(cls).items()):
        if isinstance(member, property) and is_public(name):
            fset, fdel = (each and _guarded(each) for each in (member.fset, member.fdel))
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
            with _Visit(made, f"{cls.__qualname__}.__new__", is_constructor=True):
                pass
        return made

    if make not in _wrappers:
        _wrappers.add(new)
        cls.__new__ = staticmethod(new)


def _guarded(function: Any, *, is_constructor: bool = False) -> Any:
    if function in _wrappers or _is_lazy(function):
        return function

    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        with _Visit(self, function.__qualname__, is_constructor):
            return function(self, *args, **kwargs)

    async def coroutine(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        with _Visit(self, function.__qualname__, is_constructor):
            return await function(self, *args, **kwargs)

    wrapper = functools.wraps(function)(coroutine if inspect.iscoroutinefunction(function) else method)
    _wrappers.add(wrapper)
    return wrapper


def _is_lazy(function: Any) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


class _Visit:
    """One call on an object. An exception passes through unchecked, so that no violation hides it."""

    __slots__ = ("_instance", "_is_constructor", "_method", "_token")

    def __init__(self, instance: object, method: str, is_constructor: bool) -> None:
        self._instance, self._method, self._is_constructor = instance, method, is_constructor

    def __enter__(self) -> None:
        busy = _busy.get()
        self._token = None if id(self._instance) in busy else _busy.set((*busy, id(self._instance)))
        if self._token and not self._is_constructor:
            try:
                self._check()
            except BaseException as error:
                _busy.reset(self._token)
                error.add_note("this was before the call, so something else changed the object")
                raise

    def __exit__(self, raised: object, *_: object) -> None:
        if self._token:
            try:
                if raised is None:
                    self._check()
            finally:
                _busy.reset(self._token)

    def _check(self) -> None:
        values = {"self": self._instance}
        for clause in invariants_of(type(self._instance)):
            verdict = clause.verdict_on(values)
            if verdict is not True and not clause.accepts(verdict):
                violation = clause.violation(verdict, values)
                violation.function = self._method
                raise violation
