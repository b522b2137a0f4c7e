"""The MySQL and MariaDB backend: a read-only session, in which only what the server prepares as a query may run."""

import math
import re
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from typing import Any, TypeVar

import pymysql
from pymysql.constants import ER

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
    alarm,
    is_bare_aggregate,
    no_answer,
    positional,
    refuse_outside_effect,
    timed_out,
    without_semicolon,
)
from invar_sql_mysql.catalog import read_aggregates, read_declarations, read_routines, read_tables, read_views
from invar_sql_mysql.connection import CONNECT_SECONDS, Connection, describe
from invar_sql_mysql.server_warnings import with_warnings

_T = TypeVar("_T")
_READ_ONLY_TRANSACTION, _CONNECTION_KILLED = 1792, 1927
# The server takes these only in the outermost SELECT. None changes the rows.
_MODIFIERS = re.compile(r"(?i)(?<=\s)(SQL_(NO_CACHE|CACHE|CALC_FOUND_ROWS|BUFFER_RESULT)|HIGH_PRIORITY)(?=\s)")
_WRITES_A_FILE = re.compile(r"(?i)\bINTO\s+(OUTFILE|DUMPFILE)\b")
_CHANGES_SESSION = re.compile(r"(?i)\b(nextval|setval|get_lock|release_(all_)?locks?)`?\s*\(|\bNEXT\s+VALUE\s+FOR\b")
_CHANGES_ANYTHING = re.compile(
    rf"{_CHANGES_SESSION.pattern}|\b(INSERT|REPLACE|DELETE|(?<!FOR )UPDATE)\b(?!\s*\()|\bCALL\b|\b(OUT|DUMP)FILE\b"
)
# For MariaDB and for MySQL: the limits on a statement's time, and on its recursion.
_VARIABLES = {
    True: ("max_statement_time", "max_recursive_iterations"),
    False: ("max_execution_time", "cte_max_recursion_depth"),
}
_OTHER_VARIABLES = ("sql_select_limit", "group_concat_max_len", "sql_mode", "character_set_results")
_SCHEMA_MARK = """
SELECT sum(crc32(concat_ws(' ', table_name, column_name, column_type, column_key)))
FROM information_schema.columns WHERE table_schema = database()
"""
_EVERY_ROW = 2**64 - 1
_LONGEST_TIMEOUT = 4_000_000
_CATALOG_SECONDS = 60.0
# Dividing by zero gives NULL either way. Its warnings would crowd out those that matter.
_SETTINGS = f"group_concat_max_len = {2**30}, sql_mode = replace(@@sql_mode, 'ERROR_FOR_DIVISION_BY_ZERO', '')"
# Without the SESSION setting, DROP and TRUNCATE would commit the transaction and then succeed.
_BEGIN = (
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    "START TRANSACTION READ ONLY, WITH CONSISTENT SNAPSHOT",
    "SAVEPOINT clean",
)
_NOT_ITS_FAULT = {
    *(1044, 1045, 1142, 1143, 1226, 1227, 1345, 1356, 1370, 1449, 1820),  # privileges, also those of a view's owner
    *(1205, 1213, 1317, 1412, 1615, 1969, 3024),  # locks, time limits, and a table that has just changed
    *(1016, 1021, 1030, 1033, 1037, 1041, 1046, 1053, 1105, 1135, 1194, 1461, 1932),  # the server's own state
}
# Its start tells this server from another that is set up in its place, and has made as many writes.
_VERSION = """
SELECT (SELECT count(*) FROM information_schema.tables WHERE engine <> 'InnoDB'
    AND table_schema NOT IN ('information_schema', 'performance_schema', 'mysql', 'sys')),
  (SELECT unix_timestamp() - variable_value FROM information_schema.global_status WHERE variable_name = 'UPTIME'),
  current_user(), current_role(), @@time_zone, @@sql_mode
"""


