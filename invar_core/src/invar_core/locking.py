"""One edit of a file at a time, across threads and processes."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from invar_core.errors import InvarError

_PATIENCE_SECONDS = 120
_POLL_SECONDS = 0.02


@contextmanager
def locked(*files: Path) -> Iterator[None]:
    """Keep every other Invar command from changing these files. Read, change and write them inside the block.

    The lock is on each file's folder, since a write replaces the file itself. Blocks must not be nested.
    """
    folders = {Path(os.path.realpath(file)).parent for file in files}
    with ExitStack() as held:
        for folder in sorted(filter(os.path.isdir, folders)):  # in one order, so that none waits for the other
            try:
                held.enter_context(_lock_on(folder))
            except OSError as error:
                cause = error.strerror or "another command holds it"
                advice = "Nothing was changed. Check the folder's permissions, and that no other command is stuck."
                raise InvarError(f"Could not lock {folder}: {cause}.", advice, code="write_failed") from None
        yield


@contextmanager
def _lock_on(folder: Path) -> Iterator[None]:
    if sys.platform == "win32":
        from filelock import FileLock

        with FileLock(folder / ".invar.lock", timeout=_PATIENCE_SECONDS):
            yield
    else:
        import fcntl

        # A folder can be locked as it is, which leaves no file among the user's.
        descriptor, deadline = os.open(folder, os.O_RDONLY), time.monotonic() + _PATIENCE_SECONDS
        try:
            while True:
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise TimeoutError from None
                    time.sleep(_POLL_SECONDS)
            yield
        finally:
            os.close(descriptor)
