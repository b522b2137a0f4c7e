"""Decorators that leave a note for tools and change no behaviour."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

from invar_runtime._descriptors import decorate_inside

Target = TypeVar("Target")
Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def must_use(reason: str | None = None) -> Callable[[Target], Target]: ...
@overload
def must_use(reason: Function) -> Function: ...
def must_use(reason: Any = None) -> Any:
    """Declare that callers should not throw the result away. Use it bare, or with the reason."""
    if reason is not None and not isinstance(reason, str):
        return must_use()(reason)
    return marker("__invar_must_use__", lambda _earlier: reason or "The result must be used")


def strategy(**per_parameter: object) -> Callable[[Target], Target]:
    """Steer generated inputs, as in `@strategy(n={"min_value": 1, "max_value": 9})`."""
    return marker("__invar_strategies__", lambda earlier: {**(earlier or {}), **per_parameter})


@overload
def skip_property_test(reason: str = "") -> Callable[[Target], Target]: ...
@overload
def skip_property_test(reason: Function) -> Function: ...
def skip_property_test(reason: Any = "") -> Any:
    """Keep generated inputs away from a function. Use it bare, or with the reason."""
    if reason is not None and not isinstance(reason, str):
        return skip_property_test()(reason)
    return marker("__invar_skip_property_test__", lambda _earlier: reason or "")


def marker(attribute: str, update: Callable[[Any], object]) -> Callable[[Any], Any]:
    def mark(function: Any) -> Any:
        setattr(function, attribute, update(getattr(function, attribute, None)))
        return function

    return lambda target: decorate_inside(target, mark)
