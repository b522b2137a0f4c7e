"""The worker's side: it runs jobs that arrive on a connection, cut off from the user's terminal."""

from __future__ import annotations

import json
import os
import signal
import struct
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from invar_core.errors import describe_exception, log_traceback
from invar_core.lazy import resolve
from invar_core.workers.guardian import fork_guardian

if sys.platform == "linux":
    import resource  # here, or each worker would load it

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

    from invar_core.confinement.access import Policy

NOTE_BYTES = 2**16
_HEADER = struct.Struct("dI")


class SharedStatus:
    """Shared memory that the parent can still read after the worker has hung or died."""

    def __init__(self, memory: Any) -> None:
        self._view = memoryview(memory).cast("B")

    def write(self, note: str, deadline: float) -> None:
        data = note.encode(errors="backslashreplace")[: NOTE_BYTES - _HEADER.size]
        self._view[_HEADER.size : _HEADER.size + len(data)] = data
        # One copy: `pack_into` would first zero the header under the parent's eyes.
        self._view[: _HEADER.size] = _HEADER.pack(deadline, len(data))

    @property
    def deadline(self) -> float:
        return float(_HEADER.unpack_from(self._view)[0])

    @property
    def note(self) -> str:
        length = _HEADER.unpack_from(self._view)[1]
        return bytes(self._view[_HEADER.size : _HEADER.size + length]).decode(errors="replace")


_shared_status: SharedStatus | None = None
_is_retiring = False
_folder = ""
_connection = _serving_id = 0
_now = time.monotonic


def leave_note(note: str, *, seconds: float | None = None) -> None:
    """Say what this job is about to do. With `seconds`, the worker is killed unless another note comes in time."""
    if _shared_status is not None:
        _shared_status.write(note, _now() + seconds if seconds else 0.0)


def retire_worker() -> None:
    """Give this worker no further job, as when an interrupted call may have left its modules in disorder."""
    global _is_retiring
    _is_retiring = True


def carry_on_from(parent: int) -> None:
    """If that process was a worker, this fork of it answers in its place."""
    global _serving_id
    if _serving_id == parent:
        _serving_id = os.getpid()


def private_folder() -> str:
    """A temporary folder for this worker alone, which is removed however the worker ends. Empty outside a worker."""
    if _folder:
        os.makedirs(_folder, mode=0o700, exist_ok=True)  # noqa: PTH103
    return _folder


def confine_worker(policy: Policy | None) -> bool:
    """Seal the descriptors that this worker inherited, and `supervise` it for good. True if `policy` is enforced."""
    from invar_core.confinement.inheritance import seal_descriptors
    from invar_core.confinement.supervisor import supervise

    if not _serving_id:
        return False
    sealed = seal_descriptors(keep={_connection})
    return policy is not None and supervise(policy, sealed=sealed)


def serve(
    connection: Connection,
    lifeline: Connection,
    memory: Any,
    root: str,
    environment: dict[str, str],
    memory_mb: int,
    folder: str,
) -> None:
    global _shared_status, _is_retiring, _folder, _connection, _serving_id
    _shared_status, _is_retiring = SharedStatus(memory), False
    _detach(root, environment)
    fork_guardian(lifeline)
    _limit_memory(memory_mb)
    _folder, _connection, _serving_id = folder, connection.fileno(), os.getpid()
    with suppress(EOFError, OSError):
        while not _is_retiring:
            address, payload = json.loads(connection.recv_bytes())
            reply = _run(address, payload)
            if os.getpid() != _serving_id:  # the job forked, and this copy's reply would be taken for the next job's
                break
            connection.send_bytes(reply.encode())
    # Threads and exit handlers that a job left behind must not keep the process alive.
    os._exit(0)


def _run(address: str, payload: Any) -> str:
    try:
        return json.dumps({"value": resolve(address)(payload), "retire": _is_retiring})
    except BaseException as error:
        retire_worker()
        cause = "it ran out of memory" if isinstance(error, MemoryError) else describe_exception(error)
        log_traceback(error)
        return json.dumps({"error": cause, "retire": True})


def _detach(root: str, environment: dict[str, str]) -> None:
    if hasattr(os, "setsid"):
        os.setsid()  # Ctrl-C goes to the parent alone, which then ends this whole group
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # drops a Ctrl-C that was held back while this process started
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(root)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1) if os.environ.get("INVAR_DEBUG") else (0, 1, 2):
        os.dup2(nowhere, descriptor)
    sys.stdout, sys.stderr = (
        os.fdopen(descriptor, "w", encoding="utf-8", errors="replace", closefd=False) for descriptor in (1, 2)
    )


def _limit_memory(megabytes: int) -> None:
    if megabytes and sys.platform == "linux":
        with suppress(ValueError):  # a lower limit is already in force
            resource.setrlimit(resource.RLIMIT_DATA, (megabytes * 2**20, resource.getrlimit(resource.RLIMIT_DATA)[1]))
