"""What backends share. This module is public."""

import shutil
import socket
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from invar_core import OperationError
from invar_sql.alarms import alarm
from invar_sql.backend import Column, ForeignKey, QueryFailed, Refusal, TableSchema, TransactionAborted
from invar_sql.backend_text import is_bare_aggregate, mentions, positional, refuse_outside_effect, without_semicolon
from invar_sql.branch_names import branch_name, is_abandoned, is_branch
from invar_sql.detours import Detour, FileDetour, wrapped
from invar_sql.masking import without_values
from invar_sql.urls import DatabaseUrl

__all__ = [
    "GRACE",
    "Detour",
    "FileDetour",
    "TransactionAborted",
    "alarm",
    "assemble_tables",
    "branch_name",
    "copy_failed",
    "existing_file",
    "file_version",
    "is_abandoned",
    "is_bare_aggregate",
    "is_branch",
    "mentions",
    "no_answer",
    "positional",
    "refuse_outside_effect",
    "scratch_file",
    "sever",
    "timed_out",
    "without_semicolon",
    "without_values",
    "wrapped",
]

# The seconds that a server gets to report its own time-out, before it counts as silent.
GRACE = 2.0
# The coarsest clock that a file system stamps files with.
_TICK_SECONDS = 2.0


def timed_out(seconds: float) -> QueryFailed:
    return QueryFailed(Refusal.TIMEOUT, f"no answer within {seconds:g} s")


def no_answer() -> QueryFailed:
    return QueryFailed(Refusal.SQL_ERROR, "the statement is not a query: it gives no result, not even an empty one")


def existing_file(url: DatabaseUrl) -> Path:
    if not url.file.is_file():
        forms = f"{url.scheme}:///app.db is a relative path, and {url.scheme}:////data/app.db an absolute one"
        raise QueryFailed(Refusal.CONNECTION, f"there is no database file at {url.file} ({forms})")
    return url.file.resolve()


def file_version(file: Path) -> str | None:
    """For `Snapshot.version`: the stamps of a file and its log. None while a further write could get the same ones."""
    stamps = []
    for suffix in ("", "-wal", ".wal"):
        with suppress(FileNotFoundError):
            if (stat := Path(f"{file}{suffix}").stat()).st_size:
                if time.time() - max(stat.st_mtime, stat.st_ctime) < _TICK_SECONDS:
                    return None
                stamps.append((suffix, stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return repr(stamps)


@contextmanager
def scratch_file(original: Path) -> Iterator[Path]:
    """A path for a copy. It keeps the name, which DuckDB takes as the catalog's. Abandoned copies are removed."""
    source = str(original.resolve())
    for left in Path(gettempdir()).glob("invar_branch_*"):
        if is_abandoned(left.name.partition(".")[0], source):
            shutil.rmtree(left, ignore_errors=True)  # follows no link
    try:
        scratch = TemporaryDirectory(prefix=f"{branch_name(source)}.", ignore_cleanup_errors=True)
    except OSError as error:
        raise copy_failed(original, error) from None
    with scratch as folder:
        yield Path(folder, original.name)


def copy_failed(original: Path, error: Exception) -> OperationError:
    advice = "Make room in the temporary folder, or set TMPDIR."
    return OperationError(f"Could not copy {original} to the temporary folder: {error}.", advice, code="cannot_branch")


def sever(descriptor: int) -> None:
    """Wake a driver that waits on this socket for a silent server. The driver still closes it."""
    with suppress(OSError), socket.socket(fileno=socket.dup(descriptor)) as duplicate:
        duplicate.shutdown(socket.SHUT_RDWR)


def assemble_tables(columns: Iterable[Sequence[Any]], keys: Iterable[Sequence[Any]]) -> tuple[TableSchema, ...]:
    """Tables from the rows of two catalog queries.

    A column is: schema, table, is_view, name, type, is_nullable.
    A key is: schema, table, "p", "u" or "f", its columns, and for "f" the parent, its columns and is_enforced.
    """
    tables: defaultdict[tuple[str, str, bool], list[Column]] = defaultdict(list)
    for schema, table, is_view, name, kind, is_nullable in columns:
        tables[schema, table, bool(is_view)].append(Column(name, kind, bool(is_nullable)))
    found: defaultdict[tuple[str, str, str], list[Any]] = defaultdict(list)
    for schema, table, kind, own, parent, referenced, is_enforced in keys:
        key = ForeignKey(tuple(own), parent, tuple(referenced), bool(is_enforced)) if kind == "f" else tuple(own)
        found[schema, table, kind].append(key)
    return tuple(
        TableSchema(
            name=name,
            schema=schema,
            columns=tuple(listed),
            primary_key=next(iter(found[schema, name, "p"]), ()),
            unique_keys=tuple(found[schema, name, "u"]),
            foreign_keys=tuple(found[schema, name, "f"]),
            is_view=is_view,
        )
        for (schema, name, is_view), listed in sorted(tables.items())
    )
