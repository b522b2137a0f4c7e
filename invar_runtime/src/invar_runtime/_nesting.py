"""Ends the recursion of predicates that call contracted code, as when `encode` and `decode` name each other.

The calls that a predicate makes are checked. The calls that those checks make in turn are not.

Knowing whether this thread or task is inside a predicate takes a context variable, and setting one would double the
cost of a check. So all wrappers and threads share one cell, `BUSY`. Whoever finds it false cannot be nested, and keeps
it true while the predicate runs. Whoever finds it true calls `evaluate`, which keeps the exact record. So another
thread can slow a check down, but never skip it.
"""

from collections.abc import Callable
from contextvars import ContextVar
from types import CellType

from invar_runtime._iterators import evaluate_sparing

BUSY = CellType(False)

# Emptied as the predicate ends, since a task that it started keeps a copy of the context.
_running: ContextVar[list[object] | None] = ContextVar("running", default=None)


def evaluate(predicate: Callable[..., object], /, *args: object, **kwargs: object) -> object:
    """The verdict of a predicate that may be given an iterator, or be running inside another predicate."""
    if not BUSY.cell_contents:
        try:
            BUSY.cell_contents = True
            return evaluate_sparing(predicate, args, kwargs)
        finally:
            BUSY.cell_contents = False
    if _running.get():
        return True
    running: list[object] = [predicate]
    token = _running.set(running)
    try:
        return evaluate_sparing(predicate, args, kwargs)
    finally:
        running.clear()
        _running.reset(token)
