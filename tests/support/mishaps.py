"""Running a command in a child process that dies, or whose write fails, at one chosen change to a project's files."""

import errno
import multiprocessing
import os
import resource
import signal
import sys
from typing import NamedTuple

DIES, FAILS = "dies", "fails"
# Audit events that change a folder, and which argument names what they change.
_CHANGED_ARGUMENT = {"open": 0, "os.rename": 1, "os.link": 1, "os.remove": 0, "os.mkdir": 0, "os.chmod": 0}


class Attempt(NamedTuple):
    """`ran` is None if the process died. `steps` are the changes that it began, each as (event, path)."""

    ran: object
    steps: list


def attempt(project, arguments, watches, mishap=None, at=None):
    """The mishap strikes at step number `at`, among the changes to paths for which `watches(path)` is true."""
    context = multiprocessing.get_context("fork")
    received, sent = context.Pipe(duplex=False)
    child = context.Process(target=_run, args=(project, arguments, _Saboteur(project.root, watches, mishap, at), sent))
    child.start()
    sent.close()
    with received:
        try:
            return received.recv()
        except EOFError:
            return Attempt(None, [])
        finally:
            child.join()
            assert child.exitcode in (0, -signal.SIGKILL, -signal.SIGXFSZ)


def _run(project, arguments, saboteur, sent):
    # Under a limit on file size, Python would leave cut-off .pyc files among the installed packages.
    sys.dont_write_bytecode, os.environ["PYTHONDONTWRITEBYTECODE"] = True, "1"
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    saboteur.process = os.getpid()
    sys.addaudithook(saboteur)
    sent.send(Attempt(project.invar(*arguments), saboteur.steps))


class _Saboteur:
    def __init__(self, root, watches, mishap, at):
        self.process, self.steps = None, []
        self._root, self._watches, self._mishap, self._at = f"{root}/", watches, mishap, at

    def __call__(self, event, arguments):
        if event not in _CHANGED_ARGUMENT or os.getpid() != self.process:
            return
        if (path := self._changed_by(event, arguments)) and self._watches(path):
            self.steps.append((event, path))
            if len(self.steps) - 1 == self._at:
                self._strike(event, self._root + path)

    def _changed_by(self, event, arguments):
        given = arguments[_CHANGED_ARGUMENT[event]]
        is_relative_to_a_descriptor = event == "os.remove" and arguments[1] != -1
        if isinstance(given, int) or is_relative_to_a_descriptor:
            return None
        path = os.path.abspath(os.fsdecode(given))  # noqa: PTH100
        changes_nothing = {
            "open": event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR),
            "os.mkdir": os.path.lexists(path) or not os.path.lexists(path.rpartition("/")[0]),
            "os.remove": not os.path.lexists(path),
        }
        return path.removeprefix(self._root) if path.startswith(self._root) and not changes_nothing.get(event) else None

    def _strike(self, event, path):
        if event == "open":
            # The disk is full after one byte. Left to itself, the signal ends the process there, as SIGKILL would.
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL if self._mishap == DIES else signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))
        elif self._mishap == DIES:
            signal.raise_signal(signal.SIGKILL)
        else:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)
