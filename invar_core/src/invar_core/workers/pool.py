"""The local executor. Unlike the standard pools it can kill one job, and a dead worker harms no other job."""

import gc
import json
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path
from shutil import rmtree
from tempfile import gettempdir
from typing import Any

from invar_core.context import Context
from invar_core.workers.backlog import Backlog
from invar_core.workers.guardian import CLEAN_UP_SECONDS
from invar_core.workers.jobs import Job, JobEnd, JobResult
from invar_core.workers.lifeline import new_lifeline
from invar_core.workers.worker import NOTE_BYTES, SharedStatus, serve

_POLL_SECONDS = 0.05


class _Worker:
    def __init__(self, processes: Any, context: Context, group: str) -> None:
        self.group = group
        self.job: Job | None = None
        self.started = 0.0
        memory = processes.RawArray("B", NOTE_BYTES)
        self.shared_status = SharedStatus(memory)
        self.connection, theirs = processes.Pipe()
        their_lifeline, self.lifeline = new_lifeline(processes)
        memory_mb = context.kernel.settings.host.worker_memory_mb
        self.folder = Path(gettempdir(), f"invar-{os.urandom(6).hex()}")
        arguments = (theirs, their_lifeline, memory, str(context.root), dict(os.environ), memory_mb, str(self.folder))
        self.process = processes.Process(target=serve, args=arguments)
        self.process.start()
        theirs.close()
        their_lifeline.close()

    def begin(self, job: Job) -> None:
        self.job, self.started = job, time.monotonic()
        self.shared_status.write("", 0.0)
        with suppress(OSError):  # a worker that has died is noticed when its result is awaited
            self.connection.send_bytes(json.dumps([job.run, job.payload]).encode())

    def poll(self, job: Job) -> tuple[JobResult, bool] | None:
        """The job's result once there is one, and whether this worker can take another job."""
        now = time.monotonic()
        is_alive = self.process.is_alive()
        if self.connection.poll() or not is_alive:
            try:
                reply = json.loads(self.connection.recv_bytes()) if self.connection.poll() else None
            except (EOFError, OSError, ValueError):
                reply = None
            if reply is None:
                self.process.join(1)
                return self._result(job, JobEnd.DIED, error=_describe_exit(self.process.exitcode)), False
            end = JobEnd.RAISED if "error" in reply else JobEnd.DONE
            return self._result(job, end, reply.get("value"), reply.get("error", "")), not reply["retire"]
        if now > self.started + job.timeout:
            return self._result(job, JobEnd.TIMED_OUT, error=f"it did not finish in {job.timeout:g} s"), False
        if 0 < self.shared_status.deadline < now:
            return self._result(job, JobEnd.TIMED_OUT, error="it stopped responding"), False
        return None

    def _result(self, job: Job, end: JobEnd, value: Any = None, error: str = "") -> JobResult:
        seconds = time.monotonic() - self.started
        return JobResult(job=job, end=end, value=value, error=error, note=self.shared_status.note, seconds=seconds)

    def kill(self) -> None:
        self.lifeline.close()
        if sys.platform == "linux":
            self.process.join(CLEAN_UP_SECONDS)  # its guardian ends all that it started
        if hasattr(os, "killpg"):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.join()
        self.process.close()
        self.connection.close()
        rmtree(self.folder, ignore_errors=True)


class LocalPool:
    def __init__(self, context: Context, workers: int) -> None:
        self._context = context
        self._size = workers
        self._method = _start_method(context.kernel.settings.host.start_method)
        self._processes = multiprocessing.get_context(self._method)
        self._waiting = Backlog()
        self._workers: list[_Worker] = []
        self._wanted: dict[str, None] = {}
        self._preloaded: set[str] = set()

    def submit(self, job: Job) -> None:
        self._context.kernel.job_modules.update((job.run.rpartition(":")[0], *job.preload))
        self._wanted.update(dict.fromkeys(job.preload))
        is_first = not self._waiting
        self._waiting.add(job)
        # A job that needs no preloading starts at once, so that it runs while the parent imports engines for the rest.
        if not job.preload and not job.group and is_first:
            self._dispatch()

    def results(self) -> Iterator[JobResult]:
        while self._dispatch():
            self._context.stop_if_cancelled()
            yield from self._finished(_POLL_SECONDS)

    def ready(self) -> Iterator[JobResult]:
        """The results that there are now, for a caller that also waits for other things."""
        if self._dispatch():
            yield from self._finished(0)

    def close(self) -> None:
        self._waiting = Backlog()
        for worker in self._workers:
            worker.lifeline.close()  # so that they all end at once
        for worker in list(self._workers):
            self._dismiss(worker)

    def _finished(self, seconds: float) -> Iterator[JobResult]:
        busy = [(worker, worker.job) for worker in self._workers if worker.job]
        wait([handle for worker, _ in busy for handle in (worker.connection, worker.process.sentinel)], seconds)
        for worker, job in busy:
            if finished := worker.poll(job):
                result, is_reusable = finished
                worker.job = None
                if not (is_reusable and job.group):
                    self._dismiss(worker)
                yield result

    def _dispatch(self) -> bool:
        """Start as many jobs as there is room for. False when no job is left."""
        for worker in self._workers:
            if worker.job is None and worker.group in self._waiting:
                worker.begin(self._waiting.take(worker.group))
        while self._waiting and sum(worker.job is not None for worker in self._workers) < self._size:
            if len(self._workers) == self._size:
                self._dismiss(next(worker for worker in self._workers if worker.job is None))
            job = self._waiting.take_for_new_worker({worker.group for worker in self._workers})
            if job.preload:  # those of all jobs, since the worker goes on to the others of its group
                self._preload((*self._wanted, "invar_core.confinement.supervisor"))
            with _interrupts_held_back(self._method):
                self._workers.append(_Worker(self._processes, self._context, job.group))
            self._workers[-1].begin(job)
        return any(worker.job for worker in self._workers)

    def _preload(self, modules: tuple[str, ...]) -> None:
        missing = [module for module in modules if module not in self._preloaded]
        self._preloaded.update(missing)
        if self._method == "forkserver":
            self._processes.set_forkserver_preload(sorted(self._preloaded))
        elif self._method == "fork" and missing:
            was_collecting = gc.isenabled()
            gc.disable()  # importing makes many objects and little garbage
            for module in missing:
                with suppress(Exception):  # the job meets the same failure and reports it
                    import_module(module)
            gc.freeze()  # or each child's collector would touch, and so copy, every page
            if was_collecting:
                gc.enable()

    def _dismiss(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        worker.kill()


@contextmanager
def _interrupts_held_back(method: str) -> Iterator[None]:
    """Until a new worker has left the terminal's process group, Ctrl-C would make it print a traceback."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    if method != "fork":
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # starting it lifts the mask
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


def _start_method(setting: str) -> str:
    if setting in multiprocessing.get_all_start_methods():
        return setting
    if sys.platform != "linux":
        return "spawn"
    # A fork copies the locks that other threads hold, but not the threads.
    return "fork" if threading.active_count() == 1 else "forkserver"


def _describe_exit(code: int | None) -> str:
    if code is None:
        return "the process closed its connection"
    if code < 0:
        return f"the process was ended by signal {-code} ({signal.strsignal(-code)})"
    return f"the process exited with code {code}"
