"""The SQLite backend: a read-only file, `query_only`, one transaction, and an authorizer for what those let through."""

import hashlib
import re
import sqlite3
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from datetime import date, time
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from invar_sql.backend import (
    Backend,
    Declaration,
    Definition,
    QueryFailed,
    QueryRejected,
    Refusal,
    Rows,
    Snapshot,
    TableSchema,
)
from invar_sql.backend_kit import (
    Detour,
    FileDetour,
    alarm,
    copy_failed,
    existing_file,
    file_version,
    is_bare_aggregate,
    no_answer,
    scratch_file,
    timed_out,
)
from invar_sql.sqlite_schema import read_declarations, read_tables
from invar_sql.urls import DatabaseUrl

_DENIED = {sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH, sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT}
_INSPECTING_PRAGMAS = {
    *("table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo", "foreign_key_list"),
    *("foreign_key_check", "integrity_check", "quick_check", "function_list", "collation_list", "database_list"),
}
# These set a value when they are given one. FTS reads the first two.
_VALUE_PRAGMAS = {"data_version", "page_size", "page_count", "user_version", "schema_version", "application_id"}
_WRITE_ERRORS = re.compile(r"readonly database|not authorized|authorization denied|within a transaction|one statement")
_LEXEME = re.compile(r"""(?s)--[^\n]*|/\*.*?(?:\*/|\Z)|(?:'[^']*')+|(?:"[^"]*")+|(?:`[^`]*`)+|\[[^\]]*\]|\w+|\S""")
# SQLite skips a byte order mark as it does a space.
_SKIPPED = ("--", "/*", ";", "\ufeff")
_QUERY_WORDS = {"select", "with", "values"}
_ONLY_QUERIES = "only a query, or a pragma that just inspects, such as foreign_key_check, may run"
_PAGES_PER_STEP = 4096
_LOCK_SECONDS = 0.5
_MATCH_SECONDS = 2
_SLOW_PATTERN = (
    f"a value is not UTF-8, or the pattern took over {_MATCH_SECONDS} s on it; avoid a repeat within a repeat"
)


class SQLiteBackend(Backend):
    dialect = "sqlite"
    _marked: tuple[object, str] = (None, "")

    @contextmanager
    def snapshot(self, workers: int = 1) -> Iterator[Snapshot]:
        file = existing_file(self.url)
        before = file_version(file)
        with self._reading() as connection:
            connection.set_authorizer(_authorize)
            # Gives Python a turn during a long statement, so that Ctrl-C ends it.
            connection.set_progress_handler(lambda: 0, 100_000)
            yield _SQLiteSnapshot(connection, before if before == file_version(file) else None)

    @contextmanager
    def borrow(self, connection: Any, wait: object = None) -> Iterator[Snapshot]:
        """The driver cannot tell which authorizer or progress handler is set, so neither is replaced."""
        try:
            with ExitStack() as restore:
                for name, factory in (("row_factory", None), ("text_factory", _text)):
                    restore.callback(setattr, connection, name, getattr(connection, name))
                    setattr(connection, name, factory)
                [(was_read_only,)] = connection.execute("PRAGMA query_only")
                connection.execute("PRAGMA query_only = 1")
                restore.callback(connection.execute, f"PRAGMA query_only = {was_read_only:d}")
                if not connection.in_transaction:
                    connection.execute("BEGIN")
                    # A ROLLBACK would disturb the owner's open cursors, and there is nothing to undo.
                    restore.callback(connection.execute, "COMMIT")
                yield _BorrowedSnapshot(connection)
        except sqlite3.Error as error:
            raise QueryFailed(Refusal.CONNECTION, str(error)) from None

    @contextmanager
    def branch(self) -> Iterator[DatabaseUrl]:
        with scratch_file(self.url.file) as file:
            with self._reading() as original:
                try:
                    _back_up(original, file)
                except sqlite3.Error as error:
                    raise copy_failed(self.url.file, error) from None
            yield DatabaseUrl.of_file(self.url.secret.partition("://")[0], file)

    @contextmanager
    def checkpoint(self) -> Iterator[Callable[[], bool]]:
        """SQLite writes the pages back as a transaction, so a connection that stays open sees them."""

        def restore() -> bool:
            with suppress(sqlite3.Error), closing(sqlite3.connect(saved.file)) as source:
                _back_up(source, self.url.file)
                return True
            return False

        with self.branch() as saved:
            yield restore

    def detour(self, copy: DatabaseUrl) -> Detour:
        return FileDetour(self.url, copy, ("sqlite3", "sqlite3.dbapi2"))

    def write_mark(self) -> object:
        """By content, since a mere reader moves the log into the file as it leaves."""
        if (stamp := super().write_mark()) != self._marked[0]:
            log = Path(f"{self.url.file.resolve()}-wal")
            with self.branch() if log.is_file() and log.stat().st_size else nullcontext(self.url) as whole:
                self._marked = stamp, _content_hash(existing_file(whole))
        return self._marked[1]

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        file = existing_file(self.url)
        address = f"{file.as_uri()}?mode=ro"
        try:
            with closing(sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)) as opened:
                opened.text_factory = _text
                # The first read fixes the transaction's view.
                for statement in ("PRAGMA query_only = 1", "BEGIN", "SELECT count(*) FROM sqlite_master"):
                    opened.execute(statement).fetchall()
                yield opened
        except sqlite3.Error as error:
            raise QueryFailed(Refusal.CONNECTION, f"{file}: {error}") from None


