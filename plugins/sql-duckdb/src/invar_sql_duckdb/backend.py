"""The DuckDB backend. The file's read lock keeps writers out, which makes the snapshot."""

import glob
import re
import shutil
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, datetime, time
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
from attrs import evolve

from invar_core import UsageError
from invar_sql import (
    Backend,
    Column,
    DatabaseUrl,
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
    TransactionAborted,
    alarm,
    copy_failed,
    existing_file,
    file_version,
    is_bare_aggregate,
    is_branch,
    mentions,
    no_answer,
    scratch_file,
    timed_out,
    without_semicolon,
)
from invar_sql_duckdb.catalog import read_aggregates, read_declarations, read_definitions, read_tables
from invar_sql_duckdb.data_files import SETTING, allowed, is_parquet, names_data_files, tables_in, unreadable
from invar_sql_duckdb.file_tables import Doubts, as_written, create_tables

_NO_EXTENSIONS: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_DENIED_FILE = re.compile(r'Permission Error: Cannot access (?:file|directory) (".*") - file system operations')
# Snapshots of one file share an engine, which only the first of them can set up.
_SETTING_UP = threading.Lock()
# Other types come as text: the driver needs pytz for some, and turns `infinity` into the year 9999.
_LOADED_BY_DRIVER = {
    *("BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "FLOAT", "DOUBLE", "DECIMAL"),
    *("UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT", "UHUGEINT", "VARCHAR", "BLOB", "UUID"),
}
_REJECTIONS = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException, duckdb.ConversionException)
_POLICY = "current_transaction_invalidation_policy"
_CHANGING_CALL = re.compile(r'(?i)\b(nextval|setval|setseed)(?=\()|(?<="name": ")(\w*checkpoint|(en|dis)able_\w+)')
_SCHEMA_MARK = "SELECT sql FROM duckdb_tables() UNION ALL SELECT sql FROM duckdb_views() WHERE NOT internal"
_PARSERS: dict[str, Callable[[str], Any]] = {
    "DATE": date.fromisoformat,
    "TIME": time.fromisoformat,
    "TIMESTAMP": datetime.fromisoformat,
    "TIMESTAMP WITH TIME ZONE": datetime.fromisoformat,
}


class DuckDBBackend(Backend):
    dialect = "duckdb"

    @contextmanager
    def snapshot(self, workers: int = 1) -> Iterator[Snapshot]:
        if names_data_files(self.url.file):
            with _files_snapshot(self.url) as snapshot:
                yield snapshot
            return
        file, readable = existing_file(self.url), self.url.readable
        with ExitStack() as stack:
            if is_branch(file) and _is_held(file, readable):
                # The agent keeps its connection between tool calls. What it has committed is in the file and the log.
                held, file = file, stack.enter_context(scratch_file(file))
                _copy(held, file)
            # The file's stamp says nothing of the files that its views read.
            yield _DuckDBSnapshot(stack.enter_context(_open(file, readable)), None if readable else file_version(file))

    @contextmanager
    def borrow(self, connection: Any, wait: object = None) -> Iterator[Snapshot]:
        """DuckDB has no savepoints. In the owner's transaction, it is told to survive a name that it does not know."""
        try:
            [(first, policy)] = connection.execute(f"SELECT txid_current(), current_setting('{_POLICY}')").fetchall()
            is_open = connection.execute("SELECT txid_current()").fetchall() == [(first,)]
            if not is_open:
                connection.execute("BEGIN TRANSACTION READ ONLY")
            try:
                if is_open:
                    connection.execute(f"SET {_POLICY} = 'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE'")
                yield _BorrowedSnapshot(connection, is_owners=is_open)
            finally:
                with suppress(duckdb.TransactionException):
                    connection.execute(f"SET {_POLICY} = '{policy}'" if is_open else "ROLLBACK")
        except duckdb.TransactionException:
            raise TransactionAborted from None
        except duckdb.Error as error:
            raise QueryFailed(Refusal.CONNECTION, str(error)) from None

    @contextmanager
    def branch(self) -> Iterator[DatabaseUrl]:
        if names_data_files(self.url.file):
            advice = "Run without a branch, on a copy of the files."
            raise UsageError("Parquet and CSV files cannot be branched.", advice, code="cannot_branch")
        original = existing_file(self.url)
        with scratch_file(original) as copy:
            with _open(original, self.url.readable):
                _copy(original, copy)
            yield evolve(DatabaseUrl.of_file("duckdb", copy), readable=self.url.readable)

    @contextmanager
    def checkpoint(self) -> Iterator[Callable[[], bool]]:
        file = existing_file(self.url)

        def restore() -> bool:
            if _is_held(file, self.url.readable):
                return False
            _copy(saved, file)
            return True

        with scratch_file(file) as saved:
            _copy(file, saved)
            yield restore

    def detour(self, copy: DatabaseUrl) -> Detour:
        return FileDetour(self.url, copy, ("duckdb",))


