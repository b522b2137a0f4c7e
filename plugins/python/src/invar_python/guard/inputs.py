"""What a job's verdict rested on besides its key, and whether that is still as it was."""

import os
import stat
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from attrs import frozen

from invar_core import digest
from invar_python.notes import EVERY_VARIABLE

_BY_PRODUCTS = ("__pycache__", ".invar")
# A shell changes these by itself.
_SHELL_STATE = ("_", "OLDPWD", "PWD", "SHLVL")
# A larger file goes by its size and dates, so that a run that changes nothing stays quick.
_MAX_HASHED_BYTES = 8 * 2**20


@frozen
class Inputs:
    """The files and folders that were `read`, the paths that were only `probed` for, and the names of `variables`.

    Paths are from the project root, or absolute.
    """

    read: tuple[str, ...]
    probed: tuple[str, ...]
    variables: tuple[str, ...]

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> Self:
        """From a job's findings, or from what `State.snapshot` gave."""
        return cls(*(tuple(data.get(name, ())) for name in ("read", "probed", "variables")))

    @property
    def paths(self) -> tuple[str, ...]:
        return (*self.read, *self.probed)


def is_outside(path: str) -> bool:
    return path.partition("/")[0] == ".." or os.path.isabs(path)  # noqa: PTH117


class State:
    """The files and variables as this run first saw them. `sources` has the digests of those that were scanned."""

    def __init__(self, root: Path, sources: Mapping[str, str]) -> None:
        self._root, self._sources = root, sources
        self._contents = dict(sources)
        self._kinds: dict[str, str] = {}
        self._started = time.time_ns()

    def snapshot(self, inputs: Inputs) -> dict[str, Any]:
        """For the cache. Variables share one digest, so that no value can be looked up by its own."""
        names = os.environ.keys() - _SHELL_STATE if EVERY_VARIABLE in inputs.variables else inputs.variables
        return {
            "read": {path: self.content(path) for path in inputs.read},
            "probed": {path: self._kind(path) for path in inputs.probed},
            "variables": list(inputs.variables),
            "values": digest(*(repr((name, os.environ.get(name))) for name in sorted(names))),
        }

    def edited_since(self, snapshot: Mapping[str, Any]) -> list[str] | None:
        """The paths that were read and have another content now. None if anything else has changed."""
        now = self.snapshot(Inputs.of(snapshot))
        if now["probed"] != snapshot["probed"] or now["values"] != snapshot["values"]:
            return None
        return [path for path, content in now["read"].items() if content != snapshot["read"][path]]

    def is_settled(self, inputs: Inputs) -> bool:
        """A file that was saved during the run may have been checked in either state."""
        others = (path for path in inputs.paths if path not in self._sources)
        return all(self.content(path) == self._content_now(path) for path in inputs.read) and not any(
            (status := self._status(path)) and stat.S_ISREG(status.st_mode) and status.st_ctime_ns > self._started
            for path in others
        )

    def content(self, path: str, *, is_exact: bool = False) -> str:
        """A folder's is that of the names in it. Empty for what is missing. If it `is_exact`, any file is hashed."""
        if is_exact and (status := self._status(path)) and status.st_size > _MAX_HASHED_BYTES:
            return digest((self._root / path).read_bytes())
        if path not in self._contents:
            self._contents[path] = self._content_now(path)
        return self._contents[path]

    def files_among(self, inputs: Inputs) -> Iterator[str]:
        """Those in the project. A folder that was listed stands for the files in it."""
        for path in (path for path in inputs.paths if not is_outside(path)):
            if not os.path.isdir(place := self._root / path):  # noqa: PTH112
                yield path
            elif path in inputs.read:
                yield from (Path(path, file.name).as_posix() for file in sorted(place.iterdir()) if file.is_file())

    def _content_now(self, path: str) -> str:
        if (status := self._status(path)) is None:
            return ""
        place = self._root / path
        try:
            if stat.S_ISDIR(status.st_mode):
                return digest("folder", *sorted(file.name for file in place.iterdir() if file.name not in _BY_PRODUCTS))
            if stat.S_ISREG(status.st_mode) and status.st_size <= _MAX_HASHED_BYTES:
                return digest(place.read_bytes())
        except OSError:
            return "unreadable"
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"

    def _kind(self, path: str) -> str:
        if path not in self._kinds:
            status = self._status(path)
            is_folder = status and stat.S_ISDIR(status.st_mode)
            self._kinds[path] = (
                "folder" if is_folder else f"{status.st_size} {status.st_mode & 0o100}" if status else ""
            )
        return self._kinds[path]

    def _status(self, path: str) -> os.stat_result | None:
        try:
            return (self._root / path).stat()
        except (OSError, ValueError):
            return None
