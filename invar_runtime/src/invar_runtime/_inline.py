"""Conditions for use inside a function's body."""

from collections.abc import Callable
from typing import TypeVar

from invar_runtime._errors import InvariantViolation
from invar_runtime._switch import checks_enabled

Input = TypeVar("Input")
Output = TypeVar("Output")


def invariant(condition: object, message: str = "") -> None:
    """Raise `InvariantViolation` if `condition` is false."""
    if not condition and checks_enabled():
        raise InvariantViolation(f"invariant failed: {message}" if message else "invariant failed")


def to_post_contract(relation: Callable[[Input, Output], bool], input_value: Input) -> Callable[[Output], bool]:
    """Fix the input of `relation(input, result)`, leaving a predicate on the result."""
    return lambda result: relation(input_value, result)
