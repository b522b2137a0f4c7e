"""The PostgreSQL backend. A statement runs only as a cursor's query, which the server checks, and is rolled back."""

import math
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from psycopg.adapt import Transformer
from psycopg.pq import DiagnosticField, ExecStatus, Format

from invar_sql import (
    Backend,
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
    GRACE,
    Detour,
    alarm,
    no_answer,
    positional,
    refuse_outside_effect,
    timed_out,
    without_semicolon,
)
from invar_sql_postgres.borrowing import borrowed
from invar_sql_postgres.branching import checkpoint, detour_to, template_copy
from invar_sql_postgres.catalog import (
    always_yields,
    list_live_views,
    read_declarations,
    read_functions,
    read_tables,
    read_views,
    read_views_behind,
    replaced_tables,
)
from invar_sql_postgres.connections import Connection, SharedSnapshot, hang_up, unreachable
from invar_sql_postgres.marks import write_mark
from invar_sql_postgres.statements import OUTSIDE_EFFECT, loaded, refuse_outside_call

_T = TypeVar("_T")
_PLANNING_SECONDS, _CATALOG_SECONDS = 2.0, 60.0
_LONGEST_TIMEOUT_MS = 2**31 - 1
# Advisory locks outlast a rollback.
_CLEAN_UP = "ROLLBACK TO clean; SELECT pg_catalog.pg_advisory_unlock_all()"

# Classes of SQLSTATE: syntax and names, a bad literal, a missing feature, a missing schema, too complex.
_WRONG_STATEMENT = ("42", "22", "0A", "3F", "54")
# A missing privilege, and a parameter whose type only the caller knows.
_NOT_ITS_FAULT = ("42501", "42P18")
_FUNCTION_NAMES = "SELECT DISTINCT proname FROM pg_catalog.pg_proc WHERE pg_catalog.pg_function_is_visible(oid)"
# Snapshots of one server that list the same transactions see the same rows, but for those of a foreign table.
_VERSION = """
SELECT txid_current_snapshot()::text, pg_postmaster_start_time()::text, current_database(), current_user,
  current_setting('search_path'), current_setting('TimeZone')
WHERE NOT EXISTS (SELECT FROM pg_catalog.pg_foreign_table)
"""


class PostgresBackend(Backend):
    dialect = "postgres"

    @contextmanager
    def snapshot(self, workers: int = 1) -> Iterator[Snapshot]:
        with closing(SharedSnapshot(self.url)) as shared:
            yield _PostgresSnapshot(self.url, shared, shared.open(workers))

    def borrow(
        self, connection: Any, wait: Callable[[Awaitable[Any]], Any] | None = None
    ) -> AbstractContextManager[Snapshot]:
        return borrowed(connection, wait)

    def branch(self) -> AbstractContextManager[DatabaseUrl]:
        return template_copy(self.url)

    def checkpoint(self) -> AbstractContextManager[Callable[[], bool]]:
        return checkpoint(self.url)

    def detour(self, copy: DatabaseUrl) -> Detour:
        return detour_to(self.url, copy)

    @property
    def is_file(self) -> bool:
        return False

    def write_mark(self) -> object:
        return write_mark(self.url)


