"""Making mypy's incremental cache safe to trust."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from mypy.fscache import FileSystemCache

from invar_core import Cache


class ExactFiles(FileSystemCache):
    """mypy trusts a file of the same size and second, which a quick edit leaves. This gives it microseconds."""

    def stat_or_none(self, path: str) -> os.stat_result | None:
        found = super().stat_or_none(path)
        if found is None or is_installed(path):
            return found
        fields = list(found)
        fields[stat.ST_MTIME] = max(found.st_mtime_ns, found.st_ctime_ns) // 1000
        return os.stat_result(fields)


def is_installed(path: str) -> bool:
    return f"{os.sep}site-packages{os.sep}" in path or f"{os.sep}dist-packages{os.sep}" in path


@contextmanager
def cache_folder(given: str | None) -> Iterator[str | None]:
    """The folder, for this run alone, and emptied if the last run did not finish. None if there is none to write."""
    with ExitStack() as cleanup:
        try:
            unfinished = _claim(Path(given), cleanup) if given else None
        except OSError:
            unfinished = None
        yield str(unfinished.with_name("data")) if unfinished else None
        if unfinished:
            unfinished.unlink(missing_ok=True)


def _claim(folder: Path, cleanup: ExitStack) -> Path:
    Cache(folder).prepare()
    lock = cleanup.enter_context((folder / "lock").open("w"))
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX)
    unfinished = folder / "unfinished"
    if unfinished.exists() and (folder / "data").exists():
        shutil.rmtree(folder / "data")
    unfinished.touch()
    return unfinished
