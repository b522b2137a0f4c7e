"""Checking on a user's connection, in a read-only savepoint whose rollback undoes its settings and locks too."""

import math
import re
import time
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, cast

from psycopg.pq import TransactionStatus

from invar_core import digest
from invar_sql import Definition, QueryFailed, Refusal, Rows, Snapshot, TableSchema
from invar_sql.backend_kit import GRACE, TransactionAborted, alarm, refuse_outside_effect, timed_out
from invar_sql_postgres.catalog import list_live_views, read_functions, read_tables, read_views, read_views_behind
from invar_sql_postgres.connections import SETTINGS, Connection
from invar_sql_postgres.drivers import Driver, ServerError, Wait, driver_of
from invar_sql_postgres.statements import OUTSIDE_EFFECT, refuse_outside_call

_CATALOG_SECONDS = 60.0
_ABORTED, _CANCELLED = "25P02", "57014"
# A write in a read-only transaction, a change of its mode, and what cannot be a cursor's query.
_WRITES = ("25006", "25001", "42P11")
_ENTER = f"SAVEPOINT invar_check; SET LOCAL transaction_read_only = on; {SETTINGS}; SAVEPOINT invar_statement"
# The owner's session keeps such locks, so they cannot all be released afterwards.
_SESSION_LOCK = re.compile(r"(?i)\bpg_(try_)?advisory_(un)?lock\w*")
_LASTING_EFFECT = re.compile(rf"{OUTSIDE_EFFECT.pattern} | {_SESSION_LOCK.pattern.removeprefix('(?i)')}")
# By content where it can be, so that tables which are made anew for each test count as the same.
_SCHEMA_MARK = """
SELECT current_setting('search_path'),
  (SELECT sum(hashtext(concat_ws(' ', relnamespace, relname, attname, atttypid, atttypmod)))
   FROM pg_catalog.pg_class c JOIN pg_catalog.pg_attribute ON attrelid = c.oid
   WHERE c.oid >= 16384 AND attrelid >= 16384 AND relkind IN ('r', 'p', 'v', 'm', 'f') AND attnum > 0),
  (SELECT sum(hashtext(xmin::text)) FROM pg_catalog.pg_rewrite WHERE oid >= 16384),
  (SELECT sum(hashtext(xmin::text)) FROM pg_catalog.pg_proc WHERE oid >= 16384)
"""


@contextmanager
def borrowed(connection: Any, wait: Wait | None) -> Iterator[Snapshot]:
    driver = driver_of(connection, wait)
    status = driver.status()
    if status in (TransactionStatus.ACTIVE, TransactionStatus.UNKNOWN):
        state = "in the middle of a statement" if status == TransactionStatus.ACTIVE else "closed"
        raise QueryFailed(Refusal.CONNECTION, f"the connection is {state}")
    try:
        with alarm(_CATALOG_SECONDS, driver.hang_up):
            if status == TransactionStatus.IDLE:
                driver.begin()
            driver.run(*_ENTER.split(";"))
        try:
            yield _BorrowedSnapshot(driver)
        finally:
            if driver.status() != TransactionStatus.UNKNOWN:
                with alarm(_CATALOG_SECONDS, driver.hang_up):
                    if status == TransactionStatus.IDLE:
                        driver.roll_back()
                    else:
                        driver.run("ROLLBACK TO invar_check", "RELEASE invar_check")
    except ServerError as error:
        if error.state == _ABORTED:
            raise TransactionAborted from None
        raise QueryFailed(Refusal.CONNECTION, str(error)) from None


class _Fetched(list[tuple[Any, ...]]):
    def fetchall(self) -> list[tuple[Any, ...]]:
        return self


class _BorrowedSnapshot(Snapshot):
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._catalog = cast(Connection, self)  # its readers only call `execute`

    def query(self, sql: str, *, timeout: float, max_rows: int, parameters: Mapping[str, Any] | None = None) -> Rows:
        if parameters or "\0" in sql:
            raise QueryFailed(Refusal.SQL_ERROR, "the statement can have neither parameters nor a NUL character")
        refuse_outside_call(sql)
        if call := _SESSION_LOCK.search(sql):
            raise QueryFailed(Refusal.NOT_READ_ONLY, f"no rollback undoes {call[0]}(), so it was not run")
        deadline = time.monotonic() + timeout
        functions, views = self._stored
        behind = read_views_behind(self._catalog, sql, views, functions)
        refuse_outside_effect(sql, _LASTING_EFFECT, [*functions, *behind])
        # The text travels as a string, from which the server opens a cursor only if it is one query.
        tag = f"invar_{digest(sql)[:16]}"
        opening = f"DECLARE c refcursor := 'invar_rows'; BEGIN OPEN c NO SCROLL FOR EXECUTE ${tag}${sql}${tag}$; END"
        fetch = f"FETCH FORWARD {max_rows + 1} FROM invar_rows"
        first = self._run(deadline - time.monotonic(), f"DO ${tag}_${opening}${tag}_$", fetch)
        count = len(first.rows)
        if count > max_rows:
            count += self._run(deadline - time.monotonic(), "MOVE FORWARD ALL FROM invar_rows", afresh=False).count
        return Rows(first.columns, first.rows[:max_rows], count)

    def execute(self, sql: str) -> _Fetched:
        return _Fetched(self._run(_CATALOG_SECONDS, sql).rows)

    def tables(self) -> tuple[TableSchema, ...]:
        return read_tables(self._catalog)

    def definitions(self) -> tuple[Definition, ...]:
        return (*read_views(self._catalog), *read_functions(self._catalog))

    def schema_mark(self) -> Hashable:
        return self._mark

    def cancel(self) -> None:
        self._driver.hang_up()

    @cached_property
    def _mark(self) -> tuple[Any, ...]:
        return self.execute(_SCHEMA_MARK)[0]

    @cached_property
    def _stored(self) -> tuple[tuple[Definition, ...], list[tuple[str, int]]]:
        """Most databases of tests have no function and no view, which the mark has shown."""
        *_, views, functions = self._mark
        return (
            read_functions(self._catalog) if functions is not None else (),
            list_live_views(self._catalog) if views is not None else [],
        )

    def _run(self, seconds: float, *statements: str, afresh: bool = True) -> Rows:
        limit = f"SET LOCAL statement_timeout = {max(1, math.ceil(seconds * 1000))}"
        try:
            with alarm(seconds + GRACE, self.cancel) as rang:
                return self._driver.run(*["ROLLBACK TO invar_statement"] * afresh, limit, *statements)
        except ServerError as error:
            if error.state == _CANCELLED or rang.is_set():
                raise timed_out(seconds) from None
            refusal = Refusal.NOT_READ_ONLY if error.state in _WRITES else Refusal.SQL_ERROR
            raise QueryFailed(refusal if error.state else Refusal.CONNECTION, str(error)) from None
