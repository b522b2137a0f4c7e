"""From a path that the user named to the Parquet and CSV files behind it, and the tables that they make."""

import glob
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from invar_sql import QueryFailed, Refusal

SETTING = "`readable_paths` in [tool.invar.invariants]"
_DATA_SUFFIX = re.compile(r"(?i)((\.(snappy|gz|gzip|zstd))?\.(parquet|pq)|\.[ct]sv(\.gz)?)$")
# What Spark, DuckDB, Arrow and Dask call the pieces of one table.
_PIECE = re.compile(r"(?i)(part[-_.]?\d|data_\d|[\da-f]{8}-?[\da-f]{4}).*|[\d_-]+")
_TABLE_FORMATS = ("_delta_log", ".hoodie")


def unreadable(message: str) -> QueryFailed:
    return QueryFailed(Refusal.CONNECTION, message)


def is_pattern(path: Path) -> bool:
    return path != _fixed_part(path) and not path.exists()


def names_data_files(path: Path) -> bool:
    return path.is_dir() or is_pattern(path) or bool(_DATA_SUFFIX.search(path.name))


def is_parquet(file: Path) -> bool:
    return file.suffix.lower() in (".parquet", ".pq")


def matching(pattern: Path) -> list[Path]:
    folder = _fixed_part(pattern)
    if ".." in (rest := pattern.relative_to(folder)).parts:
        raise unreadable(f"{pattern} has `..` after a wildcard; write the folder's own path")
    found = glob.glob(str(rest), root_dir=folder, recursive=True)  # noqa: PTH207 - Path.glob skips linked folders
    return [folder / name for name in sorted(found)]


def allowed(named: Sequence[Path]) -> tuple[list[str], list[str]]:
    """DuckDB's `allowed_directories` and `allowed_paths`. It resolves links and `..` in them, and in what is read.

    It checks a glob as it is written, and then each file.
    """
    folders = [str(path) for path in named if path.is_dir()]
    files = [str(path) for path in named if not path.is_dir()]
    for pattern in filter(is_pattern, named):
        inside = _fixed_part(pattern).resolve()
        files += [str(file) for file in matching(pattern) if file.resolve().is_relative_to(inside)]
    return folders, files


def tables_in(named: Path, readable: Sequence[Path]) -> dict[str, list[Path]]:
    """Each table's files. A file or a glob is one table, and a folder has one for each file or set of pieces."""
    if named.is_file():
        return {_table_name(named.name): [named]}
    folder = _fixed_part(named) if is_pattern(named) else named
    roots = [path.resolve() for path in (folder, *readable)]
    starts = matching(named) if is_pattern(named) else [named] * named.is_dir()
    tables: dict[str, list[Path]] = {}
    owners: dict[str, Path] = {}
    for file in dict.fromkeys(file for start in starts for file in _files_under(start, roots, ())):
        if is_pattern(named):
            first = re.split(r"[*?\[]", named.relative_to(folder).parts[0])[0].rstrip("-_.")
            owner = folder
            name = _table_name(first if first and "=" not in first and not _is_piece(first) else _own_name(folder))
        else:
            owner = _owner(file.relative_to(folder))
            name = _table_name("_".join(owner.parts) or _own_name(folder))
        if (earlier := owners.setdefault(name.casefold(), owner)) != owner:
            raise unreadable(f"{folder / earlier} and {folder / owner} would both be the table {name}; rename one")
        tables.setdefault(name, []).append(file)
    if not tables:
        forms = "duckdb:///data is a relative path, and duckdb:////srv/data an absolute one"
        raise unreadable(f"there is no Parquet or CSV file at {named} ({forms})")
    return tables


def _files_under(path: Path, roots: Sequence[Path], above: tuple[Path, ...]) -> Iterator[Path]:
    if not path.is_dir() and not _DATA_SUFFIX.search(path.name):
        return
    real = path.resolve()
    if not any(real.is_relative_to(root) for root in roots):
        raise unreadable(f"{path} leads out of the folder that was named. To read it, add its target to {SETTING}")
    if not path.is_dir():
        if not path.is_file():
            raise unreadable(f"{path} is not a regular file")
        yield path
    elif real not in above:
        names = sorted(entry.name for entry in path.iterdir())
        if set(names) & set(_TABLE_FORMATS):
            raise unreadable(f"{path} is a Delta or Hudi table, whose files also hold deleted rows; export it first")
        for name in names:
            if not name.startswith(".") and name != "_temporary":
                yield from _files_under(path / name, roots, (*above, real))


def _owner(file: Path) -> Path:
    """The file itself, or the folder of which it is a partition or a piece.

    >>> [str(_owner(Path(name))) for name in ("a/b.csv", "a/year=2025/b.csv", "a/part-0.parquet", "a/2025/01.csv")]
    ['a/b.csv', 'a', 'a', 'a']
    """
    parts = list(takewhile(lambda part: "=" not in part, file.parts))
    while parts and _is_piece(parts[-1]):
        parts.pop()
    return Path(*parts)


def _is_piece(name: str) -> bool:
    return name in ("part", "data_") or bool(_PIECE.fullmatch(_DATA_SUFFIX.sub("", name)))


def _own_name(folder: Path) -> str:
    return next((part for part in reversed(Path(os.path.normpath(folder)).parts) if "=" not in part), "data")


def _fixed_part(path: Path) -> Path:
    return Path(*takewhile(lambda part: not re.search(r"[*?\[]", part), path.parts))


def _table_name(name: str) -> str:
    return re.sub(r"\W+", "_", unicodedata.normalize("NFC", _DATA_SUFFIX.sub("", name))) or "data"