def _back_up(source: sqlite3.Connection, file: Path) -> None:
    def between_steps(status: int, *_: int) -> None:
        """Python also notices Ctrl-C here. Left alone, the driver would wait for a lock for ever."""
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise sqlite3.OperationalError("database is locked")

    with closing(sqlite3.connect(file, timeout=_LOCK_SECONDS)) as copy:
        source.backup(copy, pages=_PAGES_PER_STEP, progress=between_steps)


def _content_hash(file: Path) -> str:
    """Of the 100 bytes of header, only `user_version` and `application_id` count. A backup changes others."""
    with file.open("rb") as pages:
        header = pages.read(100)
        return hashlib.file_digest(pages, lambda: hashlib.sha256(header[60:64] + header[68:72])).hexdigest()


class _SQLiteSnapshot(Snapshot):
    def __init__(self, connection: sqlite3.Connection, version: str | None = None) -> None:
        self._connection = connection
        self._version = version
        self._is_cancelled = False

    def query(self, sql: str, *, timeout: float, max_rows: int, parameters: Mapping[str, Any] | None = None) -> Rows:
        if not self._connection.in_transaction:
            raise QueryFailed(Refusal.CONNECTION, "an earlier error ended the transaction that held the snapshot")
        values = {name: _bindable(value) for name, value in (parameters or {}).items()}
        self._is_cancelled = False
        if "invar_regexp(" in sql:
            # It fails only where the function is there already, and in use.
            with suppress(sqlite3.OperationalError):
                self._connection.create_function("invar_regexp", 2, _is_found, deterministic=True)
        with alarm(timeout, self.cancel) as rang:
            try:
                return self._run(sql, values, max_rows)
            except (sqlite3.Error, ValueError, OverflowError) as error:
                if "invar_regexp(" in sql and "user-defined function" in str(error):
                    raise QueryFailed(Refusal.SQL_ERROR, _SLOW_PATTERN) from None
                if rang.is_set():
                    raise timed_out(timeout) from None
                if str(error) == "interrupted" and not self._is_cancelled:
                    # The driver swallows what a signal raises inside the progress handler.
                    raise KeyboardInterrupt from None
                refusal = Refusal.NOT_READ_ONLY if _WRITE_ERRORS.search(str(error)) else Refusal.SQL_ERROR
                is_denied = str(error) == "not authorized"
                raise QueryFailed(refusal, _ONLY_QUERIES if is_denied else str(error)) from None

    def _run(self, sql: str, values: dict[str, Any], max_rows: int) -> Rows:
        lexemes = [lexeme for lexeme in _LEXEME.finditer(sql) if not lexeme[0].startswith(_SKIPPED)]
        is_select = bool(lexemes) and lexemes[0][0].lower() in _QUERY_WORDS
        with closing(self._connection.cursor()) as cursor:
            if is_select and '"' in sql:
                # SQLite reads an unknown "name" as text, but never an unknown `name`.
                cursor.execute(f"EXPLAIN {_LEXEME.sub(_in_backticks, sql)}", values)
            if cursor.execute(sql, values).description is None:
                raise no_answer()
            columns = tuple(column[0] for column in cursor.description)
            rows = tuple(islice(cursor, max_rows + 1))
            count = len(rows)
            if count > max_rows and is_select:
                body = sql[lexemes[0].start() : lexemes[-1].end()]
                count = max(count, cursor.execute(f"SELECT count(*) FROM ({body})", values).fetchone()[0])
            else:
                count += sum(1 for _ in cursor)
            return Rows(columns, rows[:max_rows], count)

    def prepare(self, sql: str, *, timeout: float) -> None:
        with alarm(timeout, self.cancel):
            try:
                self._connection.execute(f"EXPLAIN {sql}").close()
            except (sqlite3.Error, ValueError) as error:
                is_wrong = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
                # The driver binds values only to a statement that the engine has compiled.
                if is_wrong and not _WRITE_ERRORS.search(str(error)):
                    raise QueryRejected(str(error)) from None
                if "bindings" not in str(error):
                    raise QueryFailed(Refusal.SQL_ERROR, str(error)) from None

    def function_names(self) -> tuple[str, ...]:
        return tuple(name for (name,) in self._connection.execute("SELECT DISTINCT name FROM pragma_function_list"))

    def version(self) -> str | None:
        return self._version

    def tables(self) -> tuple[TableSchema, ...]:
        return read_tables(self._connection)

    def declarations(self) -> tuple[Declaration, ...]:
        return read_declarations(self._connection)

    def definitions(self) -> tuple[Definition, ...]:
        views = self._connection.execute("SELECT name, sql FROM sqlite_master WHERE type = 'view'")
        return tuple(Definition(name, sql, is_view=True) for name, sql in views)

    def cancel(self) -> None:
        self._is_cancelled = True
        self._connection.interrupt()

    def always_returns_a_row(self, sql: str) -> bool:
        return is_bare_aggregate(sql, "sqlite", self._aggregates)

    @cached_property
    def _aggregates(self) -> set[str]:
        listed = "SELECT name FROM pragma_function_list GROUP BY name HAVING NOT max(type = 's')"
        return {name for (name,) in self._connection.execute(listed)}


