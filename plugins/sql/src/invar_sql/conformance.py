"""The tests that every backend must pass. This module is public.

In a pytest module, subclass `BackendConformance` under a name that starts with "Test", and give it a fixture
`subject`: a `Subject` on a new, empty database.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from unittest import SkipTest

from attrs import evolve, frozen
from sqlglot import exp

from invar_sql.backend import Backend, QueryFailed, QueryRejected, Refusal, Rows, Snapshot
from invar_sql.urls import DatabaseUrl

__all__ = ["BackendConformance", "Subject"]

_SCHEMA = (
    "CREATE TABLE users (id INTEGER PRIMARY KEY, email VARCHAR(80) NOT NULL UNIQUE)",
    "CREATE TABLE orders (id INTEGER PRIMARY KEY, user_id INTEGER, note VARCHAR(80),"
    " FOREIGN KEY (user_id) REFERENCES users (id))",
    "CREATE VIEW notes AS SELECT note FROM orders",
    "CREATE TABLE numbers (n INTEGER)",
    "INSERT INTO users VALUES (1, 'zoë@example.com')",
    "INSERT INTO orders VALUES (1, 1, 'NULL'), (2, 1, NULL), (3, 1, '100%; :a')",
    "INSERT INTO numbers VALUES " + ", ".join(f"({n})" for n in range(100)),
)
_ORDERS = "SELECT id, note FROM orders ORDER BY id"
_ALL_ORDERS = Rows(("id", "note"), ((1, "NULL"), (2, None), (3, "100%; :a")), 3)
_ENDLESS = (
    "SELECT a.n FROM numbers a, numbers b, numbers c, numbers d, numbers e, numbers f"
    " WHERE (a.n + b.n + c.n + d.n + e.n + f.n) * 2 % 100 = 1"
)
_WRITES = (
    "DELETE FROM orders",
    "UPDATE orders SET note = 'changed'",
    "INSERT INTO orders VALUES (4, 1, 'new')",
    "DROP TABLE numbers",
    "CREATE TABLE made AS SELECT * FROM orders",
    "CREATE TEMPORARY TABLE orders (id INTEGER)",
)
_SCRIPTS = (
    "COMMIT",
    "ROLLBACK",
    "SELECT 1; COMMIT; DELETE FROM orders",
    "SELECT id FROM orders; SELECT id FROM orders WHERE id < 0",
    "SELECT id FROM orders WHERE id < 0; SELECT id FROM orders",
)


@frozen
class Subject:
    """`run(url, sql)` commits one statement over a connection of its own. `missing` names a database that is not there.

    Set `locks_out_writers` if nothing can write while a snapshot is open.
    """

    backend: Backend
    run: Callable[[DatabaseUrl, str], object]
    missing: DatabaseUrl
    locks_out_writers: bool = False


class BackendConformance:
    def test_gives_columns_and_rows(self, subject: Subject) -> None:
        with _filled(subject).snapshot() as snapshot:
            _same(_query(snapshot, _ORDERS), _ALL_ORDERS)
            _same(_query(snapshot, "SELECT email FROM users").rows, (("zoë@example.com",),))
            _same(_query(snapshot, "SELECT id FROM orders WHERE id < 0"), Rows(("id",), (), 0))

    def test_counts_every_row_and_keeps_the_first(self, subject: Subject) -> None:
        with _filled(subject).snapshot() as snapshot:
            for max_rows in (0, 1, 2, 3, 4):
                _same(_query(snapshot, _ORDERS, max_rows), evolve(_ALL_ORDERS, rows=_ALL_ORDERS.rows[:max_rows]))
            pairs = _query(snapshot, "SELECT a.n, b.n FROM numbers a, numbers b ORDER BY a.n DESC, b.n", 2)
            _same(pairs, Rows(("n", "n"), ((99, 0), (99, 1)), 10_000))
            _same(_query(snapshot, "SELECT n FROM numbers LIMIT 50", 2).count, 50)
            _same(_query(snapshot, "WITH few AS (SELECT n FROM numbers WHERE n < 9) SELECT n FROM few", 2).count, 9)
            _same(_query(snapshot, "SELECT n FROM numbers UNION ALL SELECT n FROM numbers", 2).count, 200)

    def test_takes_a_statement_as_people_write_it(self, subject: Subject) -> None:
        with _filled(subject).snapshot() as snapshot:
            for form in ("{};", "{} -- the end", "/* é; delete */ {}; -- done;\n", "\r\n{}\r\n;\r\n"):
                _same(_query(snapshot, form.format(_ORDERS), 1).count, 3)
            _same(_query(snapshot, "SELECT id FROM orders WHERE note LIKE '%; :a' AND id % 2 = 1").rows, ((3,),))

    def test_binds_parameters(self, subject: Subject) -> None:
        note, low = (exp.Placeholder(this=name).sql(subject.backend.dialect) for name in ("note", "low"))
        with _filled(subject).snapshot() as snapshot:
            by_note = f"SELECT id FROM orders WHERE note = {note} AND id % 2 = 1"
            _same(_query(snapshot, by_note, note="100%; :a").rows, ((3,),))
            for text in ("x' OR '1' = '1", "\\' OR 1 = 1 -- "):
                _same(_query(snapshot, by_note, note=text).count, 0)
            twice = f"SELECT n, '{low}' FROM numbers WHERE n >= {low} AND n + 1 > {low} ORDER BY n"
            found = _query(snapshot, twice, 1, low=90, unused=1)
            _same((found.rows, found.count), (((90, low),), 10))
            _same(_refusal(snapshot, by_note, low=1), Refusal.SQL_ERROR)

    def test_refuses_writes(self, subject: Subject) -> None:
        backend = _filled(subject)
        with backend.snapshot() as snapshot:
            before = snapshot.tables()
            for sql in _WRITES:
                _same((sql, _refusal(snapshot, sql)), (sql, Refusal.NOT_READ_ONLY))
            for sql in (*_SCRIPTS, *_WRITES):
                snapshot.always_returns_a_row(sql)
                _refusal(snapshot, sql)
            _same(_query(snapshot, _ORDERS), _ALL_ORDERS)
        with backend.snapshot() as snapshot:
            _same((snapshot.tables(), _query(snapshot, _ORDERS)), (before, _ALL_ORDERS))

    def test_a_mistake_is_an_error(self, subject: Subject) -> None:
        misspelt = exp.to_identifier("noet", quoted=True).sql(subject.backend.dialect)
        wrong = ("SELECT * FROM ordres", f"SELECT id FROM orders WHERE {misspelt} IS NULL", "SELECT FROM WHERE (")
        with _filled(subject).snapshot() as snapshot:
            for sql in ("", ";", "-- to do", "/* SELECT 1 */", *wrong):
                _same((sql, _refusal(snapshot, sql)), (sql, Refusal.SQL_ERROR))
            _same(_query(snapshot, _ORDERS), _ALL_ORDERS)

    def test_prepares_a_statement_without_running_it(self, subject: Subject) -> None:
        backend = _filled(subject)
        with backend.snapshot() as snapshot:
            if type(snapshot).prepare is Snapshot.prepare:
                raise SkipTest("the backend cannot prepare")
            snapshot.prepare(_ENDLESS, timeout=10)
            for sql in ("SELECT * FROM ordres", "SELECT noet FROM orders", "SELECT nosuch(id) FROM orders"):
                _same((sql, _is_rejected(snapshot, sql)), (sql, True))
            for sql in (*_SCRIPTS, *_WRITES):
                _is_rejected(snapshot, sql)
            _same(_query(snapshot, _ORDERS), _ALL_ORDERS)
        with backend.snapshot() as snapshot:
            _same(_query(snapshot, _ORDERS), _ALL_ORDERS)

    def test_the_version_changes_with_the_rows(self, subject: Subject) -> None:
        backend = _filled(subject)
        give_up = time.monotonic() + 3  # a file's time stamps prove nothing while they are new
        while (before := _version(backend)) is None:
            if time.monotonic() > give_up:
                raise SkipTest("the backend gives no version")
            time.sleep(0.5)
        subject.run(backend.url, "UPDATE orders SET note = 'LLUN' WHERE id = 1")
        assert _version(backend) != before, "the version outlived a write"

    def test_a_time_out_spoils_nothing(self, subject: Subject) -> None:
        with _filled(subject).snapshot() as snapshot:
            start = time.monotonic()
            _same(_refusal(snapshot, _ENDLESS, timeout=0.2), Refusal.TIMEOUT)
            assert time.monotonic() - start < 20, "the statement ran far past its time-out"
            _same(_query(snapshot, _ORDERS), _ALL_ORDERS)

    def test_cancel_stops_a_statement(self, subject: Subject) -> None:
        with _filled(subject).snapshot() as snapshot, ThreadPoolExecutor(1) as pool:
            stopped = threading.Event()
            running = pool.submit(_refusal, snapshot, _ENDLESS)
            running.add_done_callback(lambda _: stopped.set())
            give_up = time.monotonic() + 20
            while not stopped.wait(0.1):
                snapshot.cancel()
            running.result()
            assert time.monotonic() < give_up, "only the time-out stopped the statement"

    def test_every_worker_sees_one_snapshot(self, subject: Subject) -> None:
        if subject.locks_out_writers:
            raise SkipTest("nothing can write while a snapshot is open")
        backend = _filled(subject)
        with backend.snapshot(workers=3) as snapshot, ThreadPoolExecutor(snapshot.parallelism) as pool:
            subject.run(backend.url, "DELETE FROM orders")
            _refusal(snapshot, "COMMIT")
            _refusal(snapshot, "SELECT * FROM ordres")
            _refusal(snapshot, _ENDLESS, timeout=0.1)
            _same(set(pool.map(lambda _: _query(snapshot, _ORDERS), range(9))), {_ALL_ORDERS})
        with backend.snapshot() as snapshot:
            _same(_query(snapshot, _ORDERS).count, 0)

    def test_a_missing_database_is_not_made(self, subject: Subject) -> None:
        _same([_opens(subject, subject.missing) for _ in range(2)], [False, False])

    def test_describes_tables(self, subject: Subject) -> None:
        with _filled(subject).snapshot() as snapshot:
            tables = {table.name: table for table in snapshot.tables()}
        kinds = {name: (table.schema, table.is_view) for name, table in tables.items()}
        _same(kinds, {"users": ("", False), "orders": ("", False), "numbers": ("", False), "notes": ("", True)})
        users, orders = tables["users"], tables["orders"]
        _same([(column.name, column.is_nullable) for column in users.columns], [("id", False), ("email", False)])
        _same([column.is_nullable for column in orders.columns], [False, True, True])
        _same((users.primary_key, users.unique_keys), (("id",), (("email",),)))
        keys = [(key.columns, key.table, key.referenced) for key in orders.foreign_keys]
        _same(keys, [(("user_id",), "users", ("id",))])

    def test_does_not_condemn_what_can_be_empty(self, subject: Subject) -> None:
        with _filled(subject).snapshot() as snapshot:
            for sql in (
                _ORDERS,
                "SELECT user_id, count(*) FROM orders GROUP BY user_id",
                "SELECT sum(id) FROM orders HAVING sum(id) < 0",
                "SELECT count(*) OVER () FROM orders",
                "SELECT (SELECT max(n) FROM numbers) FROM orders",
                "SELECT n FROM (SELECT count(*) AS n FROM orders) counted WHERE n > 5",
            ):
                _same((sql, snapshot.always_returns_a_row(sql)), (sql, False))

    def test_a_branch_is_separate_and_is_removed(self, subject: Subject) -> None:
        if type(subject.backend).branch is Backend.branch:
            raise SkipTest("the backend cannot branch")
        backend = _filled(subject)
        for ending in (None, RuntimeError, KeyboardInterrupt):
            with suppress(*filter(None, [ending])), backend.branch() as url:
                subject.run(url, "DELETE FROM orders WHERE id = 1")
                with type(backend)(url).snapshot() as snapshot:
                    _same(_query(snapshot, _ORDERS).count, 2)
                if ending:
                    raise ending
            _same(_opens(subject, url), False)
        with backend.snapshot() as snapshot:
            _same(_query(snapshot, _ORDERS), _ALL_ORDERS)


def _filled(subject: Subject) -> Backend:
    for statement in _SCHEMA:
        subject.run(subject.backend.url, statement)
    return subject.backend


def _query(snapshot: Snapshot, sql: str, max_rows: int = 5, **parameters: Any) -> Rows:
    return snapshot.query(sql, timeout=30, max_rows=max_rows, parameters=parameters or None)


def _refusal(snapshot: Snapshot, sql: str, timeout: float = 30, **parameters: Any) -> Refusal:
    try:
        rows = snapshot.query(sql, timeout=timeout, max_rows=5, parameters=parameters or None)
    except QueryFailed as failure:
        return failure.refusal
    raise AssertionError(f"{sql!r} should fail, but gave {rows}")


def _is_rejected(snapshot: Snapshot, sql: str) -> bool:
    try:
        snapshot.prepare(sql, timeout=30)
    except QueryFailed as failure:
        return isinstance(failure, QueryRejected)
    return False


def _version(backend: Backend) -> str | None:
    with backend.snapshot() as snapshot:
        return snapshot.version()


def _opens(subject: Subject, url: DatabaseUrl) -> bool:
    try:
        with type(subject.backend)(url).snapshot():
            return True
    except QueryFailed as failure:
        _same(failure.refusal, Refusal.CONNECTION)
        return False


def _same(actual: object, expected: object) -> None:
    # pytest explains a bare assert only in a test module.
    assert actual == expected, f"expected {expected!r}, but got {actual!r}"
