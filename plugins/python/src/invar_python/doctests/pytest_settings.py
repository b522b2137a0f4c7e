"""A project's pytest settings, read without pytest."""

import shlex
import tomllib
from pathlib import Path
from typing import Any

from invar_core import UsageError

_DEFAULT = ["ELLIPSIS"]
# In pytest's order. The first four count even when they are empty.
_OWN_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
_SHARED_FILES = ("pyproject.toml", "tox.ini", "setup.cfg")


def pytest_settings(root: Path) -> dict[str, list[str]]:
    """The words of each setting, from the file that pytest would read in that folder."""
    for name in (*_OWN_FILES, *_SHARED_FILES):
        section = _section(root / name) if (root / name).is_file() else None
        if section is not None:
            return {key.lower(): _words(value) for key, value in section.items()}
    return {}


def doctest_flags(root: Path) -> list[str]:
    return [word.upper() for word in pytest_settings(root).get("doctest_optionflags", _DEFAULT)]


def _words(value: object) -> list[str]:
    if isinstance(value, list):
        return list(map(str, value))
    try:
        return shlex.split(str(value))
    except ValueError:  # not every setting is made of words
        return str(value).split()


def _section(file: Path) -> Any:
    absent: Any = {} if file.name in _OWN_FILES else None
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    if "pytest" not in text:
        return absent
    if file.suffix != ".toml":
        return _ini_section(file, text, absent)
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise _unreadable(file, error) from None
    table = (document.get("tool", {}) if file.name == "pyproject.toml" else document).get("pytest")
    return table.get("ini_options", table) if table else absent


def _ini_section(file: Path, text: str, absent: Any) -> Any:
    import configparser

    parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=("#", ";"))
    try:
        parser.read_string(text, file.name)
    except configparser.Error as error:
        raise _unreadable(file, error) from None
    name = "tool:pytest" if file.name == "setup.cfg" else "pytest"
    return parser[name] if parser.has_section(name) else absent


def _unreadable(file: Path, error: Exception) -> UsageError:
    message = f"{file.name} may set doctest_optionflags, but cannot be read: {error}"
    return UsageError(message, "Correct it.", code="bad_settings")
