"""Ending a worker, and all that it started, when the host dies without the chance to do so.

The host holds the only write end of a pipe that carries nothing. However the host ends, the system closes it.
"""

import os
import signal
import sys
import threading
from contextlib import suppress
from typing import Any
from weakref import WeakSet

_host_ends: WeakSet[Any] = WeakSet()


def new_lifeline(processes: Any) -> tuple[Any, Any]:
    """The worker's end and the host's."""
    theirs, ours = processes.Pipe(duplex=False)
    _host_ends.add(ours)
    return theirs, ours


def end_with_host(lifeline: Any) -> None:
    """Call this in a worker that leads its own process group."""
    if sys.platform == "linux":
        import fcntl

        # The kernel sends the signal, so it also reaches a worker that is stuck in C code.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        if lifeline.poll():
            os._exit(1)
    else:
        threading.Thread(target=_watch, args=(lifeline,), daemon=True).start()


def _watch(lifeline: Any) -> None:
    with suppress(OSError):
        lifeline.poll(None)
    if hasattr(os, "killpg"):
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def _close_host_ends() -> None:
    for end in list(_host_ends):
        end.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_host_ends)