class MySQLBackend(Backend):
    dialect = "mysql"

    @contextmanager
    def snapshot(self, workers: int = 1) -> Iterator[Snapshot]:
        with closing(_MySQLSnapshot(self.url)) as snapshot:
            yield snapshot

    @contextmanager
    def borrow(self, connection: Any, wait: object = None) -> Iterator[Snapshot]:
        try:
            with Connection.around(connection) as own, ExitStack() as restore:
                limit, recursion = _VARIABLES[own.is_mariadb]
                names = [limit, recursion, *_OTHER_VARIABLES]
                is_open = own.is_in_transaction()
                [values] = own.run(f"SELECT {', '.join(f'@@{name}' for name in names)} LIMIT 1")
                restore.callback(own.run, "SET " + ", ".join(f"{name} = %s" for name in names), values)
                own.run(f"SET {recursion} = {2**32 - 1}, character_set_results = utf8mb4, {_SETTINGS}")
                own.run("SAVEPOINT invar_check" if is_open else "START TRANSACTION READ ONLY")
                restore.callback(own.run, "RELEASE SAVEPOINT invar_check" if is_open else "ROLLBACK")
                if is_open:
                    restore.callback(own.run, "ROLLBACK TO invar_check")
                restore.callback(_limit, own, math.inf, _EVERY_ROW)
                yield _BorrowedSnapshot(self.url, own)
        except pymysql.Error as error:
            raise QueryFailed(Refusal.CONNECTION, describe(error)) from None


