"""The files and tests that differ between the base and today."""

import os
import posixpath
import re
from functools import cached_property
from pathlib import Path

from invar_core.git import Commit, git_output
from invar_core.weakening.modules import is_test_path
from invar_python.versions import undisturbed
from invar_tests_pytest.weakening.collection import Test, Tree

_MAX_READ_BYTES = 2**20  # larger data is compared by its size


class Edits:
    """`paths` are the files that differ. `earlier` and `later` are the tests of the files that an edit may bear on."""

    def __init__(self, root: Path, commit: Commit) -> None:
        listed = os.fsdecode(git_output(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
        known = {path for path in (*listed.split("\0")[:-1], *commit.blobs) if not commit.is_linked(path)}
        known = {path for path in known if not path.startswith(".invar/") and "site-packages/" not in path}
        today = {path for path in known if (root / path).is_file()}
        kept = today & commit.blobs.keys()
        large = {path for path in kept if commit.blobs[path].size > _MAX_READ_BYTES and not path.endswith(".py")}
        resized = {path for path in large if (root / path).stat().st_size != commit.blobs[path].size}
        self.paths = sorted(commit.differing(kept - large) | resized | (today ^ (known & commit.blobs.keys())))
        self.then, self.now = Tree(commit.read, commit.blobs), Tree(commit.read_today, today)

    def is_test_code(self, path: str) -> bool:
        return is_test_path(path) or self.then.selection.is_test_file(path) or self.now.selection.is_test_file(path)

    @cached_property
    def test_files(self) -> list[str]:
        """Edited test code, and the test code that may import it or stands under such a conftest.py."""
        pending = [path for path in self.paths if path.endswith(".py") and self.is_test_code(path)]
        others = {path for path in self.now.paths if pending and path.endswith(".py") and self.is_test_code(path)}
        others -= set(pending)
        imported = {path: _imported_words(self.now.read(path) or b"") for path in others}
        for path in pending:
            folder, name = posixpath.split(path)
            word = (posixpath.basename(folder) if name == "__init__.py" else name.removesuffix(".py")).encode()
            is_above = name in ("conftest.py", "__init__.py")
            users = {one for one in others if word in imported[one] or (is_above and one.startswith(folder))}
            others -= users
            pending += users
        return sorted(pending)

    @cached_property
    def earlier(self) -> dict[str, Test]:
        return {test.id: test for path in self.test_files for test in self.then.tests(path)}

    @cached_property
    def later(self) -> dict[str, Test]:
        return {test.id: test for path in self.test_files for test in self.now.tests(path)}


def _imported_words(source: bytes) -> set[bytes]:
    return set(re.findall(rb"\w+", b" ".join(re.findall(rb"\bimport\s+\([^)]*|\b(?:from|import) .*", source))))


@undisturbed()
def changed_tests(root: Path, commit: Commit) -> list[str]:
    """The node ids, without parameters, of tests that are new, or whose code, cases, fixtures or helpers were edited.

    One that was only moved or renamed is left out.
    """
    edits = Edits(root, commit)
    known = {test.fingerprint for test in edits.earlier.values()}
    return [test.id for test in edits.later.values() if test.fingerprint not in known]
