"""The zone that the settings give a file. A file's content has no say."""

from enum import StrEnum

from invar_python.settings import GuardSettings
from invar_python.static.files.paths import matches, normalised


class Zone(StrEnum):
    CORE = "core"
    SHELL = "shell"
    TESTS = "tests"
    OTHER = "other"


def zone_by_path(path: str, settings: GuardSettings) -> Zone:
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
    is_named_as_test = name.startswith("test_") or name.endswith("_test.py") or name == "tests.py"
    return Zone.TESTS if is_named_as_test or not {"test", "tests"}.isdisjoint(folders) else Zone.OTHER
