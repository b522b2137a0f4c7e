"""Whether anyone has promised that a docstring's examples run as they stand. Many only illustrate."""

import re
from pathlib import Path

from invar_python import SourceFile, Zone

_COMMANDS = (
    *("pyproject.toml", "*pytest.ini", "*pytest.toml", "setup.cfg", "tox.ini", "tox.toml", "noxfile.py"),
    *("Makefile", "justfile", ".gitlab-ci.yml", ".github/workflows/*.y*ml"),
)
_RUNS_DOCTESTS = re.compile(rb"(?m)^[^#\n]*(--doctest-modules|-m doctest\b)")


def runs_doctests(root: Path) -> bool:
    files = (file for pattern in _COMMANDS for file in root.glob(pattern) if file.is_file())
    return any(_RUNS_DOCTESTS.search(file.read_bytes()) for file in files)


def is_specified(file: SourceFile, owner: str) -> bool:
    return file.zone == Zone.CORE or any(found.name == owner and found.has_contract for found in file.functions)
