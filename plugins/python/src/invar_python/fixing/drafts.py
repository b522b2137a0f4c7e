"""One file with as many of its fixes as are safe together, and saving it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from invar_core import Context, InvarError, digest, locked, write_atomically
from invar_python.fixing.protection import Protection
from invar_python.fixing.source import Replacement, Source, Unfixable
from invar_python.static.files.discovery import read_source
from invar_python.static.project import SourceFile


class Fix(NamedTuple):
    """`label` is the place and the subject, as in "core/cart.py:12 dead_assign"."""

    label: str
    description: str
    replacements: tuple[Replacement, ...]


class Draft:
    """`made` are the fixes in `result`, and `withheld` the others, each with the reason."""

    def __init__(self, path: str, source: Source, fixes: Sequence[Fix], protection: Protection) -> None:
        self.result = source
        self.made: list[Fix] = []
        self.withheld: list[tuple[Fix, str]] = []
        self._path, self._source, self._protection = path, source, protection
        self._add(fixes)

    def _add(self, fixes: Sequence[Fix]) -> None:
        """All at once is the usual case. Halving finds the few that are not safe."""
        if not fixes:
            return
        try:
            self.result = self._tried([*self.made, *fixes])
            self.made += fixes
        except Unfixable as reason:
            if len(fixes) == 1:
                self.withheld.append((fixes[0], str(reason)))
            else:
                self._add(fixes[: len(fixes) // 2])
                self._add(fixes[len(fixes) // 2 :])

    def _tried(self, fixes: Sequence[Fix]) -> Source:
        ordered = sorted({replacement for fix in fixes for replacement in fix.replacements})
        if any(map(Replacement.collides_with, ordered, ordered[1:])):
            raise Unfixable("it overlaps another edit. Run --fix again")
        result = self._source.edited(ordered)
        self._protection.check(self._path, self._source, result)
        return result


def as_guarded(context: Context, file: SourceFile) -> Source:
    """Raises `Unfixable` unless the file is still what the guard read, and may be written."""
    with suppress(OSError, InvarError):
        path = context.path(str(context.root / file.path))
        if not path.is_relative_to(context.root):
            raise Unfixable("the file lies outside the project")
        if not os.access(path, os.W_OK) and path.exists():
            raise Unfixable("the file is read-only")
        if digest(data := read_source(str(path))) == file.digest:
            return Source(data)
        raise Unfixable("the file was saved during the run. Run --fix again")
    raise Unfixable("the file is gone, or lies outside the project")


def save(context: Context, file: SourceFile, source: Source) -> None:
    """Raises `Unfixable`, or `InvarError` if the write fails."""
    with locked(context.root / file.path):
        as_guarded(context, file)
        write_atomically(context.root / file.path, source.data)
