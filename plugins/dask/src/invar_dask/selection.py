"""Which of the project's files the workers get."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from invar_core import Context, InvarError
from invar_dask.settings import Settings

_NEVER_SENT = {".git", ".hg", ".svn", "__pycache__", "__pypackages__", "node_modules", "site-packages"}
_MARKS_OF_NO_SOURCE = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_SECRETS = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".pgpass", ".my.cnf", ".pypirc", ".npmrc", ".git-credentials"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*.tfstate", "*.tfvars"),
    *(".ssh", ".aws", ".gnupg", ".kube", ".secrets*", "secrets.*", "credentials.*"),
)


class Selection:
    def __init__(self, context: Context, settings: Settings) -> None:
        self._root = context.root
        self._cache = Path(os.path.normpath(context.root / context.kernel.settings.host.cache_dir))
        self._settings_file = context.kernel.settings.file
        self._include = [_tidy(pattern) for pattern in settings.include]
        self._exclude = [_tidy(pattern) for pattern in settings.exclude]
        self._ignored: set[Path] = set()
        if any((folder / ".git").exists() for folder in self._root.parents):
            self._ignored |= _ignored_by_git(self._root)

    def __iter__(self) -> Iterator[Path]:
        """Files and folders. A link stands for what it leads to."""
        return self._walk(self._root, (self._root,), is_held_back=False)

    def _walk(self, folder: Path, parents: tuple[Path, ...], *, is_held_back: bool) -> Iterator[Path]:
        if (folder / ".git").exists():
            self._ignored |= _ignored_by_git(parents[-1])
        for path in sorted(folder.iterdir()):
            name = path.relative_to(self._root).as_posix()
            if path == self._settings_file:
                yield path
                continue
            if path.name in _NEVER_SENT or path == self._cache or _matches(name, self._exclude):
                continue
            if not os.access(path, os.R_OK):
                continue
            real = path.resolve() if path.is_symlink() else parents[-1] / path.name
            is_private = is_held_back or self._is_private(path, real)
            is_sent = not is_private or _matches(name, self._include)
            if path.is_file():
                # Of what links reach outside the project, only the code is taken to be the project's.
                if is_sent and (
                    real.is_relative_to(self._root) or path.suffix == ".py" or _matches(name, self._include)
                ):
                    yield path
            elif path.is_dir() and not any(parent.is_relative_to(real) for parent in parents):
                if any((path / mark).exists() for mark in _MARKS_OF_NO_SOURCE):
                    continue
                if is_sent:
                    yield path
                if is_sent or any(_may_match_below(name, pattern) for pattern in self._include):
                    yield from self._walk(path, (*parents, real), is_held_back=not is_sent)

    def _is_private(self, path: Path, real: Path) -> bool:
        if path.name.endswith("-wal"):  # an SQLite database is not whole without it
            path, real = (Path(str(spelling).removesuffix("-wal")) for spelling in (path, real))
        if path in self._ignored or (real != path and not self._ignored.isdisjoint((real, *real.parents))):
            return True
        names = {path.name.lower(), real.name.lower()}
        is_code = real.suffix in (".py", ".pyi")
        return not is_code and any(fnmatchcase(name, pattern) for name in names for pattern in _SECRETS)


def _tidy(pattern: str) -> str:
    return PurePosixPath(pattern.replace("\\", "/")).as_posix().lstrip("/")


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}/*") for pattern in patterns)


def _may_match_below(folder: str, pattern: str) -> bool:
    fixed = pattern.replace("?", "*").replace("[", "*").partition("*")[0]
    return fixed.startswith(f"{folder}/") or (fixed != pattern and f"{folder}/".startswith(fixed))


def _ignored_by_git(folder: Path) -> set[Path]:
    command = ["git", "--no-optional-locks", "ls-files", "-z", "--others", "--ignored", "--exclude-standard"]
    # A hook sets these, and they would lead git from a submodule or a subfolder to the wrong place.
    environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_INDEX_FILE")}
    try:
        done = subprocess.run([*command, "--directory"], cwd=folder, env=environment, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        message = f"git could not say what it ignores in {folder}, so nothing was sent to the cluster."
        raise InvarError(message, "Make `git status` work there, or use --executor local.", code="not_in_git") from None
    return {folder / name for name in os.fsdecode(done.stdout).split("\0") if name not in ("", "./")}
