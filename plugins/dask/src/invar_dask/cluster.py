"""The connection to a scheduler. Once it is made nothing here blocks, so a silent cluster cannot hang a run."""

import asyncio
import logging
import operator
import os
import pkgutil
import time
import warnings
from collections.abc import Awaitable, Callable
from concurrent.futures import Future as Answer
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import Any, TypeAlias

import dask

from invar_core import InvarError, describe_exception
from invar_dask.station import close_stations_of

# Its annotations are partial, and strict mypy refuses to call the rest.
distributed: Any = import_module("distributed")
Task: TypeAlias = Any

_CENSUS_SECONDS = 0.25
_CLOSING_SECONDS = 3
_SLOWEST_HEARTBEAT = 10
_DISCONNECTED = "the connection to the scheduler was lost"
_LOOPBACK = "127.0.0.1"
_CONFIGURATION = {
    "distributed.admin.large-graph-warning-threshold": "2GB",
    # These reach only the cluster that is started here.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


class Cluster:
    """`threads` has the workers that are alive, by address. `failure` says why the scheduler counts as lost."""

    def __init__(self, address: str | None, local_threads: int, timeout: float, cleanup: ExitStack) -> None:
        self.address = address or dask.config.get("scheduler-address", None)
        self.threads: dict[str, int] = {}
        self.failure = ""
        self._timeout = timeout
        self._heartbeats: dict[str, tuple[float, float]] = {}
        cleanup.enter_context(dask.config.set(_CONFIGURATION))
        _quieten(cleanup)
        try:
            target = self.address or _local_cluster(local_threads, cleanup)
            self._client = distributed.Client(target, timeout=timeout, set_as_default=False, direct_to_workers=False)
        except Exception as error:
            what = f"The Dask scheduler at {self.address} cannot be reached" if self.address else "Dask did not start"
            cause = describe_exception(error.__cause__ or error).rstrip(".")
            advice = "Check the address and Dask's TLS settings, or use --executor local."
            raise InvarError(f"{what}: {cause}.", advice, code="no_cluster") from None
        cleanup.callback(_close, self._client)
        self._census, self._asked = self._ask(self._identity), time.monotonic()

    def refresh(self) -> None:
        now = time.monotonic()
        if self._client.status != "running":
            self.failure = _DISCONNECTED
        elif not self._census.done():
            if now > self._asked + self._timeout:
                self.failure = f"the scheduler has not answered for {self._timeout:g} s"
        elif self._census.cancelled() or self._census.exception():
            self.failure = _DISCONNECTED
        elif now > self._asked + _CENSUS_SECONDS:
            self._count(self._census.result()["workers"])
            self._census, self._asked = self._ask(self._identity), now

    def entrance(self, worker: str) -> Task:
        """The function that serves tasks on a worker. It goes by name, since the scheduler loads what it is sent."""
        return self._submit(pkgutil.resolve_name, "invar_dask.station:serve", workers=[worker])

    def call(self, worker: str, entrance: Task, *arguments: bytes) -> tuple[Task, Answer[Any]]:
        """The task lasts while the first is held, and the second gets its result."""
        task = self._submit(operator.call, entrance, *arguments, workers=[worker])
        return task, self._ask(lambda: self._client.gather(task, asynchronous=True))

    def demand(self) -> Task:
        """A task for any worker. A cluster that scales itself starts none until there is one."""
        return self._submit(int)

    def _submit(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Task:
        return self._client.submit(function, *arguments, key=f"invar-{os.urandom(16).hex()}", **options)

    def _identity(self) -> Any:
        return self._client.scheduler.identity(n_workers=-1)

    def _ask(self, question: Callable[[], Awaitable[Any]]) -> Answer[Any]:
        async def answer() -> Any:
            return await question()

        return asyncio.run_coroutine_threadsafe(answer(), self._client.loop.asyncio_loop)

    def _count(self, workers: dict[str, Any]) -> None:
        """The scheduler takes minutes to give up on a frozen worker. Its clock is not ours, so we watch for change."""
        earlier, self._heartbeats = self._heartbeats, {}
        for address, worker in workers.items():
            beat, noticed = earlier.get(address, (None, 0.0))
            self._heartbeats[address] = (worker["last_seen"], noticed if beat == worker["last_seen"] else self._asked)
        self.threads = {
            address: workers[address]["nthreads"]
            for address, (_, noticed) in self._heartbeats.items()
            if self._asked < noticed + max(self._timeout, _SLOWEST_HEARTBEAT)
        }


def _local_cluster(threads: int, cleanup: ExitStack) -> Any:
    """Its one worker is in this process, which is enough since jobs get processes of their own."""
    cluster = distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=threads,
        processes=False,
        protocol="tls" if distributed.Security().require_encryption else "tcp",
        host=_LOOPBACK,
        memory_limit=0,
        silence_logs=False,
        dashboard_address=None,
        # Even with no dashboard it opens an HTTP port, which would be 8787.
        scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
    )
    cleanup.callback(_close, cluster)
    cleanup.callback(close_stations_of, cluster.workers[0])
    return cluster


def _close(connected: Any) -> None:
    with suppress(Exception):
        connected.close(timeout=_CLOSING_SECONDS)


def _quieten(cleanup: ExitStack) -> None:
    """Dask logs, with tracebacks, the failures that the executor reports in its own words."""
    if not os.environ.get("INVAR_DEBUG"):
        cleanup.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="distributed")
        for logger in map(logging.getLogger, ("distributed", "distributed.client", "tornado.application", "asyncio")):
            cleanup.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
