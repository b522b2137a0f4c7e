"""Builders that say once how a value is made, so that its source cannot differ from it."""

import operator
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from invar_python.inputs import Builder, Renderer, Shape

Call: TypeAlias = Callable[..., Any]


class _Unmade:
    """Stands for the result of a call that is only being written."""


class Calls(Builder):
    @abstractmethod
    def make(self, call: Call, *parts: Any) -> Any:
        """The value, with `call(function, ...)` in place of each call of the library."""

    def __call__(self, *parts: Any) -> Any:
        # A number too large for its dtype would become an infinity, which the recipe does not show.
        with np.errstate(over="raise"):
            return self.make(operator.call, *parts)

    def source(self, renderer: Renderer, *parts: Any) -> str:
        calls = {}

        def note(function: Any, /, *positional: Any, **keywords: Any) -> _Unmade:
            result = _Unmade()
            calls[id(result)] = (result, function, positional, keywords)
            return result

        value = self.make(note, *parts)
        return renderer.knowing(calls).literal(value)


class Cells(Calls):
    """The builder of an array or a frame."""

    @abstractmethod
    def with_cells(self, shape: Any, column: str | None, change: Callable[[Shape], Shape]) -> Shape:
        """`shape`, which this builds, with the cells of one column changed, or all if that is None."""
