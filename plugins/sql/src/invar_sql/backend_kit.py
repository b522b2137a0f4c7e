"""What backends share. This module is public."""

import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from invar_sql.backend import Column, QueryFailed, Refusal
from invar_sql.urls import DatabaseUrl

__all__ = ["alarm", "columns_by_table", "existing_file", "is_bare_aggregate", "no_answer", "scratch_file", "timed_out"]


def timed_out(seconds: float) -> QueryFailed:
    return QueryFailed(Refusal.TIMEOUT, f"no answer within {seconds:g} s")


def no_answer() -> QueryFailed:
    return QueryFailed(Refusal.SQL_ERROR, "the statement is not a query: it gives no result, not even an empty one")


@contextmanager
def alarm(seconds: float, action: Callable[[], object]) -> Iterator[threading.Event]:
    """Once the block has taken `seconds`, set the event and call `action` from another thread, never after the block.

    The call is repeated, since an engine ignores an interrupt that arrives between two of its steps.
    """
    rang, ended = threading.Event(), threading.Event()

    def watch() -> None:
        while not ended.wait(0.1 if rang.is_set() else min(seconds, threading.TIMEOUT_MAX)):
            rang.set()
            action()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield rang
    finally:
        ended.set()
        watcher.join()


def existing_file(url: DatabaseUrl) -> Path:
    if not url.file.is_file():
        forms = f"{url.scheme}:///app.db is a relative path, and {url.scheme}:////data/app.db an absolute one"
        raise QueryFailed(Refusal.CONNECTION, f"there is no database file at {url.file} ({forms})")
    return url.file.resolve()


@contextmanager
def scratch_file(original: Path) -> Iterator[Path]:
    """A path for a copy. It keeps the name, which DuckDB takes as the catalog's."""
    with TemporaryDirectory(prefix="invar-branch-") as folder:
        yield Path(folder, original.name)


def columns_by_table(rows: Iterable[tuple[str, str, str, str, bool]]) -> dict[tuple[str, str], tuple[Column, ...]]:
    """Group rows of schema, table, column, type and whether it may be NULL."""
    grouped: dict[tuple[str, str], list[Column]] = {}
    for schema, table, name, kind, is_nullable in rows:
        grouped.setdefault((schema, table), []).append(Column(name, kind, bool(is_nullable)))
    return {table: tuple(columns) for table, columns in grouped.items()}


def is_bare_aggregate(sql: str, dialect: str, aggregates: Collection[str]) -> bool:
    """Whether the statement selects one of `aggregates` (in lower case), and has nothing that could remove its row."""
    import sqlglot
    from sqlglot import exp

    try:
        select = sqlglot.parse(sql, dialect)[0]
    except (sqlglot.errors.SqlglotError, RecursionError):
        return False
    if not isinstance(select, exp.Select):
        return False
    if any(select.args.get(clause) for clause in ("group", "having", "qualify", "limit", "offset", "sample")):
        return False
    nodes = [
        node
        for projection in select.expressions
        for node in projection.walk(prune=lambda each: isinstance(each, exp.Window | exp.Query))
    ]
    if any(isinstance(node, exp.Explode | exp.Unnest) for node in nodes):
        return False
    calls = (node for node in nodes if isinstance(node, exp.Func))
    return any(call.sql(dialect, comments=False).partition("(")[0].lower() in aggregates for call in calls)
