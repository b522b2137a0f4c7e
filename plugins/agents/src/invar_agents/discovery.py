"""Which files may hold agent tests, and which tests `-k` selects."""

import ast
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from attrs import frozen

from invar_core import UsageError

_NEVER_TESTS = {"__pycache__", "build", "dist", "node_modules", "site-packages"}


@frozen(kw_only=True)
class FoundTest:
    """`file` starts at the project root. `skip` is the reason of a pytest mark, and `obstacle` why it cannot run.

    `origin` is where it was written. A case is named `test[id]`, and its `fingerprint` changes when it is edited.
    """

    file: str
    name: str
    line: int | None = None
    runs: int | None = None
    timeout: float | None = None
    marks: tuple[str, ...] = ()
    skip: str = ""
    obstacle: str = ""
    origin: str = ""
    tags: tuple[str, ...] = ()
    fingerprint: str = ""
    has_unread_cases: bool = False

    @property
    def id(self) -> str:
        return f"{self.file}::{self.name}"

    @property
    def parent(self) -> str:
        """The id of the test that this is a case of, or else its own."""
        return parent_of(self.id)


def parent_of(test_id: str) -> str:
    file, colons, name = test_id.partition("::")
    return f"{file}{colons}{name.partition('[')[0]}"


def candidate_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise UsageError(f"There is no file or folder {path}.", "Give the path of the agent tests.", code="bad_path")
    return [file for file in python_files(path) if _is_test_file(file)]


def other_files(path: Path) -> list[Path]:
    """The Python files under `path` that are not collected."""
    return [file for file in python_files(path) if not _is_test_file(file)] if path.is_dir() else []


def _is_test_file(file: Path) -> bool:
    return file.name.endswith("_test.py") or file.name.startswith("test_")


def python_files(top: Path) -> list[Path]:
    found = []
    for folder, children, names in os.walk(top, onerror=_refuse):
        children[:] = [child for child in children if not _is_foreign(Path(folder, child))]
        found += [Path(folder, name) for name in names if name.endswith(".py") and not name.startswith(".")]
    return sorted(found)


def uses_agent_test(file: Path) -> bool:
    """Judged without importing it, so that a project with no agent tests runs none of its other tests' code."""
    source = file.read_bytes() if file.is_file() else b""
    if b"agent_test" not in source:
        return False
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return True  # collecting it gives the reason
    imported = (node.name for node in ast.walk(tree) if isinstance(node, ast.alias))
    callees = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
    called = (getattr(callee, "attr", None) or getattr(callee, "id", None) for callee in callees)
    return "agent_test" in imported or "agent_test" in called


def _is_foreign(folder: Path) -> bool:
    return folder.name.startswith(".") or folder.name in _NEVER_TESTS or os.access(folder / "pyvenv.cfg", os.F_OK)


def _refuse(error: OSError) -> None:
    message = f"Could not look for tests in {error.filename}: {error.strerror}."
    raise UsageError(message, "Give the path of the agent tests.", code="unreadable")


def with_tags(expression: str | None, tags: Sequence[str]) -> str | None:
    """The `-k` expression that also asks for one of the tags."""
    if not tags:
        return expression
    from invar_agents.cases.dataset import keyword

    wanted = " or ".join(keyword(tag) for given in tags for tag in given.split(","))
    return f"({expression}) and ({wanted})" if expression and expression.strip() else wanted


def selector(expression: str | None) -> Callable[[FoundTest], bool]:
    """As in pytest, a word matches part of a test's name, class, file, folders, marks or tags, in any letter case."""
    if not expression or not expression.strip():
        return lambda test: True
    from _pytest.mark.expression import Expression

    from invar_agents.cases.dataset import keyword

    try:
        compiled = Expression.compile(expression)
    except Exception as error:  # its class differs between pytest 8 and 9
        advice = "Join words with and, or, not and brackets, as in -k 'refund and not slow'."
        raise UsageError(f"-k {expression!r} is not a valid expression: {error}.", advice) from None

    def selects(test: FoundTest) -> bool:
        words = (*test.file.split("/"), *test.name.split("::"), *test.marks, *map(keyword, test.tags))
        names = [word.lower() for word in words]

        def matches(word: str, /, **_: object) -> bool:
            return any(word.lower() in name for name in names)

        # Cases that could not be read may have any tag, and must not be left out in silence.
        return compiled.evaluate(matches) or (
            test.has_unread_cases and compiled.evaluate(lambda word, /, **_: "tag:" in word or matches(word))
        )

    return selects
