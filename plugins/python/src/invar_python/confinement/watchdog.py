"""Interrupting users' code that runs too long.

A timer ticks with the CPU time, and its handler compares the clocks with the call's start. A second timer wakes a call
that waits. Only that one interrupts system calls, and only once the time is up: under a supervisor even `stat` can be
interrupted, which no caller expects. Where there are no such timers, or C code ignores them for long, the host kills
the worker instead.
"""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import CodeType, FrameType
from typing import Any

from invar_python.confinement.ownership import callers, is_importing_library

_TICK_SECONDS = 0.02
_IMPORT_PATIENCE_SECONDS = 2.0
# freezegun replaces every global that is one of these functions itself.
_cpu_clock, _wall_clock = partial(time.process_time), partial(time.monotonic)


class OutOfTime(BaseException):
    """Not an `Exception`, so that `except Exception` in users' code lets it through."""


class Watchdog:
    """Times the stretch from `arm` to `disarm`, less the time that libraries take to import.

    `on_tick` is shown the running frame at each tick of that stretch. The code of its `owner` is never interrupted,
    since on a busy machine a second tick can come while that is handling the first.
    """

    def __init__(self, on_library_import: Callable[[], None] = lambda: None, owner: CodeType | None = None) -> None:
        self._shielded = (owner, Watchdog.disarm.__code__, Watchdog._tick.__code__)
        self.has_fired = False
        self.on_tick: Callable[[FrameType | None], None] | None = None
        self._limits: tuple[float, float] | None = None
        self._start = (0.0, 0.0)
        self._on_library_import = on_library_import

    def arm(self, cpu_seconds: float, wall_seconds: float) -> None:
        self.has_fired, self._start, self._limits = False, (_cpu_clock(), _wall_clock()), (cpu_seconds, wall_seconds)
        _wake_after(wall_seconds)

    def disarm(self) -> None:
        self._limits = None
        _wake_after(0)

    @contextmanager
    def ticking(self) -> Iterator[None]:
        if not hasattr(signal, "setitimer"):
            yield
            return
        earlier_wake = signal.setitimer(signal.ITIMER_REAL, 0)
        earlier_handlers = _handle(self._tick, self._tick)
        earlier_ticks = signal.setitimer(signal.ITIMER_PROF, _TICK_SECONDS, _TICK_SECONDS)
        try:
            yield
        finally:
            self.disarm()
            signal.setitimer(signal.ITIMER_PROF, *earlier_ticks)
            _handle(*earlier_handlers)
            signal.setitimer(signal.ITIMER_REAL, *earlier_wake)

    def _tick(self, _signal: int, frame: FrameType | None) -> None:
        if self._limits is None:
            return
        now = (_cpu_clock(), _wall_clock())
        if is_importing_library(callers(frame)):
            self._start = now
            _wake_after(max(self._limits[1], _IMPORT_PATIENCE_SECONDS))
            self._on_library_import()
        elif now[0] - self._start[0] > self._limits[0] or now[1] - self._start[1] > self._limits[1]:
            # Raised again at every tick, in case users' code swallows it.
            self.has_fired = True
            if not (frame and frame.f_code in self._shielded):
                raise OutOfTime
        elif self.on_tick:
            self.on_tick(frame)


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise `OutOfTime` inside the block once it has run this long."""
    watchdog = Watchdog()
    with watchdog.ticking():
        watchdog.arm(seconds, seconds)
        try:
            yield
        finally:
            watchdog.disarm()


def _handle(on_wake: Any, on_tick: Any) -> tuple[Any, Any]:
    """Gives the earlier handlers. A tick may still be on its way when its timer stops, so it is never left fatal."""
    earlier = (
        signal.signal(signal.SIGALRM, on_wake or signal.SIG_DFL),
        signal.signal(signal.SIGPROF, on_tick or signal.SIG_IGN),
    )
    signal.siginterrupt(signal.SIGPROF, False)
    return earlier


def _wake_after(seconds: float) -> None:
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_REAL, seconds, _TICK_SECONDS if seconds else 0)
