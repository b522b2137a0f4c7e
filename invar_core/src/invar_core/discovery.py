"""Finding plugins. Nothing is imported until a candidate is loaded."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import importlib_metadata
from attrs import frozen

from invar_core.lazy import import_file

GROUP = "invar"


@frozen
class Candidate:
    """`origin` says where the plugin comes from. It is a function because package metadata is slow to read."""

    name: str
    load: Callable[[], object]
    origin: Callable[[], str]


def installed_plugins() -> list[Candidate]:
    entry_points = sorted(importlib_metadata.entry_points(group=GROUP), key=lambda entry: entry.name)
    return [Candidate(entry.name, entry.load, partial(_distribution, entry)) for entry in entry_points]


def local_plugins(root: Path, files: Iterable[str]) -> list[Candidate]:
    return [Candidate(Path(file).stem, partial(import_file, root / file), partial(str, file)) for file in files]


def given_plugin(plugin: object) -> Candidate:
    name = getattr(plugin, "__name__", type(plugin).__name__)
    return Candidate(name, lambda: plugin, lambda: "given to the kernel")


def _distribution(entry: importlib_metadata.EntryPoint) -> str:
    return f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.value
