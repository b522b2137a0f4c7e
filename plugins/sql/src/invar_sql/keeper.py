"""The process that keeps a branch: it makes it, checks it, and removes it when its client is gone, even if killed.

It is also the only one that reaches the original, so the client can be cut off from that. Requests and replies are
pickles on its standard streams.
"""

import os
import pickle
import signal
import sys
from contextlib import ExitStack, suppress
from typing import BinaryIO

from invar_core import InvarError, OperationError, Report, UsageError, describe_exception, resolve
from invar_core.workers import stay_to_clean_up
from invar_sql.backend import Backend, QueryFailed
from invar_sql.detours import Detour
from invar_sql.invariant import Invariant
from invar_sql.urls import DatabaseUrl

_CHANGED = (
    "The original database changed while the branch was in use. Check its data. If nobody else wrote to it, make the "
    "program under test reach the database only through DATABASE_URL."
)
_STALE = (
    "The run wrote through a connection that an earlier run had left open, so it did not start from fresh data. "
    "Connect to DATABASE_URL in each run, or use `invar agent test`, which then gives each run a new process."
)


class Keeper:
    """The branch keeps one address, its home, so an address that was read at import stays right.

    What a run writes is undone there. If an open connection prevents that, the home is spent. Each further run then
    gets a new branch at another address, and must leave the home alone.
    """

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._run = ExitStack()
        self._is_spent = False

    def open(self, backend: str, url: DatabaseUrl) -> Detour:
        kind: type[Backend] = resolve(backend)
        self._original: Backend = kind(url)
        self._home: Backend = kind(self._stack.enter_context(self._original.branch()))
        self._stack.push(self._run)
        self._original_mark = self._original.write_mark()
        return self._original.detour(self._home.url)

    def harm(self) -> str:
        """Why the original cannot be called unchanged, or ""."""
        try:
            return _CHANGED if self._original.write_mark() != self._original_mark else ""
        except (QueryFailed, OSError) as error:
            return f"The original database may have changed, since it can no longer be read: {error}. Check it."

    def begin_run(self, invariants: list[Invariant]) -> DatabaseUrl:
        from invar_sql.checking import InvariantWatch

        self._home_mark = self._home.write_mark()
        backend = self._home
        if self._is_spent:
            backend = type(backend)(self._run.enter_context(self._original.branch()))
        else:
            self._restore = self._run.enter_context(self._home.checkpoint())
        self._watch = InvariantWatch(invariants, backend)
        return backend.url

    def check(self) -> Report:
        return self._watch.check()

    def gap(self) -> str:
        """Why the run that is under way cannot pass, or ""."""
        return self.harm() or (_STALE if self._is_spent and self._home.write_mark() != self._home_mark else "")

    def end_run(self) -> bool:
        """Whether the home serves for another run."""
        with self._run:
            if not self._is_spent:
                self._is_spent = True  # also if restoring fails
                self._is_spent = not (self._is_untouched() or self._restore())
        return not self._is_spent

    def _is_untouched(self) -> bool:
        # A server that gives no mark has an empty one.
        with suppress(QueryFailed, OSError):
            return bool(self._home_mark) and self._home.write_mark() == self._home_mark
        return False


def main() -> None:
    stay_to_clean_up()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    try:
        with ExitStack() as stack, suppress(EOFError, pickle.UnpicklingError, BrokenPipeError, KeyboardInterrupt):
            keeper = Keeper(stack)
            while request := pickle.load(sys.stdin.buffer):
                name, arguments = request
                try:
                    _send(replies, getattr(keeper, name)(*arguments), None)
                except Exception as error:
                    _send(replies, None, _parts(error))
    except Exception as error:  # the branch could not be removed
        with suppress(BrokenPipeError):
            _send(replies, None, _parts(error))
    os._exit(0)


def _send(replies: BinaryIO, value: object, error: object) -> None:
    pickle.dump((value, error), replies)


def _parts(error: Exception) -> tuple[type[Exception], tuple[object, ...], dict[str, str]]:
    """The class and its arguments, which pickle would not find by itself."""
    if isinstance(error, QueryFailed):
        return QueryFailed, (error.refusal, str(error)), {}
    if isinstance(error, InvarError):
        kind = UsageError if isinstance(error, UsageError) else OperationError
        return kind, (error.message, error.next_step), {"code": error.code}
    return OperationError, (f"The branch of the database failed: {describe_exception(error)}",), {}
