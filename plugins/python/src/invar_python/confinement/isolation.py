"""Running work in a copy of this worker, so that the state it leaves behind reaches no other check."""

import ctypes
import json
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from invar_core import describe_exception, log_traceback
from invar_core.workers import retire_worker
from invar_python.confinement.sandbox import SANDBOX
from invar_python.confinement.usage import USAGE
from invar_python.notes import is_findings

_PR_SET_PDEATHSIG = 1
_is_copy = False
_exit = os._exit  # the sandbox replaces it
if sys.platform == "linux":
    _prctl = ctypes.CDLL(None).prctl  # the sandbox may stop a later look-up


class CopyFailed(Exception):
    """`status` is the copy's exit code, or the negated signal that ended it; None if it raised or timed out."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def isolated(work: Callable[[], Any]) -> Any:
    """The JSON data that `work` returns. If it ends its process, this one ends alike, for the host to see."""
    try:
        value = run_in_copy(work)
    except CopyFailed as failure:
        if failure.status is None:
            raise
        if failure.status < 0:
            with suppress(OSError):
                signal.signal(-failure.status, signal.SIG_DFL)
            os.kill(os.getpid(), -failure.status)
        os._exit(failure.status % 256)
    if can_copy() and is_findings(value):
        SANDBOX.skip_recorded()  # those findings have what the copy read, and the next job's need not
    return value


def can_copy() -> bool:
    return sys.platform == "linux" and threading.active_count() == 1


def run_in_copy(work: Callable[[], Any], seconds: float | None = None) -> Any:
    """Where a process cannot be copied safely, the work runs here, and the worker takes no further job."""
    if not can_copy():
        retire_worker()
        return work()
    SANDBOX.catch_up()
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        os.close(reader)
        _work_and_exit(work, writer)
    os.close(writer)
    reply = b""
    try:
        reply = _read_line(reader, seconds)
        if not reply:
            status, child = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 0
            raise CopyFailed(f"its process ended with status {status}", status)
    finally:
        os.close(reader)
        if _is_copy and not reply:
            USAGE.lose_track()
        if child:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
    is_done, value, used = json.loads(reply)
    if _is_copy:  # the worker itself goes on to other jobs, which have not used that code
        USAGE.merge(used)
    if not is_done:
        raise CopyFailed(value)
    return value


def _work_and_exit(work: Callable[[], Any], writer: int) -> None:
    global _is_copy
    own_id, _is_copy = os.getpid(), True
    try:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        try:
            reply = json.dumps([True, work(), USAGE.lines()])
        except BaseException as error:
            log_traceback(error)
            reply = json.dumps([False, describe_exception(error), None])
        if os.getpid() == own_id:  # users' code may have forked
            with os.fdopen(writer, "w") as pipe:
                pipe.write(reply + "\n")
    finally:
        _exit(0)


def _read_line(reader: int, seconds: float | None) -> bytes:
    deadline = None if seconds is None else time.monotonic() + seconds
    chunks = [b""]
    while not chunks[-1].endswith(b"\n"):
        if not select.select([reader], [], [], deadline and max(deadline - time.monotonic(), 0))[0]:
            raise CopyFailed(f"it did not finish in {seconds:g} s")
        chunks.append(os.read(reader, 2**16))
        if not chunks[-1]:
            return b""
    return b"".join(chunks)