def _copy(source: Path, target: Path) -> None:
    """The log goes first: closing any handle of the main file drops this process's lock on it."""
    try:
        Path(f"{target}.wal").unlink(missing_ok=True)
        if Path(f"{source}.wal").exists():
            shutil.copyfile(f"{source}.wal", f"{target}.wal")
        shutil.copyfile(source, target)
    except OSError as error:
        raise copy_failed(source, error) from None


def _is_held(file: Path, readable: Sequence[Path]) -> bool:
    """Whether another process has it open for writing."""
    try:
        _open(file, readable).close()
    except QueryFailed:
        return True
    return False


def _open(file: Path, readable: Sequence[Path]) -> duckdb.DuckDBPyConnection:
    try:
        if not readable:
            closed = {"enable_external_access": False, "lock_configuration": True}
            return duckdb.connect(file, read_only=True, config=_NO_EXTENSIONS | closed)
        folders, files = allowed(readable)
        with _SETTING_UP:
            # DuckDB takes the allowed paths only from SET. The prefix keeps it from reading another engine's file.
            connection = duckdb.connect(f"duckdb:{file}", read_only=True, config=_NO_EXTENSIONS)
            if connection.execute("SELECT current_setting('lock_configuration')").fetchall() == [(False,)]:
                _lock_down(connection, folders, files)
            return connection
    except duckdb.Error as error:
        # DuckDB would read another engine's file through an extension.
        is_foreign = isinstance(error, duckdb.PermissionException) and "extension" in str(error)
        message = f"{file} is not a DuckDB file; if it is SQLite's, use a sqlite:// URL" if is_foreign else str(error)
        raise QueryFailed(Refusal.CONNECTION, message) from None


def _lock_down(connection: duckdb.DuckDBPyConnection, folders: list[str], files: list[str]) -> None:
    """DuckDB would also write to these paths. No SELECT can: the lock refuses those that log or profile to a file."""
    connection.execute("SET allowed_directories = ?", [folders])
    connection.execute("SET allowed_paths = ?", [files])
    connection.execute("SET enable_external_access = false; SET lock_configuration = true")


@contextmanager
def _files_snapshot(url: DatabaseUrl) -> Iterator[Snapshot]:
    with ExitStack() as stack:
        try:
            tables = tables_in(url.file, url.readable)
            stamps = _stamps([file for files in tables.values() for file in files])
            versions = [(str(file), file_version(file)) for file in stamps]
            # DuckDB lets a statement read its temporary folder, which by default is one of the user's.
            scratch = stack.enter_context(TemporaryDirectory(prefix="invar_files_", ignore_cleanup_errors=True))
            connection = stack.enter_context(duckdb.connect(config=_NO_EXTENSIONS | {"temp_directory": scratch}))
            connection.execute("SET enable_progress_bar = false")
            doubts = create_tables(connection, tables, Path(scratch))
            folders, files = allowed(url.readable)
            parquet = [str(file) for file in stamps if is_parquet(file)]
            _lock_down(connection, folders, [*files, *parquet, *map(glob.escape, parquet)])
        except (duckdb.Error, OSError) as error:
            raise unreadable(f"{url.file} cannot be read: {str(error).splitlines()[0]}") from None
        _check_unchanged(stamps)
        version = repr(versions) if all(version for _, version in versions) and not url.readable else None
        in_place = {file: stamp for file, stamp in stamps.items() if is_parquet(file)}
        of_csv = {name for name, files in tables.items() if not is_parquet(files[0])}
        yield _FilesSnapshot(connection, version, in_place, doubts, of_csv)


def _stamps(files: Iterable[Path]) -> dict[Path, object]:
    stats = {file: file.stat() if file.exists() else None for file in files}
    return {file: stat and (stat.st_ino, stat.st_size, stat.st_mtime_ns) for file, stat in stats.items()}


def _check_unchanged(stamps: Mapping[Path, object]) -> None:
    if changed := [file for file, stamp in _stamps(stamps).items() if stamp != stamps[file]]:
        raise unreadable(f"{changed[0]} changed during the run; run it again")


