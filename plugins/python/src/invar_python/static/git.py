"""What git knows of the project's files. Paths are relative to the project root, which may lie deep in a checkout."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from invar_core import UsageError

_WITHOUT_GIT = "Run the guard without --changed."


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


def _is_in_checkout(root: Path) -> bool:
    return any((folder / ".git").exists() for folder in (root, *root.parents))


def _paths(root: Path, *arguments: str) -> set[str]:
    environment = dict(os.environ)
    if "GIT_WORK_TREE" not in environment:
        # A hook in a linked worktree sets it, and git would then take a subfolder for the top of the checkout.
        environment.pop("GIT_DIR", None)
    command = ["git", "--no-optional-locks", *arguments, "-z"]
    try:
        done = subprocess.run(command, cwd=root, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise UsageError(f"git could not be run: {error.strerror}.", _WITHOUT_GIT, code="not_in_git") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise UsageError(f"git could not list the changes: {cause}.", _WITHOUT_GIT, code="not_in_git")
    return set(os.fsdecode(done.stdout).split("\0")) - {""}
