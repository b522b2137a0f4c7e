"""Every change is worked out in memory first, so that an error anywhere leaves all files as they were."""

from codecs import BOM_UTF8
from contextlib import suppress
from difflib import unified_diff
from itertools import count
from pathlib import Path
from typing import Literal

from attrs import define, field, frozen

from invar_core import Context, InvarError, OperationError, UsageError, locked, read_text, write_atomically

MAX_BYTES = 4 * 2**20
BACKUPS = ".invar/backup"


@frozen
class Change:
    path: str
    action: Literal["create", "update", "move", "unchanged"]
    backup: str | None = None
    diff: str = ""


@define
class _File:
    name: str
    path: Path
    original: bytes | None
    text: str
    is_managed: bool = False
    is_moved: bool = False
    backup: Path | None = None
    diff: str | None = None

    @property
    def content(self) -> bytes:
        return (BOM_UTF8 if (self.original or b"").startswith(BOM_UTF8) else b"") + self.text.encode()

    @property
    def is_changed(self) -> bool:
        return self.is_moved or (self.is_managed and self.content != self.original)


@define
class Plan:
    """Names start at `folder`. Two names for one file, as through a symlink, share one entry."""

    folder: Path
    context: Context
    notes: list[str] = field(factory=list)
    migrations: list[str] = field(factory=list)
    _files: dict[Path, _File] = field(factory=dict)

    def exists(self, name: str) -> bool:
        return (self.folder / name).exists()

    def read(self, name: str) -> str:
        """The text as planned so far, without a BOM. An absent file is empty."""
        return self._file(name).text

    def write(self, name: str, text: str, *, diff: str | None = None) -> None:
        """`diff` is shown in place of the real one, for a file that may hold secrets."""
        file = self._file(name)
        file.text, file.is_managed, file.diff = text, True, diff

    def back_up(self, name: str) -> str:
        file = self._file(name)
        if file.backup is None:
            taken = {other.backup for other in self._files.values()}
            names = (f"{Path(name).name}.{number}.bak" for number in count(1))
            paths = (self.context.path(str(self.folder / BACKUPS / numbered)) for numbered in names)
            file.backup = next(path for path in paths if path not in taken and not path.exists())
        return f"{BACKUPS}/{file.backup.name}"

    def move_to_backup(self, name: str) -> None:
        self.back_up(name)
        self._file(name).is_moved = True

    def changes(self, *, with_diffs: bool) -> tuple[Change, ...]:
        return tuple(_change(file, with_diffs) for file in self._files.values() if file.is_managed or file.is_moved)

    def apply(self) -> None:
        changed = [file for file in self._files.values() if file.is_changed]
        with locked(self.folder / BACKUPS.partition("/")[0], *(file.path for file in changed)):
            self._apply(changed)

    def _apply(self, changed: list[_File]) -> None:
        for file in changed:
            if _bytes_of(file.path) != file.original:
                raise OperationError(f"{file.name} changed meanwhile.", "Nothing was written. Run the command again.")
        written: list[tuple[Path, bytes | None]] = []
        try:
            for file in changed:
                if file.backup:
                    if not (ignore := file.backup.with_name(".gitignore")).exists():
                        written.append((write_atomically(ignore, b"*\n"), None))
                    backup = write_atomically(file.backup, file.original or b"", mode_of=file.path)
                    written.append((backup, None))
            for file in changed:
                if not file.is_moved:
                    written.append((write_atomically(file.path, file.content), file.original))
            for file in changed:
                if file.is_moved:
                    (self.folder / file.name).unlink()
        except BaseException as error:
            _undo(written)
            if isinstance(error, OSError):
                advice = "Check the folder's permissions, and run the command again."
                raise InvarError(f"Could not change {error.filename}: {error.strerror}.", advice) from None
            raise

    def _file(self, name: str) -> _File:
        path = self.context.path(str(self.folder / name))
        if path not in self._files:
            if path.exists() and not path.is_file():
                raise refusal(f"{name} is not a file")
            text = read_text(path, max_bytes=MAX_BYTES) if path.exists() else ""
            if "\0" in text:
                raise refusal(f"{name} is not UTF-8 text", "Save it as UTF-8")
            self._files[path] = _File(name, path, _bytes_of(path), text)
        return self._files[path]


def refusal(problem: str, advice: str = "Correct it") -> UsageError:
    return UsageError(f"{problem}.", f"{advice}, and run the command again. Nothing was written.", code="bad_file")


def _bytes_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _undo(written: list[tuple[Path, bytes | None]]) -> None:
    """Last first, so that the backups stay if a file cannot be restored."""
    with suppress(OSError, InvarError):
        for path, original in reversed(written):
            if original is None:
                path.unlink()
            else:
                write_atomically(path, original)


def _change(file: _File, with_diff: bool) -> Change:
    if not file.is_changed:
        return Change(file.name, "unchanged")
    backup = f"{BACKUPS}/{file.backup.name}" if file.backup else None
    if file.is_moved:
        return Change(file.name, "move", backup)
    diff = (file.diff or _diff(file)) if with_diff else ""
    return Change(file.name, "create" if file.original is None else "update", backup, diff)


def _diff(file: _File) -> str:
    before = (file.original or b"").decode("utf-8-sig").splitlines()
    return "\n".join(unified_diff(before, file.text.splitlines(), file.name, file.name, lineterm="", n=0))
