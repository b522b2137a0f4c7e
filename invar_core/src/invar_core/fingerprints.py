"""What a cached result depends on besides the user's files."""

import os
import sys
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from invar_core.cache import digest
from invar_core.lazy import Lazy, reference_to


def environment_fingerprint() -> str:
    """Changes with the version of Python or of any installed package."""
    packages: set[str] = set()
    for entry in sys.path:
        with suppress(OSError):
            names = os.listdir(entry or ".")  # noqa: PTH208
            packages.update(name for name in names if name.endswith((".dist-info", ".egg-info")))
    return digest(sys.version, sys.platform, *sorted(packages))


def code_fingerprint(*targets: Lazy) -> str:
    """Changes with the source of the packages, or lone files, that hold `targets`. Imports none of them.

    A version number will not do, since a plugin under development keeps its own.
    """
    places = {reference_to(target).rpartition(":")[0] or str(target) for target in targets}
    files = [digest(Path(place).read_bytes()) for place in places if place.endswith(".py")]
    packages = {place.partition(".")[0] for place in places if not place.endswith(".py")}
    return digest(*sorted([*files, *map(_package_fingerprint, packages)]))


@cache
def _package_fingerprint(name: str) -> str:
    try:
        spec = find_spec(name)
    except ValueError:
        spec = None
    if spec is None or not (spec.has_location or spec.submodule_search_locations):
        return os.urandom(8).hex()  # code that cannot be found can never be known to be unchanged
    folders = spec.submodule_search_locations or ()
    files = [
        f"{place}{os.sep}{file}"
        for top in folders
        for place, _, names in os.walk(top)
        for file in names
        if file.endswith(".py")
    ]
    return digest(name, *map(_content, sorted(files) or [spec.origin or ""]))


def _content(file: str) -> bytes:
    with open(file, "rb", buffering=0) as stream:  # noqa: PTH123 (pathlib would double the cost of each file)
        return stream.read()
