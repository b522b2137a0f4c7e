"""Connections that share one exported snapshot."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any, TypeAlias

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.sql import SQL

from invar_sql import DatabaseUrl, QueryFailed, Refusal
from invar_sql.backend_kit import alarm, sever

Connection: TypeAlias = psycopg.Connection[tuple[Any, ...]]

CONNECT_SECONDS = 10.0
_BEGIN = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# With row security off, a query that a policy would filter is an error. Every row is read, so plans should expect it.
SETTINGS = """
SET LOCAL row_security = off; SET LOCAL cursor_tuple_fraction = 1; SET LOCAL idle_in_transaction_session_timeout = 0;
SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres
"""


def connect(url: DatabaseUrl, seconds: float = CONNECT_SECONDS) -> Connection:
    try:
        options: dict[str, Any] = {"connect_timeout": math.ceil(seconds), "fallback_application_name": "invar"}
        options |= conninfo_to_dict(url.escaped) | {"client_encoding": "utf8"}
        return psycopg.connect(autocommit=True, prepare_threshold=None, **options)
    except (psycopg.Error, UnicodeError) as error:
        raise unreachable(url, error) from None


def unreachable(url: DatabaseUrl, error: Exception) -> QueryFailed:
    return QueryFailed(Refusal.CONNECTION, url.redact(" ".join(str(error).split())))


def hang_up(connection: Connection) -> None:
    with suppress(psycopg.Error):
        sever(connection.fileno())


class SharedSnapshot:
    """Every connection exports the snapshot again, so it lasts while any one of them does.

    The first runs no statement, and so outlives whatever a statement does to its own connection.
    """

    def __init__(self, url: DatabaseUrl) -> None:
        self._url = url
        self._exports: dict[Connection, str] = {}
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        self._busy: set[Connection] = set()

    def open(self, workers: int) -> int:
        """Gives the number of workers, which is lower than asked for if the server has no more room."""
        self._join(CONNECT_SECONDS)
        self._idle.put(self._join(CONNECT_SECONDS))
        with suppress(QueryFailed):
            for _ in range(workers - 1):
                self._idle.put(self._join(CONNECT_SECONDS))
        return self._idle.qsize()

    @contextmanager
    def borrow(self, seconds: float) -> Iterator[Connection]:
        connection = self._idle.get()
        try:
            if not _is_alive(connection, min(seconds, CONNECT_SECONDS)):
                connection.close()
                connection = self._join(min(seconds, CONNECT_SECONDS))
            self._busy.add(connection)
            yield connection
        finally:
            self._busy.discard(connection)
            self._idle.put(connection)

    def cancel(self) -> None:
        for connection in list(self._busy):
            try:
                connection.cancel_safe(timeout=1)
            except psycopg.Error:
                hang_up(connection)

    def close(self) -> None:
        for connection in list(self._exports):
            connection.close()

    def _join(self, seconds: float) -> Connection:
        connection = connect(self._url, seconds)
        try:
            with alarm(seconds, lambda: hang_up(connection)):
                self._begin(connection)
                connection.execute(SETTINGS)
                [(exported,)] = connection.execute("SELECT pg_catalog.pg_export_snapshot()")
                connection.execute("SAVEPOINT clean")
        except BaseException as error:
            connection.close()
            if isinstance(error, psycopg.Error):
                raise unreachable(self._url, error) from None
            raise
        self._exports[connection] = exported
        return connection

    def _begin(self, connection: Connection) -> None:
        if not self._exports:
            connection.execute(_BEGIN)
            return
        for exported in list(self._exports.values()):
            try:
                connection.execute(SQL(_BEGIN + "; SET TRANSACTION SNAPSHOT {}").format(exported))
            except psycopg.DatabaseError:
                connection.execute("ROLLBACK")
            else:
                return
        raise QueryFailed(Refusal.CONNECTION, "the run's snapshot was lost with its connections; run again")


def _is_alive(connection: Connection, seconds: float) -> bool:
    try:
        with alarm(max(seconds, 1), lambda: hang_up(connection)):
            connection.execute("ROLLBACK TO clean")
    except psycopg.Error:
        return False
    return True
