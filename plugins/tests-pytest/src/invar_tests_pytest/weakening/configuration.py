"""Finding pytest's and coverage's settings, in the order in which those tools look for them."""

import configparser
import posixpath
import shlex
import tomllib
from collections.abc import Callable
from fnmatch import fnmatch
from typing import Any

Read = Callable[[str], bytes | None]
Options = dict[str, Any]

# Each file, with the table that holds the settings. pytest's own files count even without it.
_PYTEST_OWN = dict.fromkeys(("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"), "pytest")
PYTEST_FILES = {**_PYTEST_OWN, "pyproject.toml": "tool.pytest", "tox.ini": "pytest", "setup.cfg": "tool:pytest"}
COVERAGE_FILES = {
    ".coveragerc": "",
    ".coveragerc.toml": "",
    "setup.cfg": "coverage:",
    "tox.ini": "coverage:",
    "pyproject.toml": "",
}
_DEFAULTS = {
    "python_files": "test_*.py *_test.py",
    "python_classes": "Test",
    "python_functions": "test",
    "norecursedirs": "*.egg .* _darcs build CVS dist node_modules venv {arch}",
}


class Unreadable(Exception):
    """Its arguments are a file's path, and what is wrong with it."""


def pytest_options(read: Read, folder: str = "") -> Options | None:
    for name, table in PYTEST_FILES.items():
        path = posixpath.join(folder, name)
        if (data := read(path)) is None:
            continue
        found = _document(path, data) if b"pytest" in data else {}
        for key in table.split("."):
            found = found.get(key, {})
        if found or name in _PYTEST_OWN:
            return dict(found.get("ini_options", found))
    return None


def coverage_options(read: Read, folder: str = "", files: dict[str, str] = COVERAGE_FILES) -> Options:
    """By `section.key`."""
    for name, prefix in files.items():
        path = posixpath.join(folder, name)
        is_own = name not in PYTEST_FILES
        if (data := read(path)) is None or not (is_own or b"coverage" in data):
            continue
        document = _document(path, data)
        document = document.get("tool", {}).get("coverage", document if is_own or prefix else {})
        options = {
            f"{section.removeprefix('coverage:')}.{key}": value
            for section, table in document.items()
            if section.startswith(prefix) and isinstance(table, dict)
            for key, value in table.items()
        }
        if options or is_own:
            return options
    return {}


def _document(path: str, data: bytes) -> Options:
    text = data.decode("utf-8-sig", errors="replace")
    try:
        if path.endswith(".toml"):
            return tomllib.loads(text)
        parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
        parser.read_string(text, path)
    except (ValueError, RecursionError, configparser.Error) as error:
        raise Unreadable(path, str(error).partition("\n")[0]) from None
    return {section: dict(parser[section]) for section in parser.sections()}


def words(value: object) -> list[str]:
    if isinstance(value, list):
        return list(map(str, value))
    try:
        return shlex.split(str(value or ""), comments=True)
    except ValueError:
        return str(value).split()


class Selection:
    """What a bare `pytest` collects in one version. A folder with settings of its own is a project of its own."""

    def __init__(self, read: Read) -> None:
        self._read = read
        self._found: dict[str, tuple[str, Options]] = {}

    def _nearest(self, folder: str) -> tuple[str, Options]:
        if folder not in self._found:
            try:
                options = pytest_options(self._read, folder)
            except Unreadable:  # the comparison of the settings reports it
                options = None
            is_last = options is not None or not folder
            self._found[folder] = (folder, options or {}) if is_last else self._nearest(posixpath.dirname(folder))
        return self._found[folder]

    def setting(self, path: str, key: str) -> list[str]:
        return words(self._nearest(posixpath.dirname(path))[1].get(key, _DEFAULTS.get(key)))

    def takes_name(self, path: str, key: str, name: str) -> bool:
        return any(name.startswith(pattern) or fnmatch(name, pattern) for pattern in self.setting(path, key))

    def is_test_file(self, path: str) -> bool:
        return path.endswith(".py") and _matches(path, self.setting(path, "python_files"))

    def takes_file(self, path: str) -> bool:
        parts = path.removeprefix(self._nearest(posixpath.dirname(path))[0]).lstrip("/").split("/")
        places = ["/".join(parts[:length]) for length in range(len(parts) + 1)]
        starts = [posixpath.normpath(start) for start in self.setting(path, "testpaths")] or ["."]
        depths = [at for at, place in enumerate(places) if any(fnmatch(place or ".", start) for start in starts)]
        if not depths:
            return False
        is_passed_over = any(
            _matches(place, self.setting(path, "norecursedirs")) for place in places[depths[-1] + 1 : -1]
        )
        return self.is_test_file(path) and not is_passed_over


def _matches(path: str, patterns: list[str]) -> bool:
    name = posixpath.basename(path)
    return any(fnmatch(f"/{path}", f"*/{one}") if "/" in one else fnmatch(name, one) for one in patterns)
