"""Starts the `--after` command, so that it ends with Invar and, on a branch, cannot reach the original."""

import os
import signal
import subprocess
import sys
from multiprocessing.connection import Connection

from invar_core.workers import fork_guardian


def main() -> None:
    """The command and its detour arrive on the lifeline, since arguments are open to every user."""
    lifeline = Connection(int(sys.argv[1]), writable=False)
    os.set_inheritable(lifeline.fileno(), False)
    command, environment, detour = lifeline.recv()
    fork_guardian(lifeline, ends_leftovers=detour is not None)
    if sys.platform != "linux":  # a thread of this process watches the lifeline
        signal.signal(signal.SIGTERM, lambda *_: None)
        code = subprocess.call(command, shell=True, env=environment)
        os._exit(code if code >= 0 else 128 - code)
    if detour:
        from invar_sql.isolation import redirect_for_good

        redirect_for_good(detour)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve("/bin/sh", ["/bin/sh", "-c", command], environment)
