"""Interrupting users' code that runs too long.

A timer ticks, and its handler compares the clocks with the call's start. Where there is no such timer, or C code
ignores it for long, the host kills the worker instead.
"""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from invar_python.harness.ownership import is_project_file

_TICK_SECONDS = 0.02
_cpu_clock, _wall_clock = time.process_time, time.monotonic


class OutOfTime(BaseException):
    """Not an `Exception`, so that `except Exception` in users' code lets it through."""


class Watchdog:
    """Times the stretch from `arm` to `disarm`, less the time that libraries take to import."""

    def __init__(self, on_library_import: Callable[[], None] = lambda: None) -> None:
        self.has_fired = False
        self._limits: tuple[float, float] | None = None
        self._start = (0.0, 0.0)
        self._on_library_import = on_library_import

    def arm(self, cpu_seconds: float, wall_seconds: float) -> None:
        self.has_fired, self._start, self._limits = False, (_cpu_clock(), _wall_clock()), (cpu_seconds, wall_seconds)

    def disarm(self) -> None:
        self._limits = None

    @contextmanager
    def ticking(self) -> Iterator[None]:
        if not hasattr(signal, "setitimer"):
            yield
            return
        earlier_handler = signal.signal(signal.SIGALRM, self._tick)
        earlier_timer = signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS, _TICK_SECONDS)
        try:
            yield
        finally:
            self._limits = None
            signal.setitimer(signal.ITIMER_REAL, *earlier_timer)
            signal.signal(signal.SIGALRM, earlier_handler or signal.SIG_DFL)

    def _tick(self, _signal: int, frame: FrameType | None) -> None:
        if self._limits is None:
            return
        now = (_cpu_clock(), _wall_clock())
        if _is_importing_library(frame):
            self._start = now
            self._on_library_import()
        elif now[0] - self._start[0] > self._limits[0] or now[1] - self._start[1] > self._limits[1]:
            # Raised again at every tick, in case users' code swallows it.
            self.has_fired = True
            raise OutOfTime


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


def _is_importing_library(frame: FrameType | None) -> bool:
    while frame is not None:
        file = frame.f_code.co_filename
        if frame.f_code.co_name == "<module>" and not file.startswith("<"):
            caller = frame.f_back
            return not is_project_file(file) and caller is not None and "importlib" in caller.f_code.co_filename
        frame = frame.f_back
    return False
