"""Whether anyone has promised that a docstring's examples run as they stand. Many only illustrate."""

import re
from glob import glob
from pathlib import Path

from invar_python import Project, SourceFile, Zone, pytest_settings

_COMMANDS = (
    *("pyproject.toml", "*pytest.ini", "*pytest.toml", "setup.cfg", "tox.ini", "tox.toml", "noxfile.py"),
    *("Makefile", "justfile", ".gitlab-ci.yml", ".github/workflows/*.y*ml"),
)
_RUNS_DOCTESTS = re.compile(rb"(?m)^[^#\n]*(--doctest-modules|-m doctest\b)")
# A command, unlike an option in pytest's settings, may name other paths than `testpaths`.
_IS_COMMAND = re.compile(rb"(?m)^[^#\n]*(pytest\s[^\n]*--doctest-modules|-m doctest\b)")


def runs_doctests(root: Path) -> bool:
    return _is_written(_RUNS_DOCTESTS, root)


def never_run(project: Project) -> set[str]:
    """The files that pytest's `testpaths` leave out, in a project that has not taken up Invar either."""
    root = project.context.root
    if project.context.kernel.settings.file or not (patterns := pytest_settings(root).get("testpaths")):
        return set()
    if _is_written(_IS_COMMAND, root):
        return set()
    tested = [root / place for pattern in patterns for place in glob(pattern, root_dir=root, recursive=True)]  # noqa: PTH207
    return {
        file.path for file in project.selected if tested and not any(map((root / file.path).is_relative_to, tested))
    }


def _is_written(pattern: re.Pattern[bytes], root: Path) -> bool:
    files = (file for name in _COMMANDS for file in root.glob(name) if file.is_file())
    return any(pattern.search(file.read_bytes()) for file in files)


def is_specified(file: SourceFile, owner: str) -> bool:
    return file.zone == Zone.CORE or any(found.name == owner and found.has_contract for found in file.functions)