class _MySQLSnapshot(Snapshot):
    def __init__(self, url: DatabaseUrl) -> None:
        self._url = url
        self._is_cancelled = False
        self._connection, self._version, after = _begin(url, CONNECT_SECONDS)
        self._began_quietly = self._version == after

    def query(self, sql: str, *, timeout: float, max_rows: int, parameters: Mapping[str, Any] | None = None) -> Rows:
        text, values = positional(sql, "mysql", parameters, lambda _: "?") if parameters else (sql, [])
        if any(_WRITES_A_FILE.search(routine.sql) for routine in self._routines):
            refuse_outside_effect(sql, _WRITES_A_FILE, self.definitions())
        return self._run(timeout, lambda connection, deadline: _query(connection, deadline, text, values, max_rows))

    def prepare(self, sql: str, *, timeout: float) -> None:
        # The server may call a stored function while it prepares, as for the size of a result.
        if any(_WRITES_A_FILE.search(routine.sql) for routine in self._routines):
            refuse_outside_effect(sql, _WRITES_A_FILE, self.definitions())

        def work(connection: Connection, deadline: float) -> None:
            try:
                connection.result_width(sql)
            except pymysql.Error as error:
                refusal = self._refusal(error)
                is_wrong = refusal.refusal == Refusal.SQL_ERROR and error.args[0] not in _NOT_ITS_FAULT
                if is_wrong and time.monotonic() < deadline:
                    raise QueryRejected(str(refusal)) from None
                raise

        self._run(timeout, work)

    def function_names(self) -> tuple[str, ...]:
        return tuple(routine.name for routine in self._routines)

    def version(self) -> str | None:
        """MySQL has no count of all writes, and MariaDB has one only for InnoDB."""
        if self._version is None or not self._began_quietly:
            return None
        [(others, *server)] = self._run(_CATALOG_SECONDS, lambda connection, _: connection.run(_VERSION))
        return None if others else repr((self._version, server))

    def tables(self) -> tuple[TableSchema, ...]:
        return self._run(_CATALOG_SECONDS, lambda connection, _: read_tables(connection))

    def declarations(self) -> tuple[Declaration, ...]:
        return self._run(_CATALOG_SECONDS, lambda connection, _: read_declarations(connection))

    def definitions(self) -> tuple[Definition, ...]:
        return (*self._run(_CATALOG_SECONDS, lambda connection, _: read_views(connection)), *self._routines)

    def cancel(self) -> None:
        self._is_cancelled = True
        try:
            with closing(Connection(self._url, GRACE)) as other, alarm(GRACE, other.hang_up):
                other.run(f"KILL QUERY {self._connection.id:d}")
        except (QueryFailed, pymysql.Error):
            self._connection.hang_up()

    def always_returns_a_row(self, sql: str) -> bool:
        return is_bare_aggregate(sql, "mysql", self._aggregates)

    def close(self) -> None:
        self._connection.close()

    @cached_property
    def _routines(self) -> tuple[Definition, ...]:
        return self._run(_CATALOG_SECONDS, lambda connection, _: read_routines(connection))

    @cached_property
    def _aggregates(self) -> set[str]:
        with suppress(QueryFailed):
            return self._run(GRACE, lambda connection, _: read_aggregates(connection))
        return set()

    def _run(self, timeout: float, work: Callable[[Connection, float], _T]) -> _T:
        deadline, self._is_cancelled = time.monotonic() + timeout, False
        connection = self._resume(min(max(timeout, 1), CONNECT_SECONDS))
        with alarm(deadline + GRACE - time.monotonic(), connection.hang_up):
            try:
                _limit(connection, deadline, _EVERY_ROW)
                result = work(connection, deadline)
                # An interrupted SLEEP or BENCHMARK gives a value, not an error.
                if time.monotonic() >= deadline:
                    raise timed_out(timeout)
                if self._is_cancelled:
                    raise QueryFailed(Refusal.SQL_ERROR, "the statement was cancelled")
                return result
            except (pymysql.Error, UnicodeError) as error:
                raise (timed_out(timeout) if time.monotonic() >= deadline else self._refusal(error)) from None
            except KeyboardInterrupt:
                self.cancel()
                connection.close()
                raise
            finally:
                with suppress(pymysql.Error):
                    self._clean_up(connection)

    def _clean_up(self, connection: Connection) -> None:
        _limit(connection, math.inf, _EVERY_ROW)
        connection.run("DO RELEASE_ALL_LOCKS()")

    def _resume(self, seconds: float) -> Connection:
        """The connection that holds the snapshot, or a new one if it is sure to see the same data."""
        with suppress(pymysql.Error), alarm(seconds, self._connection.hang_up):
            self._connection.run("ROLLBACK TO clean")
            return self._connection
        self._connection.close()
        if self._version is not None:
            connection, _, version = _begin(self._url, seconds)
            if version == self._version:
                self._connection = connection
                return connection
            connection.close()
            self._version = None
        message = "the run's snapshot was lost with its connection, and the data may have changed since; run again"
        raise QueryFailed(Refusal.CONNECTION, message)

    def _refusal(self, error: Exception) -> QueryFailed:
        code, refusal = next(iter(error.args), None), Refusal.SQL_ERROR
        if not self._connection.is_open or code == _CONNECTION_KILLED:
            refusal = Refusal.CONNECTION
        elif code in (_READ_ONLY_TRANSACTION, ER.UNSUPPORTED_PS):
            refusal = Refusal.NOT_READ_ONLY
        return QueryFailed(refusal, self._url.redact(describe(error)))


class _BorrowedSnapshot(_MySQLSnapshot):
    """The server cannot make an open transaction read-only. It still runs nothing but queries, and a query can write
    only through a stored function or a sequence. So those that would are refused, and a savepoint is the last resort.
    """

    def __init__(self, url: DatabaseUrl, connection: Connection) -> None:
        self._url, self._connection, self._version, self._is_cancelled = url, connection, None, False

    def query(self, sql: str, *, timeout: float, max_rows: int, parameters: Mapping[str, Any] | None = None) -> Rows:
        if found := _CHANGES_SESSION.search(sql):
            raise QueryFailed(Refusal.NOT_READ_ONLY, f"no rollback undoes {found[0].rstrip('( ')}, so it was not run")
        refuse_outside_effect(sql, _CHANGES_ANYTHING, self._definitions)
        return super().query(sql, timeout=timeout, max_rows=max_rows, parameters=parameters)

    def schema_mark(self) -> Hashable:
        return self._run(_CATALOG_SECONDS, lambda connection, _: connection.run(_SCHEMA_MARK)), self._definitions

    def cancel(self) -> None:
        self._connection.hang_up()

    @cached_property
    def _definitions(self) -> tuple[Definition, ...]:
        return self.definitions()

    def _resume(self, seconds: float) -> Connection:
        return self._connection

    def _clean_up(self, connection: Connection) -> None:
        """Named locks are the owner's."""