class _DuckDBSnapshot(Snapshot):
    def __init__(self, connection: duckdb.DuckDBPyConnection, version: str | None = None) -> None:
        self._connection = connection
        self._version = version

    def query(self, sql: str, *, timeout: float, max_rows: int, parameters: Mapping[str, Any] | None = None) -> Rows:
        with alarm(timeout, self.cancel) as rang:
            try:
                return self._run(sql, parameters or {}, max_rows)
            except duckdb.Error as error:
                raise (timed_out(timeout) if rang.is_set() else _refusal(error)) from None
            except RuntimeError as error:
                # This is how the driver reports Ctrl-C.
                if str(error) == "Query interrupted":
                    self.cancel()
                    raise KeyboardInterrupt from None
                raise

    def _run(self, sql: str, parameters: Mapping[str, Any], max_rows: int) -> Rows:
        statement = self._one_select(sql)
        values = {name: value for name, value in parameters.items() if name in statement.named_parameters}
        body = without_semicolon(statement.query, "duckdb")

        def fetch(wrapped: str) -> list[tuple[Any, ...]]:
            return self._connection.execute(self._one_select(wrapped), values).fetchall()

        names, kinds = zip(*(column[:2] for column in fetch(f"DESCRIBE ({body})")), strict=True)
        loadable = ", ".join(
            f"#{place}" if kind.partition("(")[0] in _LOADED_BY_DRIVER and "[" not in kind else f"#{place}::VARCHAR"
            for place, kind in enumerate(kinds, start=1)
        )
        fetched = fetch(f"SELECT {loadable} FROM ({body}) LIMIT {max_rows + 1}")
        count = len(fetched)
        if count > max_rows:
            count = max(count, fetch(f"SELECT count(*) FROM ({body})")[0][0])
        return Rows(names, tuple(tuple(map(_value, kinds, row)) for row in fetched[:max_rows]), count)

    def _one_select(self, sql: str) -> duckdb.Statement:
        """By the engine's own parser. A read-only connection would still make temporary tables and run a script."""
        if "\0" in sql:
            raise QueryFailed(Refusal.SQL_ERROR, "the statement holds a NUL character")
        statements = self._connection.extract_statements(sql)
        if not statements:
            raise no_answer()
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            pivot = " (a PIVOT is one only if it lists its values with IN)" if "pivot" in sql.lower() else ""
            raise QueryFailed(Refusal.NOT_READ_ONLY, f"only a single SELECT may run{pivot}")
        return statements[0]

    def prepare(self, sql: str, *, timeout: float) -> None:
        with alarm(timeout, self.cancel) as rang:
            try:
                statement = self._one_select(sql)
                described = self._one_select(f"DESCRIBE ({without_semicolon(statement.query, 'duckdb')})")
                self._connection.execute(described, dict.fromkeys(statement.named_parameters))
            except _REJECTIONS as error:
                # A function of an extension that is not loaded here may well be there for the user.
                refusal = _refusal(error)
                raise (refusal if " extension" in str(refusal) else QueryRejected(str(refusal))) from None
            except duckdb.Error as error:
                raise (timed_out(timeout) if rang.is_set() else _refusal(error)) from None

    def function_names(self) -> tuple[str, ...]:
        listed = self._connection.execute("SELECT DISTINCT function_name FROM duckdb_functions()")
        return tuple(name for (name,) in listed.fetchall())

    def version(self) -> str | None:
        return self._version

    def tables(self) -> tuple[TableSchema, ...]:
        return read_tables(self._connection)

    def declarations(self) -> tuple[Declaration, ...]:
        return read_declarations(self._connection)

    def definitions(self) -> tuple[Definition, ...]:
        return read_definitions(self._connection)

    def cancel(self) -> None:
        with suppress(duckdb.ConnectionException):
            self._connection.interrupt()

    def always_returns_a_row(self, sql: str) -> bool:
        return is_bare_aggregate(sql, "duckdb", self._aggregates)

    @cached_property
    def _aggregates(self) -> set[str]:
        return read_aggregates(self._connection)


