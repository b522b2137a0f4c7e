"""Checks that may outlast their request: a bounded store, from which finished runs expire."""

import secrets
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

import anyio
from anyio.abc import TaskGroup
from attrs import define, field

from invar_core import InvarError, UsageError, describe_exception
from invar_mcp.runners import Json, OnProgress

MAX_RUNS = 32
KEEP_SECONDS = 900
POLL_AFTER_MS = 1000


@define(eq=False)
class Run:
    tool: str
    arguments: Json
    run_id: str = ""
    accepted_at: str = field(factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    report: Json | None = None
    error: InvarError | None = None
    progress: Json | None = None
    ended_at: float | None = None
    ended: anyio.Event = field(factory=anyio.Event)
    scope: anyio.CancelScope = field(factory=anyio.CancelScope)
    listeners: list[OnProgress] = field(factory=list)

    async def wait(self, seconds: float, on_progress: OnProgress) -> None:
        self.listeners.append(on_progress)
        try:
            with anyio.move_on_after(seconds):
                await self.ended.wait()
        finally:
            self.listeners.remove(on_progress)

    def cancel(self, why: str) -> None:
        if not self.ended.is_set():
            self.error = InvarError(f"The run was cancelled: {why}.", "Use the newer run.", code="run_cancelled")
            self.scope.cancel()

    async def execute(self, work: Callable[[OnProgress], Awaitable[Json]]) -> None:
        try:
            with self.scope:
                self.report, self.error = await work(self._advance), None
        except InvarError as error:
            self.error = error
        except Exception as error:  # it would end the server, whose task this is
            message = f"The check's result could not be read: {describe_exception(error)}."
            self.error = InvarError(message, "Tell the plugin's authors.", code="crashed")
        finally:
            self.ended_at = time.monotonic()
            self.ended.set()

    def deferral(self, seconds: float) -> Json:
        path = self.arguments.get("path") or "."
        return self.state() | {
            "status": "deferred",
            "mode": "changed" if self.arguments.get("changed") else "full_scan",
            "path": ", ".join(map(str, path)) if isinstance(path, list) else str(path),
            "changed": bool(self.arguments.get("changed")),
            "timeout_reason": f"Still running after {seconds:g} s. Call invar_guard_wait with this run_id.",
        }

    def state(self) -> Json:
        """Only a finished report can unblock."""
        known = {"run_id": self.run_id, "tool": self.tool, "accepted_at": self.accepted_at, "is_blocked": True}
        if self.report is not None:
            return {"status": "complete", **known, "is_blocked": self.report["is_blocked"], "report": self.report}
        if self.error is not None:
            status = "cancelled" if self.error.code == "run_cancelled" else "failed"
            return {"status": status, **known, "error_kind": self.error.code, "error": self.error.to_dict()["error"]}
        progress = {"progress": self.progress} if self.progress else {}
        return {"status": "running", **known, "poll_after_ms": POLL_AFTER_MS, **progress}

    async def _advance(self, done: int, total: int, label: str) -> None:
        self.progress = {"done": done, "total": total}
        for listener in list(self.listeners):
            await listener(done, total, label)


class Runs:
    def __init__(self, tasks: TaskGroup, *, keep_seconds: float = KEEP_SECONDS) -> None:
        self._tasks = tasks
        self._keep_seconds = keep_seconds
        self._runs: dict[str, Run] = {}
        # Numbered ids tell an expired run from one that never was, with no record kept of either.
        self._prefix = f"run-{secrets.token_hex(3)}-"
        self._issued = 0

    def start(self, tool: str, arguments: Json, work: Callable[[OnProgress], Awaitable[Json]]) -> Run:
        for earlier in self._runs.values():
            if (earlier.tool, earlier.arguments) == (tool, arguments):
                earlier.cancel("the same check was asked for again")
        run = Run(tool, arguments)
        self._tasks.start_soon(run.execute, work)
        return run

    def keep(self, run: Run) -> None:
        """Give the run an id by which it can be fetched."""
        self._expire()
        if len(self._runs) >= MAX_RUNS:
            oldest = min(self._runs.values(), key=lambda other: not other.ended.is_set())
            self._runs.pop(oldest.run_id).cancel("too many runs were waiting")
        self._issued += 1
        run.run_id = f"{self._prefix}{self._issued}"
        self._runs[run.run_id] = run

    def find(self, run_id: str) -> Run:
        self._expire()
        if run_id in self._runs:
            return self._runs[run_id]
        number = run_id.removeprefix(self._prefix)
        if number != run_id and number.isdecimal() and len(number) < 20 and 0 < int(number) <= self._issued:
            raise UsageError(f"The run {run_id} has expired.", "Run the check again.", code="run_expired")
        advice = "Give the run_id of a deferred answer from this server, or run the check again."
        raise UsageError(f"There is no run {run_id[:80]!r}.", advice, code="run_not_found")

    def _expire(self) -> None:
        limit = time.monotonic() - self._keep_seconds
        self._runs = {key: run for key, run in self._runs.items() if run.ended_at is None or run.ended_at > limit}
