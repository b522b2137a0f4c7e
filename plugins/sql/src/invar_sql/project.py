"""Finding a project's invariants."""

import unicodedata
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from attrs import evolve

from invar_core import Context, UsageError, digest
from invar_sql.invariant import Invariant
from invar_sql.settings import InvariantSettings
from invar_sql.stored import NAMESPACE, cached_invariants, code_key

_MANIFESTS = ("invariants.yaml", "invariants.yml", "antifailure.yaml", "antifailure.yml")
_FOLDER = "invariants"
DEFAULT_PLACES = (*_MANIFESTS, _FOLDER)
_SUFFIXES = (".sql", ".yaml", ".yml")


def default_sources(root: Path) -> list[Path]:
    """All that exist, so that none is passed over in silence."""
    manifests = [root / name for name in _MANIFESTS if (root / name).is_file()]
    has_folder = any(file.suffix.lower() == ".sql" for file in _files_in(root / _FOLDER))
    return [*manifests, *([root / _FOLDER] if has_folder else [])]


def load_invariants(context: Context, file: str | None = None, *, timeout: float | None = None) -> list[Invariant]:
    """The invariants in `file`, or else the project's, with the settings applied. There may be none.

    `timeout` is for those that set none of their own. Raises `UsageError`.
    """
    settings = context.settings("invariants", InvariantSettings)
    settings = evolve(settings, timeout=timeout or settings.timeout)
    written = context.kernel.settings
    for table in written.unread_tables(context.kernel.registry):
        if "mask" in written.tables[table]:
            cause = f"The `mask` in [{written.path_of(table)}] would hide nothing."
            raise UsageError(cause, f"Move it to [{written.path_of('invariants')}].", code="bad_settings")
    if file is not None:
        sources = [context.path(file)]
    else:
        sources = [context.root / settings.file] if settings.file else default_sources(context.root)
    by_name: dict[str, Invariant] = {}
    for invariant in (invariant for source in sources for invariant in _read(source, context, settings)):
        first = by_name.setdefault(unicodedata.normalize("NFC", invariant.name).casefold(), invariant)
        if first is not invariant and first.location and invariant.location:
            from invar_sql.documents import malformed

            cause = f"the name {invariant.name!r} is already used at {first.location.file}:{first.location.line}."
            raise malformed(invariant.location.file, invariant.location.line or 1, cause, "Rename one of them.")
    return list(by_name.values())


def _read(source: Path, context: Context, settings: InvariantSettings) -> Iterator[Invariant]:
    source = context.path(str(source))
    if not source.exists():
        advice = "Give a manifest, a .sql file or a folder of them."
        raise UsageError(f"{context.relative(source)} does not exist.", advice, code="bad_path")
    folder, files = (source, _files_in(source)) if source.is_dir() else (source.parent, [source])
    cache, key = context.cache(NAMESPACE), digest(code_key(), repr(settings))
    for file in files:
        path, name, inside = context.path(str(file)), context.relative(file), file.relative_to(folder)
        parse = partial(_parse, path, name, inside, settings)
        yield from cached_invariants(cache, path, digest(key, name, str(inside)), parse)


def _parse(path: Path, name: str, inside: Path, settings: InvariantSettings) -> list[Invariant]:
    from invar_sql.manifest import read_manifest, read_sql_file

    if inside.suffix.lower() == ".sql":
        return [read_sql_file(path, name, inside.with_suffix("").as_posix(), settings)]
    return read_manifest(path, name, settings)


def _files_in(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in _SUFFIXES
        and not file.is_dir()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )
