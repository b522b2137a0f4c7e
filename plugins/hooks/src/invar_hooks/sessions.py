"""What the project was like when an agent began. It is kept in git's own folder, which `git clean` leaves alone."""

import hashlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self, TypedDict

from invar_hooks.records import SESSIONS, digests

VERSION = 1
_KEEP_SECONDS = 30 * 24 * 3600
_MAX_FILE_BYTES, _MAX_FILES = 4 * 2**20, 2000
_BY_PRODUCTS = ("__pycache__", ".invar")


class NoCommit(Exception):
    pass


class State(TypedDict):
    """Failures are stored as digests, so that no message reaches the disk."""

    invar_session: int
    base: str
    uncommitted: list[str]  # the files that differed from `base`; those that existed are saved beside the state
    records: dict[str, str]
    earlier: dict[str, list[str]]  # the failures at the start, by what was checked
    released: list[str]  # the failures with which the agent was let go
    tries: int
    told: str


class Session:
    def __init__(self, root: Path, folder: Path) -> None:
        self.root, self.folder = root, folder
        self._file = folder / "session.json"
        self.is_new = False

    @classmethod
    def begin(cls, root: Path, name: str, *, is_untouched: bool) -> Self:
        """A session that is resumed or compacted keeps its start."""
        try:
            git_folder, base = _git(root, "rev-parse", "--absolute-git-dir", "HEAD").splitlines()
        except (subprocess.CalledProcessError, OSError):
            raise NoCommit("it needs a git repository with a commit, to tell what the agent changed") from None
        key = hashlib.sha256(os.fsencode(f"{root}\0{name}")).hexdigest()[:24]
        session = cls(root, Path(git_folder, SESSIONS, key))
        if not session.folder.exists():
            session._record_start(base, is_untouched)
            session.is_new = True
        return session

    @classmethod
    def begin_if_possible(cls, root: Path, name: str) -> None:
        with suppress(NoCommit):  # the other hooks say so
            cls.begin(root, name, is_untouched=True)

    def read(self) -> State:
        state: State = json.loads(self._file.read_bytes())
        if state["invar_session"] != VERSION:
            raise ValueError("a newer Invar began this session, so upgrade Invar or begin another")
        return state

    @contextmanager
    def editing(self) -> Iterator[State]:
        from invar_core import locked, write_atomically

        with locked(self._file):
            yield (state := self.read())
            write_atomically(self._file, json.dumps(state))

    @contextmanager
    def copy_of_start(self) -> Iterator[Path]:
        """The project's root in a throw-away clone. What git ignores, such as generated code, is today's."""
        state = self.read()
        top = Path(_git(self.root, "rev-parse", "--show-toplevel").rstrip("\n"))
        with tempfile.TemporaryDirectory(prefix="invar-start-") as folder:
            clone = Path(folder).resolve() / top.name
            _git(top, "clone", "--quiet", "--shared", "--no-checkout", "--template=", ".", str(clone))
            _git(clone, "-c", f"core.hooksPath={os.devnull}", "checkout", "--quiet", "--detach", state["base"])
            root = clone / self.root.relative_to(top)
            for name in state["uncommitted"]:
                with suppress(OSError):
                    (root / name).unlink()
            shutil.copytree(self.folder / "files", root, dirs_exist_ok=True)
            for name in _listed(self.root, "ls-files", "-z", "-oi", "--exclude-standard", "--directory"):
                if not set(Path(name).parts) & set(_BY_PRODUCTS):
                    with suppress(OSError):
                        (root / name).symlink_to(self.root / name)
            with suppress(OSError):
                shutil.copytree(self.root / ".invar/cache", root / ".invar/cache")
            yield root

    def _record_start(self, base: str, is_untouched: bool) -> None:
        self.folder.parent.mkdir(mode=0o700, exist_ok=True)
        for old in self.folder.parent.iterdir():
            with suppress(OSError):
                if old.stat().st_mtime < time.time() - _KEEP_SECONDS:
                    shutil.rmtree(old)
        draft = Path(tempfile.mkdtemp(dir=self.folder.parent))
        try:
            (draft / "files").mkdir()
            state = State(
                invar_session=VERSION,
                base=base,
                uncommitted=self._save_uncommitted(draft / "files") if is_untouched else [],
                records=digests(self.root),
                earlier={},
                released=[],
                tries=0,
                told="",
            )
            (draft / self._file.name).write_text(json.dumps(state))
            with suppress(OSError):  # a hook that ran beside this one was first
                draft.rename(self.folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _save_uncommitted(self, store: Path) -> list[str]:
        changed = _listed(self.root, "diff-index", "-z", "--name-only", "--relative", "HEAD")
        new = _listed(self.root, "ls-files", "-z", "--others", "--exclude-standard")
        saved = []
        for name in [*changed, *sorted(new, key=lambda name: name.count("/"))][:_MAX_FILES]:
            file = self.root / name
            if not os.path.lexists(file):
                saved.append(name)
            elif file.is_file() and file.stat().st_size <= _MAX_FILE_BYTES and not file.name.startswith(".env"):
                (store / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, store / name)
                saved.append(name)
        return saved


def _listed(root: Path, *arguments: str) -> list[str]:
    return _git(root, *arguments).split("\0")[:-1]


def _git(folder: Path, *arguments: str) -> str:
    # Under a git hook these name the user's own index and folder, which a command in the clone must not reach.
    local = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    environment = {name: value for name, value in os.environ.items() if name not in local}
    command = ["git", "--no-optional-locks", *arguments]
    return os.fsdecode(subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True).stdout)
