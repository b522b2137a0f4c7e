"""Whether anyone has promised that a docstring's examples run as they stand. Many only illustrate."""

import re
from functools import cached_property
from pathlib import Path, PurePosixPath

from invar_python import SourceFile, Zone, pytest_settings
from invar_verify_doctest.verdicts import Upkeep

_SCRIPTS = (
    *("pyproject.toml", "setup.cfg", "tox.ini", "tox.toml", "noxfile.py", "Makefile", "justfile"),
    *(".gitlab-ci.yml", ".github/workflows/*.y*ml"),
)
_COMMAND = re.compile(rb"(?m)^[^#\n]*(\bpy\.?test\b(.*\\\r?\n|.*,\r?\n)*.*--doctest-modules|-[mb] doctest\b)")
_TESTS = ("test*/**/*test*.py", "[!.]*/test*/**/*test*.py", "src/*/test*/**/*test*.py", "*/tests.py")
_LOADER = re.compile(rb"\b(DocTestSuite|DocTestFinder|testmod)\b")


class Promises:
    def __init__(self, root: Path, *, has_settings: bool) -> None:
        self._root, self._has_settings = root, has_settings

    def of(self, file: SourceFile, owner: str) -> Upkeep:
        has_contract = any(function.name == owner and function.has_contract for function in file.functions)
        if file.zone == Zone.CORE or has_contract or self._is_collected(file.path) or self._are_all_run:
            return Upkeep.PROMISED
        return Upkeep.LEFT_OUT if not self._has_settings and self._tests else Upkeep.UNKNOWN

    def _is_collected(self, path: str) -> bool:
        places = [PurePosixPath(path), *PurePosixPath(path).parents]
        return "--doctest-modules" in self._pytest.get("addopts", ()) and any(
            place == PurePosixPath(pattern) or ("*" in pattern and place.match(pattern))
            for pattern in self._pytest.get("testpaths") or ["."]
            for place in places
        )

    @cached_property
    def _pytest(self) -> dict[str, list[str]]:
        return pytest_settings(self._root)

    @cached_property
    def _are_all_run(self) -> bool:
        scripts = (_COMMAND.search(file.read_bytes()) for file in self._files(_SCRIPTS))
        return any(scripts) or any(_LOADER.search(file.read_bytes()) for file in self._tests)

    @cached_property
    def _tests(self) -> list[Path]:
        return [file for file in self._files(_TESTS) if file.name != "conftest.py"]

    def _files(self, patterns: tuple[str, ...]) -> list[Path]:
        return [file for pattern in patterns for file in self._root.glob(pattern) if file.is_file()]
