"""Asking git, and reading a commit. Paths are relative to the project root, which may lie deep in a checkout."""

import hashlib
import os
import posixpath
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from subprocess import CompletedProcess
from typing import NamedTuple

from invar_core.errors import UsageError
from invar_core.files import MAX_TEXT_BYTES

__all__ = ["Blob", "Commit", "blobs_at", "git_output", "is_in_checkout", "read_blobs"]

_SHA1_DIGITS = 40
_WITHOUT_BASE = "Repair the checkout, or leave --base out."
_DEEPEN = "This clone is shallow: run `git fetch --unshallow`, or check out with `fetch-depth: 0` in CI."
_LINK = "120000"


class Blob(NamedTuple):
    name: str
    size: int
    is_link: bool


class Commit:
    """The project's files in the last commit that HEAD shares with `ref`. Raises `UsageError` for a bad ref.

    `blobs` lists the files, and `links` the symbolic links and submodules.
    """

    def __init__(self, root: Path, ref: str) -> None:
        self._root, self.ref, self.name = root, ref, base_commit(root, ref)
        listed = blobs_at(root, self.name)
        self.blobs = {path: blob for path, blob in listed.items() if not blob.is_link}
        self.links = {path: blob for path, blob in listed.items() if blob.is_link}
        self._contents: dict[str, bytes] = {}

    def paths_under(self, place: str) -> list[str]:
        """The file of that name, or those in that folder."""
        if place in self.blobs:
            return [place]
        return [path for path in self.blobs if place == "." or path.startswith(f"{place}/")]

    def read(self, path: str) -> bytes | None:
        """None if the commit has no such file. What a link leads to is read as it is today."""
        if path not in self._contents and self._has_same_hash(path):
            return self.read_today(path)
        self._fetch([path])
        return self._contents.get(path)

    def read_today(self, path: str) -> bytes | None:
        file = self._root / path
        with suppress(OSError, ValueError):
            if file.is_file():  # a pipe would never end
                with file.open("rb") as stream:
                    return stream.read(min(os.fstat(stream.fileno()).st_size, MAX_TEXT_BYTES) + 1)
        return None

    def differing(self, paths: Iterable[str]) -> set[str]:
        """By content, line endings apart. The index is not asked, since it can be told to overlook a file."""
        suspects = [path for path in paths if not self._has_same_hash(path)]
        self._fetch(suspects)
        return {path for path in suspects if _lines(self.read(path)) != _lines(self.read_today(path))}

    def is_linked(self, path: str) -> bool:
        return bool(self.links) and any(f"{path}/".startswith(f"{link}/") for link in self.links)

    def target_of(self, link: str) -> str | None:
        """Where a link leads, if that is inside the project."""
        blob = self.links[link]
        written = os.fsdecode(read_blobs(self._root, [blob])[0]) if blob.size else ""  # a submodule has no size
        target = posixpath.normpath(posixpath.join(posixpath.dirname(link), written))
        return target if blob.size and target.split("/")[0] not in ("", "..") else None

    def _has_same_hash(self, path: str) -> bool:
        if self.is_linked(path):
            return True
        blob, data = self.blobs.get(path), self.read_today(path)
        if blob is None or data is None:
            return blob is None and data is None
        kind = "sha1" if len(blob.name) == _SHA1_DIGITS else "sha256"
        return hashlib.new(kind, b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest() == blob.name

    def _fetch(self, paths: Iterable[str]) -> None:
        wanted = [path for path in paths if path in self.blobs and path not in self._contents]
        self._contents.update(zip(wanted, read_blobs(self._root, (self.blobs[path] for path in wanted)), strict=True))


def _lines(data: bytes | None) -> list[bytes] | None:
    return None if data is None else data.removeprefix(b"\xef\xbb\xbf").splitlines()


def base_commit(root: Path, ref: str) -> str:
    """Where the history of HEAD left that of `ref`, so that what `ref` has gained since is not missed here."""
    if not ref.strip() or ref.startswith("-") or not ref.isprintable():
        raise UsageError(f"{ref!r} is not a git ref.", "Give --base a branch, a tag or a commit.", code="bad_ref")
    if not is_in_checkout(root):
        advice = "Run `git init` and commit, or leave --base out."
        raise UsageError(f"--base needs git, and {root} is not in a git repository.", advice, code="not_in_git")
    is_shallow = git_output(root, "rev-parse", "--is-shallow-repository").strip() == b"true"
    if not (head := _answer(root, "rev-parse", "--verify", "--quiet", "HEAD")):
        advice = "Commit once, or leave --base out."
        raise UsageError("This branch has no commits, so there is nothing to compare with.", advice, code="bad_ref")
    named = _answer(root, "rev-parse", "--verify", "--quiet", ref)
    if not (commit := named and _answer(root, "rev-parse", "--verify", "--quiet", f"{named}^{{commit}}")):
        advice = "Give a branch, a tag or a commit. A remote's branch must be fetched, and named as in origin/main."
        raise UsageError(f"git knows no commit {ref!r}.", f"{advice} {_DEEPEN * is_shallow}".strip(), code="bad_ref")
    if not (shared := _answer(root, "merge-base", commit, head)):
        advice = _DEEPEN if is_shallow else "Give a ref that this branch started from."
        raise UsageError(f"{ref} and HEAD have no commit in common.", advice, code="bad_ref")
    return shared


def blobs_at(root: Path, commit: str) -> dict[str, Blob]:
    """The project's files in a commit. A submodule counts as a link."""
    blobs = {}
    for entry in os.fsdecode(git_output(root, "ls-tree", "-rlz", commit)).split("\0")[:-1]:
        header, _, path = entry.partition("\t")
        mode, kind, name, size = header.split()
        if ".." not in path.split("/"):
            blobs[path] = Blob(name, int(size) if size.isdigit() else 0, mode == _LINK or kind != "blob")
    return blobs


def read_blobs(root: Path, blobs: Iterable[Blob]) -> list[bytes]:
    asked = "".join(f"{blob.name}\n" for blob in blobs).encode()
    output = git_output(root, "cat-file", "--batch", given=asked) if asked else b""
    contents, start = [], 0
    while start < len(output):
        end = output.index(b"\n", start)
        name, *_, size = output[start:end].decode().split()
        if not size.isdigit():
            raise UsageError(f"git does not have the object {name}.", "Run `git fetch --refetch`.", code="bad_ref")
        start = end + int(size) + 2
        contents.append(output[end + 1 : start - 1])
    return contents


def _answer(root: Path, *arguments: str) -> str:
    done = _run(root, *arguments)
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()


def is_in_checkout(root: Path) -> bool:
    return any((folder / ".git").exists() for folder in (root, *root.parents))


def git_output(root: Path, *arguments: str, given: bytes = b"", advice: str = _WITHOUT_BASE) -> bytes:
    done = _run(root, *arguments, given=given, advice=advice)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise UsageError(f"git could not list the changes: {cause}.", advice, code="not_in_git")
    return done.stdout


def _run(root: Path, *arguments: str, given: bytes = b"", advice: str = _WITHOUT_BASE) -> "CompletedProcess[bytes]":
    environment = dict(os.environ)
    if "GIT_WORK_TREE" not in environment:
        # A hook in a linked worktree sets it, and git would then take a subfolder for the top of the checkout.
        environment.pop("GIT_DIR", None)
    command = ["git", "--no-optional-locks", *arguments]
    try:
        return subprocess.run(command, cwd=root, env=environment, input=given, capture_output=True)
    except OSError as error:
        raise UsageError(f"git could not be run: {error.strerror}.", advice, code="not_in_git") from None
