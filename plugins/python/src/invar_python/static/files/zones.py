"""The zone that a file's path gives it."""

from enum import StrEnum

from invar_python.settings import GuardSettings
from invar_python.static.files.paths import matches, normalised


class Zone(StrEnum):
    CORE = "core"
    SHELL = "shell"
    TESTS = "tests"
    OTHER = "other"


def zone_by_path(path: str, settings: GuardSettings) -> Zone | None:
    """None where the file's content has to decide."""
    configured = {
        Zone.CORE: (settings.core_patterns, settings.core_paths),
        Zone.SHELL: (settings.shell_patterns, settings.shell_paths),
    }
    *folders, name = path.split("/")
    if name == "conftest.py" or (name.startswith("test_") and not {"test", "tests"}.isdisjoint(folders)):
        return Zone.TESTS
    for zone, (patterns, _) in configured.items():
        if any(matches(path, pattern) for pattern in patterns):
            return zone
    holders = [
        (len(normalised(pattern)), zone)
        for zone, (_, paths) in configured.items()
        for pattern in paths
        if matches(path, pattern, anchored=True)
    ]
    if holders:
        return max(holders)[1]
    if not {"test", "tests"}.isdisjoint(folders):
        return Zone.TESTS
    by_name = {zone.value: zone for zone, keys in configured.items() if not any(keys)}
    return next((by_name[folder] for folder in reversed(folders) if folder in by_name), None)


def is_named_as_test(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.startswith("test_") or name.endswith("_test.py") or name == "tests.py"
