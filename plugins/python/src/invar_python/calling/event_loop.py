"""The event loop for async functions. Its clock can jump over sleeps, so a retry with back-off is checked at once."""

import asyncio
import selectors
from typing import Any

# Code that reads a real clock or waits for a thread would notice the jumps.
_NEEDS_REAL_TIME = {
    *("monotonic", "monotonic_ns", "perf_counter", "perf_counter_ns", "time", "time_ns", "now", "utcnow"),
    *("to_thread", "run_in_executor", "call_soon_threadsafe", "wrap_future"),
}


def new_event_loop(names_in_code: set[str]) -> asyncio.AbstractEventLoop:
    return asyncio.new_event_loop() if _NEEDS_REAL_TIME & names_in_code else _JumpingLoop()


class _JumpingSelector(selectors.SelectSelector):
    skipped = 0.0

    def select(self, timeout: float | None = None) -> Any:
        self.skipped += timeout or 0
        return super().select(None if timeout is None else 0)


class _JumpingLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._jumps = _JumpingSelector()
        super().__init__(self._jumps)

    def time(self) -> float:
        return super().time() + self._jumps.skipped