def _begin(url: DatabaseUrl, seconds: float) -> tuple[Connection, Any, Any]:
    """A connection in a new snapshot, with InnoDB's count of writes before and after it. Only MariaDB tells these."""
    connection = Connection(url, seconds)

    def version() -> Any:
        return connection.run("SHOW GLOBAL STATUS LIKE 'Innodb_max_trx_id'") or None

    try:
        with alarm(seconds, connection.hang_up):
            _, recursion = _VARIABLES[connection.is_mariadb]
            connection.run(f"SET sql_select_limit = {_EVERY_ROW}, {recursion} = {2**32 - 1}, {_SETTINGS}")
            before = version()
            for statement in _BEGIN:
                connection.run(statement)
            return connection, before, version()
    except pymysql.Error as error:
        connection.close()
        raise QueryFailed(Refusal.CONNECTION, url.redact(describe(error))) from None


def _limit(connection: Connection, deadline: float, rows: int) -> None:
    """The server times each step on its own, so each gets what is left."""
    left = math.ceil(min(max(deadline - time.monotonic(), 0.001), _LONGEST_TIMEOUT) * 1000)
    limit = f"max_statement_time = {left / 1000}" if connection.is_mariadb else f"max_execution_time = {left}"
    connection.run(f"SET {limit}, sql_select_limit = {rows}")


def _query(connection: Connection, deadline: float, sql: str, values: list[Any], max_rows: int) -> Rows:
    counting = _counting_statement(connection, sql)
    _limit(connection, deadline, max_rows + 1)
    first = _read(connection, sql, values, max_rows)
    # Any other number is the whole result: the statement's own LIMIT overrides the session's.
    if first.count != max_rows + 1:
        return first
    _limit(connection, deadline, 1)
    counted = _read(connection, counting, values, 1)
    [(count,)] = counted.rows
    return Rows(first.columns, first.rows, max(count, first.count), first.doubt or counted.doubt)


def _counting_statement(connection: Connection, sql: str) -> str:
    """Also the gate: a query has columns, unlike INTO OUTFILE, and fits in a WITH, unlike OPTIMIZE TABLE."""
    if not (body := without_semicolon(sql, "mysql")):
        raise no_answer()
    refused = QueryFailed(Refusal.NOT_READ_ONLY, "only a query that sends its rows to the client may run")
    if not (width := connection.result_width(sql)):
        raise refused
    # New names, since a subquery may not have two columns of one name.
    names = ", ".join(f"c{place}" for place in range(width))
    counting = f"WITH invar_rows ({names}) AS ({_MODIFIERS.sub('', body)}) SELECT count(*) FROM invar_rows"
    try:
        connection.result_width(counting)
    except pymysql.Error as error:
        if error.args[0] == ER.PARSE_ERROR:
            raise refused from None
        raise
    return counting


def _read(connection: Connection, sql: str, values: list[Any], max_rows: int) -> Rows:
    if values:
        # The driver has no binary protocol. Values travel in variables, and the server binds those.
        variables = [f"@invar_{place}" for place in range(len(values))]
        connection.run("SET " + ", ".join(f"{variable} = %s" for variable in variables), values)
        connection.run("PREPARE invariant FROM %s", [sql])
        sql = f"EXECUTE invariant USING {', '.join(variables)}"
    return with_warnings(connection.read(sql, None, max_rows), connection)
