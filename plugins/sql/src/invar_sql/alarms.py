"""Deadlines for a driver that blocks."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Thread  # by name, since a test may put one that runs at once in its place

_TICK_SECONDS = 0.1
_this_thread = threading.local()


@contextmanager
def alarm(seconds: float, action: Callable[[], object]) -> Iterator[threading.Event]:
    """Once the block has taken `seconds`, set the event and call `action` from another thread, never after the block.

    The call is repeated, since an engine ignores an interrupt that arrives between two of its steps.
    """
    rang = threading.Event()

    def ring() -> None:
        rang.set()
        action()

    shared: _SharedWatcher | None = getattr(_this_thread, "watcher", None)
    with shared.watching(seconds, ring) if shared else _repeating(ring, after=seconds):
        yield rang


@contextmanager
def shared_alarms() -> Iterator[None]:
    """This thread's alarms share one watcher, and ring a little later. A quick statement costs less than a thread."""
    outer, watcher = getattr(_this_thread, "watcher", None), _SharedWatcher()
    _this_thread.watcher = watcher
    try:
        with _repeating(watcher.tick, after=_TICK_SECONDS):
            yield
    finally:
        _this_thread.watcher = outer


class _SharedWatcher:
    """It counts ticks, since a test may have frozen the clock."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._ticks_left: dict[Callable[[], None], float] = {}

    @contextmanager
    def watching(self, seconds: float, ring: Callable[[], None]) -> Iterator[None]:
        with self._lock:
            self._ticks_left[ring] = seconds / _TICK_SECONDS + 1  # the first tick may come at once
        try:
            yield
        finally:
            with self._lock:
                del self._ticks_left[ring]

    def tick(self) -> None:
        with self._lock:
            for ring in self._ticks_left:
                self._ticks_left[ring] -= 1
                if self._ticks_left[ring] <= 0:
                    ring()


@contextmanager
def _repeating(action: Callable[[], None], *, after: float) -> Iterator[None]:
    ended = threading.Event()

    def watch() -> None:
        pause = min(after, threading.TIMEOUT_MAX)
        while not ended.wait(pause):
            action()
            pause = _TICK_SECONDS

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
