"""`invariant`, and conditions for use inside a function's body."""

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, overload

from invar_runtime._contract import Contract
from invar_runtime._errors import InvariantViolation
from invar_runtime._switch import checks_enabled

Input = TypeVar("Input")
Class = TypeVar("Class", bound=type)


@overload
def invariant(condition: Callable[[Any], object], message: str = "") -> Callable[[Class], Class]: ...  # type: ignore[overload-overlap]
@overload
def invariant(condition: object, message: str = "") -> None: ...
def invariant(condition: object, message: str = "") -> Any:
    """Raise `InvariantViolation` if `condition` is false. On a class: `@invariant(lambda self: self.size >= 0)`."""
    if isinstance(condition, FunctionType | Contract):
        return lambda cls: _with_invariant(cls, condition, message)
    if not condition and checks_enabled():
        raise InvariantViolation(f"invariant failed: {message}" if message else "invariant failed")
    return None


def _with_invariant(cls: type, predicate: Callable[..., object], message: str) -> Any:
    if not checks_enabled():
        return cls
    # Imported late, so that a program with checks off never loads `inspect`.
    from invar_runtime._classes import add_invariant

    return add_invariant(cls, predicate, message)


def to_post_contract(relation: Callable[[Input, Any], bool], input_value: Input) -> Callable[[Any], bool]:
    """Fix the input of `relation(input, result)`, leaving a predicate on the result."""
    return lambda result: relation(input_value, result)