class _FilesSnapshot(_DuckDBSnapshot):
    """Nothing locks the files, so an answer counts only if they are as they were. Its views pass for tables."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        version: str | None,
        stamps: Mapping[Path, object],
        doubts: Doubts,
        of_csv: set[str],
    ) -> None:
        super().__init__(connection, version)
        self._stamps = stamps
        self._doubts = doubts
        self._of_csv = of_csv

    def query(self, sql: str, *, timeout: float, max_rows: int, parameters: Mapping[str, Any] | None = None) -> Rows:
        doubts = {
            column.casefold(): f"{table}.{column} was read as text, since {doubt}"
            for (table, column), doubt in self._doubts.items()
            if mentions(sql, table) and mentions(sql, column)
        }
        if doubts and (ordered := sorted(doubts.keys() & _ordered_columns(sql))):
            raise QueryFailed(Refusal.SQL_ERROR, f"{doubts[ordered[0]]}. Correct the file, or CAST the column")
        try:
            return super().query(sql, timeout=timeout, max_rows=max_rows, parameters=parameters)
        except QueryFailed as error:
            if doubts and error.refusal == Refusal.SQL_ERROR:
                raise QueryFailed(error.refusal, f"{'; '.join(doubts.values())}. {error}") from None
            raise
        finally:
            _check_unchanged(self._stamps)

    def tables(self) -> tuple[TableSchema, ...]:
        def explained(table: TableSchema, column: Column) -> Column:
            doubt = self._doubts.get((table.name, column.name))
            return evolve(column, note=doubt) if doubt else column

        return tuple(
            evolve(
                table,
                is_view=False,
                columns=tuple(explained(table, column) for column in table.columns),
                as_written=as_written(table.name) if table.name in self._of_csv else "",
            )
            for table in super().tables()
        )

    def declarations(self) -> tuple[Declaration, ...]:
        return ()

    def definitions(self) -> tuple[Definition, ...]:
        return ()


def _ordered_columns(sql: str) -> set[str]:
    """Those that the statement compares by size. As text, 9 would come after 10, and no error would show it."""
    from sqlglot import exp, parse_one

    try:
        columns = list(parse_one(sql, "duckdb").find_all(exp.Column))
    except Exception:  # on odd input sqlglot raises more than its own errors
        return set()
    ordering = exp.LT | exp.LTE | exp.GT | exp.GTE | exp.Between | exp.Min | exp.Max | exp.Greatest | exp.Least
    return {column.name.casefold() for column in columns if isinstance(column.parent, ordering)}


class _BorrowedSnapshot(_DuckDBSnapshot):
    def __init__(self, connection: duckdb.DuckDBPyConnection, *, is_owners: bool) -> None:
        super().__init__(connection)
        self._is_owners = is_owners

    def _run(self, sql: str, parameters: Mapping[str, Any], max_rows: int) -> Rows:
        # The owner's transaction cannot be made read-only. The engine's plan shows what views and macros call, too.
        [(_, plan)] = self._connection.execute(f"EXPLAIN (FORMAT JSON) {self._one_select(sql).query}").fetchall()
        if call := _CHANGING_CALL.search(plan):
            raise QueryFailed(Refusal.NOT_READ_ONLY, f"{call[0].lower()}() changes the database, so it was not run")
        return super()._run(sql, parameters, max_rows)

    def query(self, sql: str, *, timeout: float, max_rows: int, parameters: Mapping[str, Any] | None = None) -> Rows:
        try:
            return super().query(sql, timeout=timeout, max_rows=max_rows, parameters=parameters)
        except QueryFailed:
            if not self._is_owners:
                self._connection.execute("ROLLBACK; BEGIN TRANSACTION READ ONLY")
            raise

    def schema_mark(self) -> Hashable:
        return tuple(self._connection.execute(_SCHEMA_MARK).fetchall())


def _refusal(error: duckdb.Error) -> QueryFailed:
    # What follows quotes the wrapped statement, which the user did not write.
    message = str(error).partition("\n\nLINE ")[0]
    if isinstance(error, duckdb.FatalException | duckdb.ConnectionException):
        return QueryFailed(Refusal.CONNECTION, message)
    if denied := _DENIED_FILE.match(message):
        advice = f"Add it, or its folder, to {SETTING}. A relative path in SQL starts at the current folder"
        return QueryFailed(Refusal.SQL_ERROR, f"{denied[1]} is not among the files that may be read. {advice}")
    is_write = "read-only" in message or "data-modifying" in message
    return QueryFailed(Refusal.NOT_READ_ONLY if is_write else Refusal.SQL_ERROR, message)


def _value(kind: str, loaded: Any) -> Any:
    if loaded is not None and kind in _PARSERS:
        with suppress(ValueError):
            return _PARSERS[kind](loaded)
    return loaded
