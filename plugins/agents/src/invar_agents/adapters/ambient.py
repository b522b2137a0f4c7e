"""Finding the run that a nested agent belongs to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Generic, TypeVar

from invar_agents.adapters.recording import Recording

T = TypeVar("T")


class Ambient(Generic[T]):
    """A context variable that also answers in a thread which a tool started without copying its context.

    Such a thread gets the value of the only run under way. With several it cannot be told whose the thread is, so each
    run gets a gap.
    """

    def __init__(self, recording_of: Callable[[T], Recording]) -> None:
        self._recording_of = recording_of
        self._variable: ContextVar[T | None] = ContextVar("ambient", default=None)
        self._active: list[T] = []

    @contextmanager
    def holding(self, value: T) -> Iterator[None]:
        token = self._variable.set(value)
        self._active.append(value)
        try:
            yield
        finally:
            self._active.remove(value)
            self._variable.reset(token)

    @property
    def is_inherited(self) -> bool:
        """Whether this code runs in the context of a run."""
        return self._variable.get() is not None

    def get(self) -> T | None:
        if (value := self._variable.get()) is not None:
            return value
        active = list(self._active)
        if len(active) == 1:
            return active[0]
        for value in active:
            self._recording_of(value).missed("an agent ran in a thread that may belong to any of several runs", "calls")
        return None
