"""Lets a lambda read parameters of the function that it does not list as its own."""

from collections.abc import Callable, Collection, Mapping
from types import FunctionType
from typing import Any

from invar_runtime._bytecode import global_names, mentioned_names


class _Globals(dict[str, Any]):
    """One call's arguments, in front of the module's live globals."""

    module: dict[str, Any]

    def __missing__(self, name: str) -> Any:
        return self.module[name]


def is_lambda(predicate: object) -> bool:
    return isinstance(predicate, FunctionType) and predicate.__code__.co_name == "<lambda>"


def implicit_names(predicate: Callable[..., object], parameters: Collection[str]) -> list[str]:
    """The parameters that a lambda reads as if they were globals."""
    if not is_lambda(predicate) or mentioned_names(predicate.__code__).isdisjoint(parameters):
        return []
    read = global_names(predicate.__code__)
    return [name for name in parameters if name in read]


def with_globals(predicate: Any, arguments: Mapping[str, object]) -> FunctionType:
    """A copy of the lambda that sees `arguments`. Each call gets its own, so threads are safe."""
    scope = _Globals(arguments)
    scope.module = predicate.__globals__
    copy = FunctionType(predicate.__code__, scope, None, predicate.__defaults__, predicate.__closure__)
    copy.__kwdefaults__ = predicate.__kwdefaults__
    return copy
