"""The comparer. It imports little, since most projects have no agent test."""

import posixpath
from collections.abc import Iterator

from invar_agents.settings import AgentSettings
from invar_core import Report
from invar_core.weakening import Base, Weakening


def compare(base: Base) -> Iterator[Weakening | Report]:
    commit = base.commit
    paths = [path for path in commit.blobs if _is_test_file(path)]
    commit.differing(paths)  # one call of git fetches them all
    if paths := [path for path in paths if b"agent_test" in (commit.read(path) or b"")] + _named_file(base):
        from invar_agents.weakening.suites import compare_suites

        yield from compare_suites(base, list(dict.fromkeys(paths)))


def _is_test_file(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.endswith("_test.py") or (name.startswith("test_") and name.endswith(".py"))


def _named_file(base: Base) -> list[str]:
    """The settings may name one file, which can be called anything."""
    path = base.settings("agents", AgentSettings)[0].path or ""
    return [posixpath.normpath(path)] if path.endswith(".py") else []
