"""mypy is one of the guard's layers, so its settings can be loosened too."""

import configparser
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from invar_python.versions import History, Version

_FILES = ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg")
_DEMANDS = ("strict", "disallow_", "warn_", "check_", "extra_checks", "no_implicit_")
_ALLOWANCES = ("ignore_", "allow_", "implicit_")
_ON_BY_DEFAULT = ("strict_optional", "warn_no_return", "no_implicit_optional")
_TRUE = ("true", "1", "yes", "on")


def looser_mypy_settings(history: History) -> Iterator[tuple[str, str]]:
    if not history.differing(_FILES):
        return
    earlier, later = _options(history.then), _options(history.now)
    if earlier is not None and later is None:
        yield "mypy's settings", "are gone, so type errors fail only in the core and the shell"
    before, after = earlier or {}, later or {}
    for module, key in sorted(before.keys() | after.keys()):
        # A module falls back on the options for all.
        old, new = (version.get((module, key), version.get(("", key))) for version in (before, after))
        name = f"mypy's {key}" + (f" for {module}" if module else "")
        if key in ("exclude", "disable_error_code") and (gained := _items(new) - _items(old)):
            yield name, f"gained {', '.join(sorted(gained))}"
        elif key == "files" and new and not old:
            yield name, f"now limits it to {', '.join(sorted(_items(new)))}"
        elif (key == "enable_error_code" or (key == "files" and new)) and (lost := _items(old) - _items(new)):
            yield name, f"lost {', '.join(sorted(lost))}"
        elif key.startswith(_DEMANDS) and _is_on(key, old, before) and not _is_on(key, new, after):
            yield name, "was switched off"
        elif key.startswith(_ALLOWANCES) and str(new).lower() in _TRUE and str(old).lower() not in _TRUE:
            yield name, "was switched on"


def _is_on(key: str, value: Any, options: dict[tuple[str, str], Any]) -> bool:
    if value is None:
        return key in _ON_BY_DEFAULT or str(options.get(("", "strict"))).lower() in _TRUE
    return str(value).lower() in _TRUE


def _items(value: Any) -> set[str]:
    return set(map(str, value) if isinstance(value, list) else re.findall(r"[^\s,]+", str(value or "")))


def _options(version: Version) -> dict[tuple[str, str], Any] | None:
    """By module pattern and key, from the first file that has any, or None.

    The mypy layer reports a file that cannot be read.
    """
    for name in _FILES:
        with suppress(ValueError, TypeError, AttributeError, configparser.Error):
            if sections := _sections(name, (version.read(name) or b"").decode("utf-8-sig")):
                return {(module, key): value for module, table in sections for key, value in table.items()}
    return {} if any(version.read(name) is not None for name in _FILES if name.endswith(".ini")) else None


def _sections(name: str, text: str) -> list[tuple[str, Any]]:
    if name.endswith(".toml"):
        tools = tomllib.loads(text).get("tool", {})
        table = tools.get("mypy", {})
        overrides = [
            (module, override) for override in table.get("overrides", ()) for module in _items(override.get("module"))
        ]
        return [("", table), *overrides] if "mypy" in tools else []
    parser = configparser.RawConfigParser()
    parser.read_string(text)
    own = [section for section in parser.sections() if section.partition("-")[0] == "mypy"]
    return [(module, parser[key]) for key in own for module in _items(key[5:]) or [""]]