class _BorrowedSnapshot(_SQLiteSnapshot):
    """`query_only` refuses every write. What it would let through, such as COMMIT, does not start as a query does."""

    def _run(self, sql: str, values: dict[str, Any], max_rows: int) -> Rows:
        words = (lexeme.lower() for lexeme in _LEXEME.findall(sql) if not lexeme.startswith(_SKIPPED))
        first, second = next(words, "select"), next(words, "")
        if first not in _QUERY_WORDS and not (first == "pragma" and second in _INSPECTING_PRAGMAS):
            raise QueryFailed(Refusal.NOT_READ_ONLY, _ONLY_QUERIES)
        return super()._run(sql, values, max_rows)

    def schema_mark(self) -> Hashable:
        return tuple(self._connection.execute("SELECT sql FROM sqlite_master"))


def _is_found(pattern: str, text: str | None) -> bool | None:
    return None if text is None else _compiled(pattern).search(text, timeout=_MATCH_SECONDS) is not None


@lru_cache
def _compiled(pattern: str) -> Any:
    """SQLite has no regular expressions, and nothing can interrupt those of Python's `re`."""
    import regex  # type: ignore[import-untyped]

    return regex.compile(pattern)


def _text(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def _authorize(action: int, name: str | None, argument: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_PRAGMA:
        pragma = (name or "").lower()
        is_allowed = pragma in _INSPECTING_PRAGMAS or (pragma in _VALUE_PRAGMAS and argument is None)
    else:
        is_allowed = action not in _DENIED
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


def _in_backticks(lexeme: re.Match[str]) -> str:
    text = lexeme[0]
    if len(text) < 2 or not text.startswith('"'):
        return text
    return " `{}` ".format(text[1:-1].replace('""', '"').replace("`", "``"))


def _bindable(value: object) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    return str(value) if isinstance(value, date | time) else value
