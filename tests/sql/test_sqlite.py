import os
import signal
import sqlite3
import threading
from contextlib import closing
from datetime import date
from decimal import Decimal

import pytest

from backends import ORDERS, ask, digests, failure, failure_to_open
from databases import temporary_database
from invar_sql import DatabaseUrl, ForeignKey, Refusal
from invar_sql.conformance import BackendConformance, Subject
from invar_sql.sqlite import SQLiteBackend


@pytest.fixture
def database(tmp_path):
    with temporary_database("sqlite", tmp_path) as made:
        yield made


def opened(database):
    return SQLiteBackend(DatabaseUrl(database.url)).snapshot()


class TestConformance(BackendConformance):
    @pytest.fixture
    def subject(self, database):
        def run(url, sql):
            with closing(sqlite3.connect(url.file)) as connection:
                connection.executescript(f"PRAGMA synchronous = off; {sql}")

        database.run("PRAGMA journal_mode = wal")
        return Subject(SQLiteBackend(DatabaseUrl(database.url)), run, DatabaseUrl(f"{database.url}.typo"))


@pytest.mark.parametrize(
    "script",
    [
        ["VACUUM INTO '{folder}/copy.db'"],
        ["COMMIT", "VACUUM INTO '{folder}/copy.db'"],
        ["ATTACH '{folder}/new.db' AS new"],
        ["PRAGMA query_only = 0", "ATTACH '{file}' AS again", "DELETE FROM again.orders", "COMMIT"],
        ["PRAGMA Journal_Mode = wal"],
        ["PRAGMA user_version = 7"],
        ["CREATE TEMP TABLE scratch (a)"],
        ["SAVEPOINT mine"],
        ["WITH doomed AS (SELECT 1) DELETE FROM orders RETURNING id"],
        ["ANALYZE"],
    ],
    ids=lambda script: script[0],
)
def test_a_leak_is_closed(database, tmp_path, script):
    database.run(ORDERS)
    before = digests(tmp_path)
    with opened(database) as snapshot:
        refusals = [failure(snapshot, sql.format(folder=tmp_path, file=database.file)).refusal for sql in script]
    assert refusals[0] == Refusal.NOT_READ_ONLY
    assert digests(tmp_path) == before


def test_reading_features_stay(database):
    database.run("""
        CREATE VIRTUAL TABLE texts USING fts5(body); INSERT INTO texts VALUES ('refund sent');
        CREATE TABLE users (id INTEGER PRIMARY KEY); CREATE TABLE orders (user_id REFERENCES users);
        INSERT INTO orders VALUES (8), (9); CREATE VIEW broken AS SELECT * FROM gone
    """)
    with opened(database) as snapshot:
        assert ask(snapshot, "SELECT body FROM texts WHERE texts MATCH 'refund'").count == 1
        assert ask(snapshot, "SELECT value FROM json_each('[1, 2]')").count == 2
        assert ask(snapshot, "SELECT * FROM pragma_foreign_key_check", max_rows=0).count == 2
        assert ask(snapshot, "PRAGMA foreign_key_check", max_rows=0).count == 2
        tables = {table.name: table for table in snapshot.tables()}
    assert tables["orders"].foreign_keys == (ForeignKey(("user_id",), "users", ("id",), is_enforced=False),)


def test_double_quotes_always_name_a_column(database):
    database.run("""CREATE TABLE t ("a ""b"" `c`"); INSERT INTO t VALUES ('"x"')""")
    with opened(database) as snapshot:
        assert ask(snapshot, """SELECT "a ""b"" `c`" FROM "t" /* "no" */ WHERE "a ""b"" `c`" = '"x"' """).count == 1
        assert "no such column: emial" in str(failure(snapshot, 'SELECT 1 FROM t WHERE "emial" IS NULL'))


def test_any_value_loads(database):
    with opened(database) as snapshot:
        [row] = ask(snapshot, "SELECT CAST(x'61ff' AS TEXT), 9e999, zeroblob(20000000)").rows
        assert (*row[:2], len(row[2])) == ("a\\xff", float("inf"), 20_000_000)
        assert ask(snapshot, "SELECT :a, :b", a=Decimal("1.5"), b=date(2024, 1, 2)).rows == ((1.5, "2024-01-02"),)


def test_knows_its_own_aggregates(database):
    with opened(database.run(ORDERS)) as snapshot:
        for call in ("total(total)", "1 + TOTAL(total)", "json_group_array(id)"):
            assert snapshot.always_returns_a_row(f"SELECT id, {call} FROM orders WHERE total < 0")
        assert not snapshot.always_returns_a_row("SELECT max(total, 0) FROM orders")


def test_a_wrong_file_is_named_and_not_made(tmp_path):
    (tmp_path / "notes.txt").write_text("These are notes, and no database. " * 9)
    before = digests(tmp_path)
    for name in ("ap.db", "notes.txt", ":memory:"):
        assert name in str(failure_to_open(SQLiteBackend(DatabaseUrl(f"sqlite:///{name}", tmp_path))))
    assert digests(tmp_path) == before


def test_a_branch_holds_what_is_only_in_the_log(tmp_path):
    file = tmp_path / "shop #1 100%é?.db"
    with closing(sqlite3.connect(file)) as writer:
        writer.executescript(f"PRAGMA journal_mode = wal; {ORDERS}")
        with SQLiteBackend(DatabaseUrl.of_file("sqlite", file)).branch() as url, SQLiteBackend(url).snapshot() as copy:
            assert ask(copy, "SELECT * FROM orders").count == 3
    assert not url.file.parent.exists()


def test_ctrl_c_ends_a_statement(database):
    endless = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i < 0"
    with opened(database) as snapshot, pytest.raises(KeyboardInterrupt):
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        ask(snapshot, endless)
