"""Finding a project's Python files."""

import os
import shlex
import stat
from collections import deque
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Self

from attrs import evolve

from invar_core import Context
from invar_python.settings import GuardSettings
from invar_python.static.facts import MAX_FILE_BYTES
from invar_python.static.files.git import ignored_paths
from invar_python.static.files.paths import is_within, join, matches, normalised

_NEVER_SOURCE = {"__pycache__", "__pypackages__", "node_modules", "site-packages", "dist-packages"}
_NEVER_SOURCE |= {".git", ".hg", ".svn", ".jj", ".invar"}
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
_NO_CODE_MARKS = {*_ENVIRONMENT_MARKS, "CACHEDIR.TAG"}
_VENDORED = {"vendor", "vendored", "_vendor", "_vendored", "third_party", "3rdparty"}
# Inside a package or a zone, a folder with one of these names is the project's own code.
_BESIDE_THE_CODE = {"build", "dist", "scripts", "templates", "test", "venv"}


class Discovery:
    """`files` are all that were found, and `asked` those under the given paths. `gaps` could not be looked into."""

    def __init__(
        self, context: Context, settings: GuardSettings, given: Sequence[Path], earlier: Self | None = None
    ) -> None:
        self.files: set[str] = set()
        self.project_folders = {""}
        self.gaps: dict[str, str] = {}
        self.notes: list[str] = []
        self._context = context
        self._root = context.root
        self._settings = settings
        self._zone_paths = [normalised(pattern) for pattern in (*settings.core_paths, *settings.shell_paths)]
        # A second look, with other settings, asks neither git nor the disk again.
        self._ignored: Container[str] = earlier._ignored if earlier else ignored_paths(context.root)
        self._listings: dict[str, dict[str, os.DirEntry[str]]] = earlier._listings if earlier else {}
        self._entered: set[str] = set()
        self._left_out: set[str] = set()
        self._hidden: set[str] = set()
        self._excluded: set[str] = set()
        self._starts = [normalised(context.relative(path)) for path in given] or [""]
        self._walk("")
        for start in filter(None, self._starts):
            self._add_given(start)
        self.asked = sorted(filter(self._is_asked, self.files))
        self.gaps = {path: cause for path, cause in sorted(self.gaps.items()) if self._is_asked(path)}
        self.notes += self._notes_on(self._left_out | self._hidden, "by default")
        self.notes += self._notes_on(self._excluded, "by exclude_paths")

    def left_out_files(self) -> list[str]:
        """The project's own files that are not checked, such as tests. They still refer to the others."""
        if not (self._left_out or self._settings.exclude_paths):
            return []
        everything = evolve(self._settings, exclude_paths=("/build", "/dist"))
        return sorted(Discovery(self._context, everything, (), self).files - self.files)

    def _is_asked(self, path: str) -> bool:
        return any(is_within(path, start) for start in self._starts)

    def _add_given(self, path: str) -> None:
        if (self._root / path).is_dir():
            self._walk(path)
        elif path.endswith(".py"):
            self.files.add(path)
        else:
            self.notes.append(f"{path} is not a .py file, so it was left out.")

    def _walk(self, start: str) -> None:
        excluded = [
            pattern for pattern in self._settings.exclude_paths or () if not (start and matches(start, pattern))
        ]
        # Links wait until the end, so that a file is known by its real path where it has one in the project.
        folders, links = [(start, False)], deque[str]()
        followed: set[Path] = set()
        while folders or links:
            if not folders:
                if self._follows(link := links.popleft(), followed):
                    folders.append((link, False))
                continue
            folder, is_in_code = folders.pop()
            entries = self._entries(folder, is_start=folder == start)
            is_in_code = is_in_code or folder.rpartition("/")[2] in ("core", "shell") or folder in self._zone_paths
            is_in_code = is_in_code or (bool(folder) and "__init__.py" in entries)
            for name, entry in entries.items():
                is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112
                if not (is_folder or name.endswith(".py")) or name in _NEVER_SOURCE:
                    continue
                if (path := join(folder, name)) in self._ignored:
                    continue
                if name.startswith(".") or (excluded and any(matches(path, pattern) for pattern in excluded)):
                    if is_folder:
                        (self._hidden if name.startswith(".") else self._excluded).add(path)
                elif is_folder and self._is_left_out(path, name, is_in_code=is_in_code):
                    self._left_out.add(path)
                elif not is_folder and entry.is_symlink() and self._is_out_of_reach(path):
                    self.gaps[path] = "it links to a file outside the project. Add it to exclude_paths"
                elif not is_folder:
                    self.files.add(path)
                elif entry.is_symlink():
                    links.append(path)
                else:
                    folders.append((path, is_in_code))

    def _entries(self, folder: str, *, is_start: bool) -> dict[str, os.DirEntry[str]]:
        if folder in self._entered:
            return {}
        try:
            if (entries := self._listings.get(folder)) is None:
                with os.scandir(f"{self._root}/{folder}") as listing:
                    entries = self._listings[folder] = dict(sorted((entry.name, entry) for entry in listing))
        except OSError as error:
            self.gaps[folder] = f"the folder cannot be read: {error.strerror}. Fix that, or add it to exclude_paths"
            return {}
        if not is_start and not _ENVIRONMENT_MARKS.isdisjoint(entries):
            return {}
        self._entered.add(folder)
        if "__init__.py" not in entries and "pyproject.toml" in entries:
            self.project_folders.add(folder)
        return entries

    def _follows(self, link: str, followed: set[Path]) -> bool:
        target = (self._root / link).resolve()
        if normalised(self._context.relative(target)) in self._entered or self._root.is_relative_to(target):
            return False
        if any(target.is_relative_to(link) or link.is_relative_to(target) for link in followed):
            return False
        if self._is_out_of_reach(link):
            self.gaps[link] = "it links to a folder outside the project. Add it to exclude_paths"
            return False
        followed.add(target)
        return True

    def _is_out_of_reach(self, link: str) -> bool:
        # Unlike Path.resolve, realpath does not raise on a loop of links.
        return self._context.confined and not Path(os.path.realpath(self._root / link)).is_relative_to(self._root)

    def _is_left_out(self, path: str, name: str, *, is_in_code: bool) -> bool:
        if name != "tests" and name not in _VENDORED and name not in _BESIDE_THE_CODE:
            return False
        if any(is_within(pattern, path) for pattern in self._zone_paths):
            return False
        if name in _VENDORED:
            return True
        if self._settings.exclude_paths is not None:
            return False
        is_in_tests = not {"test", "tests"}.isdisjoint(path.split("/")[:-1])
        return not is_in_tests if name == "tests" else not is_in_code

    def _notes_on(self, left_out: set[str], why: str) -> list[str]:
        folders = [path for path in sorted(left_out - self._entered) if self._is_asked(path) and self._has_code(path)]
        if not folders:
            return []
        names = ", ".join(f"{folder}/" for folder in folders)
        return [f"Left out {why}: {names}. To check a folder, name it: `invar guard {shlex.quote(folders[0])}`."]

    def _has_code(self, folder: str) -> bool:
        for place, folders, names in os.walk(self._root / folder):
            if not _NO_CODE_MARKS.isdisjoint((*names, *folders)):
                folders.clear()
                continue
            inside = normalised(self._context.relative(Path(place)))
            if any(name.endswith(".py") and join(inside, name) not in self._ignored for name in names):
                return True
            folders[:] = [
                name for name in folders if name not in _NEVER_SOURCE and join(inside, name) not in self._ignored
            ]
        return False


def read_source(file: str) -> bytes:
    """The file's bytes, or one more than the limit. Raises `OSError`."""
    # Every run reads every file, and pathlib would double the time that takes.
    status = os.stat(file)  # noqa: PTH116
    if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
        raise OSError(0, "it is not a regular file")
    with open(file, "rb") as stream:  # noqa: PTH123
        return stream.read(min(status.st_size, MAX_FILE_BYTES) + 1)
