"""What git knows of the project's files. Paths are relative to the project root, which may lie deep in a checkout."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from subprocess import CompletedProcess
from typing import NamedTuple

from invar_core import UsageError

_WITHOUT_GIT = "Run the guard without --changed."
_WITHOUT_BASE = "Repair the checkout, or run the guard without --base."
_DEEPEN = "This clone is shallow: run `git fetch --unshallow`, or check out with `fetch-depth: 0` in CI."
_LINK = "120000"


class Blob(NamedTuple):
    name: str
    size: int
    is_link: bool


def ignored_paths(root: Path) -> frozenset[str]:
    """Empty where git cannot say, so that more is checked and not less."""
    if not _is_in_checkout(root):
        return frozenset()
    try:
        listed = _paths(root, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    except UsageError:
        return frozenset()
    return frozenset() if "./" in listed else frozenset(path.rstrip("/") for path in listed)


def changed_paths(root: Path, present: Iterable[str]) -> set[str]:
    """What differs from the last commit, under old and new names, and whatever of `present` git does not track."""
    if not _is_in_checkout(root):
        message = f"--changed needs git, and {root} is not in a git repository."
        raise UsageError(message, _WITHOUT_GIT, code="not_in_git")
    untracked = set(present) - _paths(root, "ls-files")
    diff = ("diff", "--name-only", "--relative", "--no-renames")
    return untracked | _paths(root, *diff) | _paths(root, *diff, "--cached")


def base_commit(root: Path, ref: str) -> str:
    """Where the history of HEAD left that of `ref`, so that what `ref` has gained since is not missed here."""
    if not ref.strip() or ref.startswith("-") or not ref.isprintable():
        raise UsageError(f"{ref!r} is not a git ref.", "Give --base a branch, a tag or a commit.", code="bad_ref")
    if not _is_in_checkout(root):
        advice = "Run `git init` and commit, or run the guard without --base."
        raise UsageError(f"--base needs git, and {root} is not in a git repository.", advice, code="not_in_git")
    is_shallow = _output(root, "rev-parse", "--is-shallow-repository", advice=_WITHOUT_BASE).strip() == b"true"
    if not (head := _answer(root, "rev-parse", "--verify", "--quiet", "HEAD")):
        advice = "Commit once, or run the guard without --base."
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
    for entry in os.fsdecode(_output(root, "ls-tree", "-rlz", commit, advice=_WITHOUT_BASE)).split("\0")[:-1]:
        header, _, path = entry.partition("\t")
        mode, kind, name, size = header.split()
        if ".." not in path.split("/"):
            blobs[path] = Blob(name, int(size) if size.isdigit() else 0, mode == _LINK or kind != "blob")
    return blobs


def read_blobs(root: Path, blobs: Iterable[Blob]) -> list[bytes]:
    asked = "".join(f"{each.name}\n" for each in blobs).encode()
    output = _output(root, "cat-file", "--batch", given=asked, advice=_WITHOUT_BASE) if asked else b""
    contents, start = [], 0
    while start < len(output):
        end = output.index(b"\n", start)
        name, *_, size = output[start:end].decode().split()
        if not size.isdigit():
            raise UsageError(f"git does not have the object {name}.", "Run `git fetch --refetch`.", code="bad_ref")
        start = end + int(size) + 2
        contents.append(output[end + 1 : start - 1])
    return contents


def unignored_paths(root: Path) -> set[str]:
    return _paths(root, "ls-files", "--cached", "--others", "--exclude-standard")


def _answer(root: Path, *arguments: str) -> str:
    done = _run(root, *arguments)
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()


def _is_in_checkout(root: Path) -> bool:
    return any((folder / ".git").exists() for folder in (root, *root.parents))


def _paths(root: Path, *arguments: str) -> set[str]:
    return set(os.fsdecode(_output(root, *arguments, "-z")).split("\0")) - {""}


def _output(root: Path, *arguments: str, given: bytes = b"", advice: str = _WITHOUT_GIT) -> bytes:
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
