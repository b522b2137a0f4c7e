"""Ending everything that a process started, whatever session it moved to, and however its host ended.

A process group is not enough: MCP clients and daemons start sessions of their own. So on Linux the process forks, and
the parent stays behind as its guardian. The kernel hands the guardian every orphan below it. When the child ends or
the lifeline closes, the guardian kills its own children, which hands it theirs, until none is left. Then it ends as
the child did, so that the host sees one process.
"""

import ctypes
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from invar_core.workers.lifeline import end_with_host

CLEAN_UP_SECONDS = 30.0
_SET_PARENT_DEATH_SIGNAL, _SET_NAME, _SET_CHILD_SUBREAPER = 1, 15, 36
_CLEANER = b"invar-cleaner"


def fork_guardian(lifeline: Any, *, ends_leftovers: bool = True) -> None:
    """End this process and all its descendants when the other end of the pipe closes.

    Call it before any thread is started, in a process that leads its own group. On Linux it returns in a child.
    Without `ends_leftovers`, what that child leaves running when it ends by itself may go on.
    """
    if sys.platform != "linux" or not _prctl(_SET_CHILD_SUBREAPER, 1):
        end_with_host(lifeline)
        return
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    if child := os.fork():
        try:
            _end_as(_guard(child, lifeline, ends_leftovers))
        finally:
            os._exit(1)
    _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


def stay_to_clean_up() -> None:
    """Have a guardian wait for this process, which ends by itself once it has removed what its parent left."""
    if sys.platform == "linux":
        _prctl(_SET_NAME, _CLEANER)


def _prctl(option: int, value: int | bytes) -> bool:
    argument = value if isinstance(value, bytes) else ctypes.c_ulong(value)
    return bool(ctypes.CDLL(None).prctl(option, argument, *[ctypes.c_ulong(0)] * 3) == 0)


def _guard(child: int, lifeline: Any, ends_leftovers: bool) -> int:
    """Gives the child's exit code."""
    import fcntl

    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    while (status := dict(_reap()).get(child)) is None:
        if lifeline.poll():
            os.kill(child, signal.SIGKILL)
            status = os.waitpid(child, 0)[1]
            break
        signal.sigwait({signal.SIGCHLD, signal.SIGIO})
    if ends_leftovers or lifeline.poll():
        _end_descendants()
    return os.waitstatus_to_exitcode(status)


def _reap() -> Iterator[tuple[int, int]]:
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            yield ended


def _end_descendants() -> None:
    deadline = time.monotonic() + CLEAN_UP_SECONDS
    patience = iter([0.05] * 2)
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            # A confined worker dies with its supervisor. Waiting for that is far cheaper than searching /proc.
            if os.waitpid(-1, os.WNOHANG)[0] or signal.sigtimedwait({signal.SIGCHLD}, next(patience, 0)):
                continue
            for process, name in _children():
                if name != _CLEANER:
                    with suppress(PermissionError):  # it runs under sudo
                        os.kill(process, signal.SIGKILL)
            signal.sigtimedwait({signal.SIGCHLD}, 0.2)


def _children() -> Iterator[tuple[int, bytes]]:
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            head, _, fields = (process / "stat").read_bytes().rpartition(b")")
            if int(fields.split()[1]) == os.getpid():
                yield int(process.name), head.partition(b"(")[2]


def _end_as(code: int) -> NoReturn:
    if code < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, {-code})
        os.kill(os.getpid(), -code)
    os._exit(code)
