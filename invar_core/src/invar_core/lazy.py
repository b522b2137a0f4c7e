"""Naming code without importing it, so that finding plugins loads no engine."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

Lazy: TypeAlias = str | Callable[..., Any]
"""A function or class, or its address: "package.module:name" or "/path/to/file.py:name"."""

LOCAL_PREFIX = "invar_local_"


def resolve(target: Lazy) -> Any:
    """Import what an address names. Anything else is returned as it is."""
    if not isinstance(target, str):
        return target
    place, _, name = target.rpartition(":")
    module = import_file(Path(place)) if place.endswith(".py") else import_module(place)
    return reduce(getattr, name.split("."), module)


def reference_to(target: Lazy) -> str:
    """The address by which another process finds a module-level function or class."""
    if isinstance(target, str):
        return target
    is_local = target.__module__.startswith(LOCAL_PREFIX)
    place = sys.modules[target.__module__].__file__ if is_local else target.__module__
    return f"{place}:{target.__qualname__}"


def import_file(path: Path) -> ModuleType:
    """Import a file that belongs to no package. An edited file is imported anew."""
    from zlib import crc32

    source = path.read_bytes()
    name = f"{LOCAL_PREFIX}{path.stem.replace('.', '_')}_{crc32(bytes(path) + source):08x}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def lazy_exports(package: str, names_by_module: Mapping[str, Sequence[str]]) -> Callable[[str], Any]:
    """A module `__getattr__` that imports each public name when it is first used."""
    homes = {name: module for module, names in names_by_module.items() for name in names}

    def export(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return resolve(f"{package}.{homes[name]}:{name}")

    return export
