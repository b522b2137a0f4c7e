"""The executor. It places jobs itself, as the local pool does, since only it knows which process is warm for what."""

import os
import time
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import ExitStack

from dask.system import CPU_COUNT

from invar_core import Backlog, Context, InvarError, Job, JobEnd, JobResult
from invar_core.workers import LocalPool
from invar_dask.cluster import Cluster
from invar_dask.installation import Installation
from invar_dask.orders import order_for, result_of
from invar_dask.parcel import pack
from invar_dask.remote_worker import RemoteWorker, Slot, WorkerSetup
from invar_dask.settings import Settings

MAX_LOSSES = 3
_POLL_SECONDS = 0.05
# Invar's own switches, on which verdicts must agree. Empty is the same as unset.
_ALWAYS_SENT = ("INVAR_CHECK", "INVAR_DEBUG")


class DaskExecutor:
    def __init__(self, context: Context, workers: int | None) -> None:
        self._context, self._limit = context, workers
        self._settings = settings = context.settings("dask", Settings)
        self._setup = WorkerSetup(
            settings=settings,
            parcel=pack(context, settings),
            installation=Installation.here(),
            root=str(context.root),
            folder=context.root.name or "project",
            variables=_variables(settings, context),
        )
        self._workers: dict[str, RemoteWorker] = {}
        self._waiting = Backlog()
        # Jobs whose worker was lost. Each now gets a worker to itself, so that only the culprit is lost again.
        self._suspects: deque[Job] = deque()
        self._losses: Counter[Job] = Counter()
        self._unanswered = 0
        self._has_started = False
        self._failure = ""
        self._waiting_since = 0.0
        self._demand: object = None
        with ExitStack() as cleanup:
            address = (context.scheduler or settings.scheduler or "").strip()
            self._cluster = Cluster(address, workers or CPU_COUNT, settings.timeout, cleanup)
            self._here = LocalPool(context, workers or CPU_COUNT)
            cleanup.callback(self._here.close)
            self._cleanup = cleanup.pop_all()

    def submit(self, job: Job) -> None:
        self._unanswered += 1
        if job.stays_here:
            self._here.submit(job)
        else:
            self._waiting.add(job)

    def results(self) -> Iterator[JobResult]:
        self._waiting_since = time.monotonic()
        while self._unanswered:
            self._context.stop_if_cancelled()
            finished = [*self._here.ready(), *self._advance()]
            for result in finished:
                self._unanswered -= 1
                yield result
            if not finished:
                self._pause()

    def close(self) -> None:
        with self._cleanup:
            while self._workers:
                self._workers.popitem()[1].leave()

    def _advance(self) -> Iterator[JobResult]:
        if not self._failure:
            self._cluster.refresh()
            for worker in list(self._workers.values()):
                yield from self._collect_results(worker)
            try:
                self._failure = self._cluster.failure or self._admit_workers()
                self._dispatch()
            except Exception:
                self._cluster.refresh()
                if not self._cluster.failure:
                    raise
        if self._failure:
            yield from self._give_up()

    def _collect_results(self, worker: RemoteWorker) -> Iterator[JobResult]:
        is_lost = worker.address not in self._cluster.threads
        for slot in worker.slots:
            if not slot.running:
                continue
            job, call = slot.running
            if not call.answer.done():
                is_lost |= time.monotonic() > call.deadline
                continue
            try:
                reply = call.reply()
            except Exception:
                is_lost = True
                continue
            slot.running = None
            if reply is None:
                yield from self._retry(job, worker)
            else:
                files = self._setup.parcel.files
                yield result_of(job, reply, self._context, files_given=files, is_foreign=bool(worker.difference))
        if is_lost:
            for job in worker.jobs:
                yield from self._retry(job, worker)
            self._workers.pop(worker.address).leave()

    def _retry(self, job: Job, worker: RemoteWorker) -> Iterator[JobResult]:
        self._context.warn(f"The Dask worker {worker.address} was lost during a job, which is run again.")
        self._losses[job] += 1
        if self._losses[job] < MAX_LOSSES:
            self._suspects.append(job)
        else:
            yield JobResult(job=job, end=JobEnd.DIED, error=f"its Dask worker was lost {MAX_LOSSES} times as it ran")

    def _admit_workers(self) -> str:
        """Take in new workers. Gives the reason if jobs have waited too long for one that can run them."""
        for address in self._cluster.threads.keys() - self._workers.keys():
            self._workers[address] = RemoteWorker(address, self._cluster, self._setup)
        for worker in (worker for worker in self._workers.values() if worker.is_setting_up):
            worker.set_up()
            if worker.obstacle:
                self._context.warn(f"A Dask worker gets no jobs, because {worker.obstacle}.")
                worker.leave()
            elif worker.difference:
                self._context.warn(f"Results are not cached from a Dask worker that has {worker.difference}.")
        obstacles = [worker.obstacle for worker in self._workers.values()]
        if not all(obstacles) or not (self._waiting or self._suspects):
            self._waiting_since, self._demand = time.monotonic(), None
            return ""
        self._demand = self._demand or self._cluster.demand()
        if obstacles and not self._has_started:
            return f"no Dask worker can be used: {obstacles[0]}"
        if time.monotonic() > self._waiting_since + self._settings.timeout:
            return f"the Dask cluster has had no usable worker for {self._settings.timeout:g} s"
        return ""

    def _dispatch(self) -> None:
        ready_workers = [worker for worker in self._workers.values() if worker.slots]
        busy = sum(len(worker.jobs) for worker in ready_workers)
        free = [
            (worker, slot)
            for worker in ready_workers
            if not any(job in self._losses for job in worker.jobs)
            for slot in worker.slots
            if not slot.running
        ]
        # Warm slots first, and then one on each worker in turn.
        free.sort(key=lambda entry: (entry[1].group not in self._waiting, not entry[1].group, entry[1].number))
        served = {slot.group for worker in ready_workers for slot in worker.slots}
        taken: set[RemoteWorker] = set()
        for worker, slot in free:
            if busy == self._limit or not (self._waiting or self._suspects):
                return
            if worker in taken or (self._suspects and worker.jobs):
                continue
            if self._suspects:
                job = self._suspects.popleft()
                taken.add(worker)
            elif slot.group in self._waiting:
                job = self._waiting.take(slot.group)
            else:
                job = self._waiting.take_for_new_worker(served)
            self._begin(worker, slot, job)
            served.add(job.group)
            busy += 1

    def _begin(self, worker: RemoteWorker, slot: Slot, job: Job) -> None:
        try:
            worker.begin(slot, job, order_for(job, self._context.root))
        except BaseException:
            self._waiting.add(job)
            raise
        self._has_started = True

    def _give_up(self) -> Iterator[JobResult]:
        """What has been found so far stands, and the rest is unchecked."""
        if not self._has_started:
            advice = "Start workers that match this machine, or use --executor local."
            raise InvarError(f"Nothing ran, because {self._failure}.", advice, code="no_cluster")
        jobs = [*(job for worker in self._workers.values() for job in worker.jobs), *self._suspects]
        self._suspects.clear()
        while self._workers:
            self._workers.popitem()[1].leave()
        for job in (*jobs, *self._waiting.drain()):
            yield JobResult(job=job, end=JobEnd.DIED, error=self._failure)

    def _pause(self) -> None:
        slots = (slot for worker in self._workers.values() for slot in worker.slots)
        if answers := [slot.running[1].answer for slot in slots if slot.running]:
            wait(answers, _POLL_SECONDS, FIRST_COMPLETED)
        else:
            time.sleep(_POLL_SECONDS)


def _variables(settings: Settings, context: Context) -> dict[str, str]:
    for name in settings.environment:
        if name not in os.environ:
            context.warn(f"{name} is under `environment` in [tool.invar.dask], but is not set here.")
    named = {name: os.environ[name] for name in settings.environment if name in os.environ}
    return {name: os.environ.get(name, "") for name in _ALWAYS_SENT} | named
