"""Named, reusable conditions on a single value."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

from invar_runtime._verdicts import accepts


class Contract:
    """A condition on one value. Combine contracts with `&`, `|` and `~`."""

    def __init__(self, predicate: Callable[[Any], object], description: str) -> None:
        self.predicate = predicate
        self.description = description

    def check(self, value: object) -> bool:
        """Whether `value` meets the condition."""
        verdict = self.predicate(value)
        return verdict is True or accepts(verdict, self.predicate)

    def __call__(self, value: object) -> bool:
        return self.check(value)

    def __and__(self, other: Contract) -> Contract:
        if not isinstance(other, Contract):
            return NotImplemented
        return Combined(
            lambda value: self.check(value) and other.check(value),
            f"({self.description} and {other.description})",
            "and",
            (self, other),
        )

    def __or__(self, other: Contract) -> Contract:
        if not isinstance(other, Contract):
            return NotImplemented
        return Combined(
            lambda value: self.check(value) or other.check(value),
            f"({self.description} or {other.description})",
            "or",
            (self, other),
        )

    def __invert__(self) -> Contract:
        return Combined(lambda value: not self.check(value), f"not ({self.description})", "not", (self,))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Contract):
            return NotImplemented
        return (self.predicate, self.description) == (other.predicate, other.description)

    def __repr__(self) -> str:
        return f"Contract({self.description!r})"


class Combined(Contract):
    """Remembers its operands, so that tools can read it as one expression."""

    def __init__(
        self,
        predicate: Callable[[Any], object],
        description: str,
        operator: Literal["and", "or", "not"],
        operands: tuple[Contract, ...],
    ) -> None:
        super().__init__(predicate, description)
        self.operator = operator
        self.operands = operands
