"""What users' code read and was stopped from doing, in a file that the worker, its copies and supervisor share."""

import os
from collections.abc import Iterator
from enum import StrEnum


class Entry(StrEnum):
    READ = "r"
    """A file that was opened, or a folder that was listed."""
    PROBED = "p"
    """A path that was only looked for."""
    SEARCHED = "m"
    """A folder whose next listing is a search for installed packages, and so no input."""
    VARIABLE = "v"
    UNNAMED = "u"
    """An input that cannot be named, such as a server's answer."""
    STOPPED = "s"


class Journal:
    """Each process reads on from its own position, and a copy starts from its parent's."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._writer = self._reader = self._position = 0

    def add(self, entry: Entry, text: str = "") -> None:
        self._writer = self._writer or self._open(os.O_WRONLY | os.O_APPEND)
        os.write(self._writer, entry.encode() + os.fsencode(text.replace("\0", "")) + b"\0")

    def news(self) -> Iterator[tuple[Entry, str]]:
        size = self._size()
        if size > self._position:
            os.lseek(self._reader, self._position, os.SEEK_SET)
            records = os.read(self._reader, size - self._position).split(b"\0")[:-1]
            self._position += sum(map(len, records)) + len(records)
            for record in records:
                yield Entry(chr(record[0])), os.fsdecode(record[1:])

    def skip(self) -> None:
        self._position = self._size()

    def open(self) -> None:
        """A process that only adds need not call it."""
        self._writer, self._reader = self._open(os.O_WRONLY | os.O_APPEND), self._open(os.O_RDONLY)

    def _size(self) -> int:
        return os.fstat(self._reader).st_size if self._reader else 0

    def _open(self, flags: int) -> int:
        return os.open(self._path, flags | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)
