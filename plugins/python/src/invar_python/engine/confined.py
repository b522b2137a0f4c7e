"""Running users' code within the limits: no side effects, and only so long."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from invar_core.workers import leave_note
from invar_python.confinement.sandbox import SANDBOX, SideEffect
from invar_python.confinement.watchdog import OutOfTime, Watchdog
from invar_python.engine.progress import Progress
from invar_python.engine.trials import BrokenHistory, Trial, Verdict

_UNRESPONSIVE_SECONDS = 2.0


class Confinement:
    """Limits are in CPU time. A call that waits, or shares its core, may take `wall_factor` times as long."""

    def __init__(self, wall_factor: float = 4) -> None:
        self._wall_factor = wall_factor
        self._watchdog = Watchdog(lambda: leave_note(""), owner=Confinement.run.__code__)

    @contextmanager
    def running(self) -> Iterator[None]:
        with SANDBOX.prepared(), self._watchdog.ticking():
            yield

    @contextmanager
    def sampling(self) -> Iterator[Progress]:
        """The progress of the call that is run inside the block."""
        progress = Progress()
        self._watchdog.on_tick = progress.sample
        try:
            yield progress
        finally:
            self._watchdog.on_tick = None

    def run(self, work: Callable[[], Trial], seconds: float, note: str) -> Trial:
        """What `work` returns, unless it was `STOPPED` or `EXHAUSTED`. If the worker is lost, the host gets `note`."""
        wall_seconds = seconds * self._wall_factor
        SANDBOX.forget_attempt()
        leave_note(note, seconds=wall_seconds + _UNRESPONSIVE_SECONDS)
        try:
            try:
                SANDBOX.is_closed = True
                self._watchdog.arm(seconds, wall_seconds)
                trial = work()
            finally:
                self._watchdog.disarm()
        except (OutOfTime, SideEffect, MemoryError) as error:
            self._watchdog.disarm()  # again, since the limit may have struck in a function that a tick called
            trial = Trial(Verdict.EXHAUSTED, error=error.with_traceback(None))  # its frames may hold the memory
        finally:
            SANDBOX.is_closed = False
        leave_note("")
        # The sandbox and the watchdog have the last word, since users' code may have swallowed what they raised.
        if SANDBOX.attempted:
            trial = Trial(Verdict.STOPPED, effect=SANDBOX.attempted, culprits=SANDBOX.culprits)
            SANDBOX.forget_attempt()
        elif self._watchdog.has_fired and trial.verdict != Verdict.EXHAUSTED:
            return trial if isinstance(trial.error, BrokenHistory) else Trial(Verdict.EXHAUSTED, error=OutOfTime())
        return trial
