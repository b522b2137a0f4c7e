"""Functions under `@contextmanager` or `@asynccontextmanager`."""

from collections.abc import Callable
from contextlib import asynccontextmanager, contextmanager
from typing import Any

_DECORATORS: tuple[Any, ...] = (contextmanager, asynccontextmanager)
# Whatever it decorates, each returns a function with the same code.
_CODES = [(decorator(print).__code__, decorator) for decorator in _DECORATORS]


def manager_decorator(function: object) -> Callable[[Any], Any] | None:
    """The one of the two that returned `function`, if any did."""
    code = getattr(function, "__code__", None)
    return next((decorator for known, decorator in _CODES if code is known), None)
