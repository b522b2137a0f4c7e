"""What a comparer is given: the project as it is, and as it was at a commit."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from invar_core.context import Context
from invar_core.errors import UsageError
from invar_core.git import Commit

T = TypeVar("T")

_SETTINGS_FILES = ("pyproject.toml", "invar.toml")
_MAX_PLACES = 1000  # links can lead in a circle


class UnreadableBase(Exception):
    """The text says what is wrong with one of the base's files."""


class Base:
    """`context` is today's project, and `commit` gives the files of the base. Nothing of the base is ever imported.

    `caller` is whatever the running command lends to the comparer of its own family, such as its workers.
    """

    def __init__(self, context: Context, commit: Commit, folder: Path, caller: object = None) -> None:
        self.context, self.commit, self.caller = context, commit, caller
        self._folder = folder
        self._restored: set[str] = set()
        self._earlier = Context(
            kernel=context.kernel.for_copy(folder), base=folder, confined=False, on_warning=lambda message: None
        )

    @classmethod
    @contextmanager
    def opened(cls, context: Context, commit: Commit, caller: object = None) -> Iterator["Base"]:
        with TemporaryDirectory(prefix="invar-base-") as folder:
            yield cls(context, commit, Path(folder).resolve(), caller)

    def load(self, read: Callable[[Context], T], *places: str) -> T:
        """What `read` makes of a copy of the base that holds its settings, and these files and folders.

        If `read` raises `UsageError`, the comparer ends, and its part waits for a person.
        """
        for place in (*_SETTINGS_FILES, *places):
            self._restore(self._from_root(place))
        try:
            return read(self._earlier)
        except UsageError as error:
            raise UnreadableBase(error.message.replace(f"{self._folder}/", "").rstrip(".")) from None

    def settings(self, table: str, model: type[T]) -> tuple[T, T]:
        """`[tool.invar.TABLE]` at the base, and today."""
        today = self.context.settings(table, model)
        if self.is_unchanged(*_SETTINGS_FILES) and self._has_same_settings_files():
            return today, today
        return self.load(lambda earlier: earlier.settings(table, model)), today

    def is_unchanged(self, *places: str) -> bool:
        """Whether all that the base has in these files and folders is still there, as it was. More may be there now."""
        inside = [self._from_root(place) for place in places]
        if any(self._links_at(place) for place in inside):
            return False
        return not self.commit.differing([path for place in inside for path in self.commit.paths_under(place)])

    def _has_same_settings_files(self) -> bool:
        return all((self.context.root / name).exists() == (name in self.commit.blobs) for name in _SETTINGS_FILES)

    def _from_root(self, place: str) -> str:
        return self.context.relative(self.context.root / place)

    def _links_at(self, place: str) -> list[str]:
        """Those on the way to the place, and those inside it."""
        return [link for link in self.commit.links if _is_within(place, link) or _is_within(link, place)]

    def _restore(self, place: str) -> None:
        if place in self._restored:
            return
        self._restored.add(place)
        paths = self.commit.paths_under(place)
        self.commit.differing(paths)  # one call of git fetches them all
        for path in paths:
            self._made_room_for(path).write_bytes(self.commit.read(path) or b"")
        for link in self._links_at(place):
            target = self.commit.target_of(link)
            if not (self._folder / link).is_symlink():
                # The commit does not hold what lies outside it, so today's content stands for that.
                self._made_room_for(link).symlink_to(self._folder / target if target else self.context.root / link)
            if target and len(self._restored) < _MAX_PLACES:
                self._restore(posixpath.normpath(target + place[len(link) :]) if _is_within(place, link) else target)

    def _made_room_for(self, path: str) -> Path:
        file = self._folder / path
        if not file.parent.resolve().is_relative_to(self._folder):
            raise UnreadableBase(f"{path} lies behind a link")
        file.parent.mkdir(parents=True, exist_ok=True)
        return file


def _is_within(path: str, folder: str) -> bool:
    return folder == "." or f"{path}/".startswith(f"{folder}/")
