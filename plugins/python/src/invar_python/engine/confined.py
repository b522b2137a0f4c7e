"""Running users' code outside a search, yet within its limits: no side effects, and only so long."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from invar_core import leave_note
from invar_python.confinement.sandbox import SANDBOX, SideEffect
from invar_python.confinement.watchdog import OutOfTime, Watchdog
from invar_python.engine.trials import Trial, Verdict

_WALL_FACTOR = 4
_UNRESPONSIVE_SECONDS = 2.0


class Confinement:
    def __init__(self) -> None:
        self._watchdog = Watchdog(lambda: leave_note(""))

    @contextmanager
    def running(self) -> Iterator[None]:
        with SANDBOX.prepared(), self._watchdog.ticking():
            yield

    def run(self, work: Callable[[], Trial], seconds: float, note: str) -> Trial:
        """What `work` returns, unless it was `STOPPED` or `EXHAUSTED`. If the worker is lost, the host gets `note`."""
        SANDBOX.forget_attempt()
        leave_note(note, seconds=seconds * _WALL_FACTOR + _UNRESPONSIVE_SECONDS)
        try:
            try:
                SANDBOX.is_closed = True
                self._watchdog.arm(seconds, seconds * _WALL_FACTOR)
                trial = work()
            finally:
                self._watchdog.disarm()
        except (OutOfTime, SideEffect, MemoryError):
            self._watchdog.disarm()
            trial = Trial(Verdict.EXHAUSTED)
        finally:
            SANDBOX.is_closed = False
        leave_note("")
        if effect := SANDBOX.attempted:
            SANDBOX.forget_attempt()
            return Trial(Verdict.STOPPED, (effect,))
        return Trial(Verdict.EXHAUSTED) if self._watchdog.has_fired else trial
