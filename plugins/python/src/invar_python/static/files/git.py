"""What git knows of the project's files. Paths are relative to the project root, which may lie deep in a checkout."""

import os
from collections.abc import Iterable
from pathlib import Path

from invar_core import UsageError
from invar_core.git import git_output, is_in_checkout

_WITHOUT_GIT = "Run the guard without --changed."


def ignored_paths(root: Path) -> frozenset[str]:
    """Empty where git cannot say, so that more is checked and not less."""
    if not is_in_checkout(root):
        return frozenset()
    try:
        listed = _paths(root, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    except UsageError:
        return frozenset()
    return frozenset() if "./" in listed else frozenset(path.rstrip("/") for path in listed)


def changed_paths(root: Path, present: Iterable[str]) -> set[str]:
    """What differs from the last commit, under old and new names, and whatever of `present` git does not track."""
    if not is_in_checkout(root):
        message = f"--changed needs git, and {root} is not in a git repository."
        raise UsageError(message, _WITHOUT_GIT, code="not_in_git")
    untracked = set(present) - _paths(root, "ls-files")
    diff = ("diff", "--name-only", "--relative", "--no-renames")
    return untracked | _paths(root, *diff) | _paths(root, *diff, "--cached")


def unignored_paths(root: Path) -> set[str]:
    return _paths(root, "ls-files", "--cached", "--others", "--exclude-standard")


def _paths(root: Path, *arguments: str) -> set[str]:
    return set(os.fsdecode(git_output(root, *arguments, "-z", advice=_WITHOUT_GIT)).split("\0")) - {""}
