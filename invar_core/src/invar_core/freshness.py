"""A process that stays: keeping it warm, and noticing that its code is no longer what is installed."""

import gc
import os
import site
import sys
import time
from collections.abc import Set
from contextlib import suppress
from importlib import import_module


class LoadedCode:
    """Watches the package folders, which an install changes, and each module that was imported from elsewhere."""

    def __init__(self) -> None:
        self._started = time.time_ns()
        self._packages = (*site.getsitepackages(), site.getusersitepackages())
        self._installed = (*self._packages, os.path.dirname(os.__file__))  # noqa: PTH120
        self._stamps = {folder: _stamp(folder) for folder in self._packages}
        self._seen: set[str] = set()

    def warm_up(self, job_modules: Set[str]) -> None:
        """Between runs, import the engines that jobs used, so that the next workers start with them."""
        # Only packages that are already here, which those of the installed plugins are and the project's are not.
        for name in sorted(job_modules - sys.modules.keys()):
            if name.partition(".")[0] in sys.modules:
                with suppress(Exception):
                    import_module(name)
        if self.record():
            gc.collect()
            gc.freeze()

    def record(self) -> bool:
        """Take note of the modules imported since the last time. False if there are none."""
        new = sys.modules.keys() - self._seen
        self._seen |= new
        for name in new:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            if isinstance(file, str) and not file.startswith(self._installed):
                stamp = _stamp(file)
                # A file that was saved since the start may have been imported in either state.
                self._stamps.setdefault(file, stamp if stamp < self._started else -1)
        return bool(new)

    def has_changed(self) -> bool:
        return any(_stamp(path) != stamp for path, stamp in self._stamps.items())


def _stamp(path: str) -> int:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return 0
    return max(status.st_mtime_ns, status.st_ctime_ns)