class _PostgresSnapshot(Snapshot):
    def __init__(self, url: DatabaseUrl, shared: SharedSnapshot, parallelism: int) -> None:
        self._url = url
        self._shared = shared
        self._functions: tuple[Definition, ...] | None = None
        self._views: list[tuple[str, int]] = []
        self.parallelism = parallelism

    def query(self, sql: str, *, timeout: float, max_rows: int, parameters: Mapping[str, Any] | None = None) -> Rows:
        text, values = positional(sql, "postgres", parameters, "${}".format) if parameters else (sql, [])
        refuse_outside_call(sql)

        def work(connection: Connection, deadline: float) -> Rows:
            if self._functions is None:
                self._views = list_live_views(connection)
                self._functions = read_functions(connection)
            views = read_views_behind(connection, sql, self._views, self._functions)
            refuse_outside_effect(sql, OUTSIDE_EFFECT, [*self._functions, *views])
            return _query(connection, deadline, text, values, max_rows)

        return self._run(timeout, work)

    def prepare(self, sql: str, *, timeout: float) -> None:
        """The server only parses and analyses it. To plan it, as EXPLAIN does, would call its immutable functions."""
        if "\0" in sql:
            raise QueryFailed(Refusal.SQL_ERROR, "the statement holds a NUL character")

        def work(connection: Connection, _: float) -> None:
            parsed = connection.pgconn.prepare(b"", sql.encode())
            if parsed.status == ExecStatus.COMMAND_OK:
                return
            error = psycopg.errors.error_from_result(parsed)
            state, refusal = error.sqlstate or "", self._refusal(error)
            is_wrong = state.startswith(_WRONG_STATEMENT) and state not in _NOT_ITS_FAULT
            raise QueryRejected(str(refusal)) if is_wrong and refusal.refusal == Refusal.SQL_ERROR else error

        self._run(timeout, work)

    def function_names(self) -> tuple[str, ...]:
        rows = self._run(_CATALOG_SECONDS, lambda connection, _: connection.execute(_FUNCTION_NAMES).fetchall())
        return tuple(name for (name,) in rows)

    def version(self) -> str | None:
        row = self._run(_CATALOG_SECONDS, lambda connection, _: connection.execute(_VERSION).fetchone())
        return repr(row) if row else None

    def tables(self) -> tuple[TableSchema, ...]:
        return self._run(_CATALOG_SECONDS, lambda connection, _: read_tables(connection))

    def declarations(self) -> tuple[Declaration, ...]:
        return self._run(_CATALOG_SECONDS, lambda connection, _: read_declarations(connection))

    def definitions(self) -> tuple[Definition, ...]:
        return self._run(_CATALOG_SECONDS, lambda connection, _: (*read_views(connection), *read_functions(connection)))

    def cancel(self) -> None:
        self._shared.cancel()

    def always_returns_a_row(self, sql: str) -> bool:
        # Binary results need the extended protocol, in which the server refuses a second statement.
        explain = f"EXPLAIN (FORMAT JSON) DECLARE planned CURSOR FOR {sql}"
        try:
            [(plans,)] = self._run(_PLANNING_SECONDS, lambda cursor, _: cursor.execute(explain, binary=True).fetchall())
        except QueryFailed:
            return False
        return always_yields(plans[0]["Plan"])

    def _run(self, timeout: float, work: Callable[[Connection, float], _T]) -> _T:
        deadline = time.monotonic() + timeout
        with (
            self._shared.borrow(timeout) as connection,
            alarm(deadline + GRACE - time.monotonic(), lambda: hang_up(connection)),
        ):
            try:
                _limit(connection, deadline)
                return work(connection, deadline)
            except psycopg.Error as error:
                if time.monotonic() >= deadline:
                    raise timed_out(timeout) from None
                raise (unreachable(self._url, error) if connection.closed else self._refusal(error)) from None
            except UnicodeError as error:
                raise QueryFailed(Refusal.SQL_ERROR, str(error)) from None
            finally:
                with suppress(psycopg.Error):
                    connection.execute(_CLEAN_UP)

    def _refusal(self, error: psycopg.Error) -> QueryFailed:
        state, source = error.sqlstate, error.diag.source_function
        message = ". ".join(filter(None, [error.diag.message_primary or str(error), error.diag.message_hint]))
        if source == "check_enable_rls":
            message += ". Hidden rows could break the invariant: connect as a role with BYPASSRLS."
        # The server's function tells these apart in any language: a writing WITH, and a second statement.
        is_write = state in ("25006", "25001") or (state, source) in (
            ("0A000", "transformDeclareCursorStmt"),
            ("42601", "exec_parse_message"),
        )
        return QueryFailed(Refusal.NOT_READ_ONLY if is_write else Refusal.SQL_ERROR, self._url.redact(message))


def _limit(connection: Connection, deadline: float) -> None:
    """The server times each step on its own, so each gets what is left."""
    left = min(max(1, (deadline - time.monotonic()) * 1000), _LONGEST_TIMEOUT_MS)
    connection.execute(f"SET LOCAL statement_timeout = {math.ceil(left)}")


def _query(connection: Connection, deadline: float, sql: str, values: list[Any], max_rows: int) -> Rows:
    if "\0" in sql:
        raise QueryFailed(Refusal.SQL_ERROR, "the statement holds a NUL character, where the driver would cut it short")
    with psycopg.RawServerCursor(connection, "invariant", scrollable=False) as cursor:
        try:
            cursor.execute(sql, values or None)
        except psycopg.errors.SyntaxError:
            _refuse_other_command(connection, sql)
            raise
        columns = cursor.description or []
        loaders = [Transformer(connection).get_loader(column.type_code, Format.TEXT) for column in columns]
        # Such a database may hold any bytes, and the server refuses to send invalid ones as UTF-8.
        if connection.info.parameter_status("server_encoding") == "SQL_ASCII":
            connection.execute("SET LOCAL client_encoding = SQL_ASCII")
        _limit(connection, deadline)
        fetched = connection.execute(f"FETCH FORWARD {max_rows + 1} FROM invariant").pgresult
        assert fetched is not None
        count = fetched.ntuples
        if count > max_rows:
            _limit(connection, deadline)
            count += connection.execute("MOVE FORWARD ALL FROM invariant").rowcount
        if replaced := replaced_tables(connection):
            message = (
                f"{replaced} was truncated or replaced during the run, so the snapshot does not hold it; run again"
            )
            raise QueryFailed(Refusal.SQL_ERROR, message)
    rows = tuple(
        tuple(loaded(loader.load, fetched.get_value(row, position)) for position, loader in enumerate(loaders))
        for row in range(min(fetched.ntuples, max_rows))
    )
    return Rows(tuple(column.name for column in columns), rows, count)


def _refuse_other_command(connection: Connection, sql: str) -> None:
    """What the server can parse alone, but not as a cursor's query, is some other command. It is never run."""
    if not without_semicolon(sql, "postgres"):
        raise no_answer()
    connection.execute("ROLLBACK TO clean; SET LOCAL lock_timeout = 500")
    parsed = connection.pgconn.prepare(b"", sql.encode())
    is_script = parsed.error_field(DiagnosticField.SOURCE_FUNCTION) == b"exec_parse_message"
    if is_script or parsed.status == ExecStatus.COMMAND_OK:
        raise QueryFailed(Refusal.NOT_READ_ONLY, "only a single query may run")
