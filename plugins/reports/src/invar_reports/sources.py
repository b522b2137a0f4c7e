"""The project's files, as far as a report may show them."""

import os
import posixpath
import tokenize
from itertools import chain
from pathlib import Path

from invar_core import Masker
from invar_reports.findings import Finding, container_of
from invar_reports.text import clip, visible

_MAX_FILE_BYTES = 5_000_000
_MAX_WIDTH = 240
_CONTEXT_LINES = 2
_SETTINGS_FILES = ("invar.toml", "pyproject.toml")


class Sources:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._prefix = self._root.relative_to(_repository_of(self._root)).as_posix()
        self._masker = Masker.for_project(root)
        self._paths: dict[str, Path | None] = {}
        self._lines: dict[str, list[str]] = {}

    def in_repository(self, file: str) -> str | None:
        """The path from the top of the repository, which is what GitHub matches. None for a file outside it."""
        path = posixpath.normpath(posixpath.join(self._prefix, file))
        return None if not file or path.partition("/")[0] in ("", "..") else path

    def file_of(self, finding: Finding) -> str | None:
        """A finding with no location may still name a file in its subject."""
        if finding.location:
            return finding.location.file
        file = container_of(finding.subject)
        return file if self.has(file) else None

    def has(self, file: str) -> bool:
        return self._path(file) is not None

    def without_links(self, file: str) -> str:
        """GitHub cannot show a file that is named through a symbolic link."""
        path = self._path(file)
        return path.relative_to(self._root).as_posix() if path else file

    def stand_in(self) -> str:
        """A file for findings that have none: the settings, or else the first in the project."""
        visible_files = (
            path.relative_to(self._root).as_posix()
            for pattern in ("README*", "*.py", "[!.]*/*.py")
            for path in sorted(self._root.glob(pattern))
        )
        return self.without_links(next(filter(self.has, chain(_SETTINGS_FILES, visible_files)), "."))

    def width(self, file: str, number: int) -> int:
        """The length of a line, or 0 if it may not be read."""
        return 0 if self.line(file, number) is None else len(self._lines[file][number - 1].rstrip())

    def line(self, file: str, number: int) -> str | None:
        """As it may be shown: clipped, and with what looks like a credential masked."""
        if file not in self._lines:
            self._lines[file] = self._read(file)
        if not 1 <= number <= len(self._lines[file]):
            return None
        return visible(clip(self._masker.text(self._lines[file][number - 1].rstrip(), by_label=True), _MAX_WIDTH))

    def around(self, file: str, number: int) -> dict[int, str]:
        if self.line(file, number) is None:
            return {}
        numbers = range(number - _CONTEXT_LINES, number + _CONTEXT_LINES + 1)
        return {nearby: text for nearby in numbers if (text := self.line(file, nearby)) is not None}

    def _path(self, file: str) -> Path | None:
        if file not in self._paths:
            try:
                path = (self._root / file).resolve()
                self._paths[file] = path if path.is_relative_to(self._root) and path.is_file() else None
            except (OSError, ValueError, RuntimeError):
                self._paths[file] = None
        return self._paths[file]

    def _read(self, file: str) -> list[str]:
        path = self._path(file)
        # Hidden files, such as .env and .git/config, are where credentials live.
        if path is None or any(part.startswith(".") for part in path.relative_to(self._root).parts):
            return []
        try:
            if path.stat().st_size > _MAX_FILE_BYTES:
                return []
            with tokenize.open(path) as stream:
                return stream.readlines()
        except (OSError, SyntaxError, UnicodeError):
            return []


def _repository_of(root: Path) -> Path:
    for folder in (root, *root.parents):
        if (folder / ".git").exists():
            return folder
    # actions/checkout leaves no .git on a runner that has no git.
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or root).resolve()
    return workspace if root.is_relative_to(workspace) else root
