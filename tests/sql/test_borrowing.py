"""Backends on a connection of the user's: they see its transaction, cannot write, and leave it as it was."""

import sqlite3
from contextlib import closing

import pytest

from databases import new_database  # noqa: F401
from invar_sql import DatabaseUrl, QueryFailed, Refusal
from invar_sql.backend_kit import TransactionAborted
from invar_sql.sqlite import SQLiteBackend
from invar_sql_duckdb.backend import DuckDBBackend
from invar_sql_mysql.backend import MySQLBackend
from invar_sql_postgres.backend import PostgresBackend
from requirements import installed

ENGINES = {"psycopg": "postgres", "psycopg2": "postgres"}
BACKENDS = {"sqlite": SQLiteBackend, "duckdb": DuckDBBackend, "postgres": PostgresBackend}
SLOW = {
    "sqlite": "WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s) SELECT n FROM s WHERE n < 0",
    "duckdb": "SELECT 1 FROM range(1000000000000) r (n) WHERE hash(n) = 9",
    "postgres": "SELECT pg_sleep(60)",
}
WRITERS = {
    "sqlite": ("", ["WITH c AS (SELECT 1) DELETE FROM t", "PRAGMA query_only = 0", "ATTACH ':memory:' AS other"]),
    "duckdb": (
        "CREATE SEQUENCE s; CREATE MACRO bump() AS nextval('s')",
        ["SELECT bump()", "SELECT * FROM force_checkpoint()"],
    ),
    "postgres": (
        """CREATE SEQUENCE s; CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM t RETURNING 1';
        CREATE VIEW locking AS SELECT pg_try_advisory_lock(1)""",
        [
            *("SELECT wipe()", "SELECT nextval('s')", "WITH d AS (DELETE FROM t RETURNING a) SELECT * FROM d"),
            *("DELETE FROM t RETURNING a", "SELECT set_config('transaction_read_only', 'off', true)", "TABLE locking"),
        ],
    ),
    "mariadb": (
        "CREATE SEQUENCE s; CREATE FUNCTION wipe() RETURNS int DETERMINISTIC BEGIN DELETE FROM t; RETURN 1; END",
        ["SELECT wipe()", "SELECT NEXT VALUE FOR s", "TRUNCATE t"],
    ),
    "mysql": (
        "CREATE FUNCTION wipe() RETURNS int DETERMINISTIC BEGIN DELETE FROM t; RETURN 1; END",
        ["SELECT wipe()", "SELECT get_lock('a', 0)", "TRUNCATE t"],
    ),
}
SETTINGS = {
    "sqlite": "PRAGMA query_only",
    "duckdb": "SELECT current_setting('current_transaction_invalidation_policy')",
    "postgres": """SELECT string_agg(name || setting, ',' ORDER BY name), (SELECT count(*) FROM pg_cursors),
        (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()) FROM pg_settings""",
}
MYSQL_SETTINGS = "SELECT @@sql_mode, @@sql_select_limit, @@group_concat_max_len, is_used_lock('own') = connection_id()"


class Owner:
    """A user with a connection, on which one row is committed."""

    def __init__(self, driver, database):
        self.engine, self.database = database.engine, database
        database.run("CREATE TABLE t (a int, b varchar(9)); INSERT INTO t VALUES (1, 'é')")
        if script := WRITERS[self.engine][0]:
            database.run(script)
        if self.engine == "postgres":
            self.connection = installed(driver).connect(database.url)
        elif database.server:
            self.connection = database.server.connect(database.name)
            self.connection.autocommit(False)
            self.run("DO get_lock('own', 0)")
        else:
            self.connection = (sqlite3 if driver == "sqlite" else installed("duckdb")).connect(str(database.file))
        self.backend = BACKENDS.get(self.engine, MySQLBackend)(DatabaseUrl("any://"))

    def run(self, sql):
        cursor = self.connection if self.engine == "duckdb" else self.connection.cursor()
        cursor.execute(sql)
        return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def begin(self):
        if self.engine == "duckdb":
            self.connection.begin()
        self.run("INSERT INTO t VALUES (2, 'b'), (3, 'c')")

    def state(self):
        return self.run("SELECT a, b FROM t ORDER BY a"), self.run(SETTINGS.get(self.engine, MYSQL_SETTINGS))

    def refusal(self, sql, timeout=30):
        with self.backend.borrow(self.connection) as snapshot, pytest.raises(QueryFailed) as failure:
            snapshot.query(sql, timeout=timeout, max_rows=1)
        return failure.value.refusal


@pytest.fixture(params=["sqlite", "psycopg", "psycopg2", "duckdb", "mariadb", "mysql"])
def owner(request, new_database):  # noqa: F811
    made = Owner(request.param, new_database(ENGINES.get(request.param, request.param)))
    with closing(made.connection):
        yield made


def test_the_transaction_is_seen_never_written_and_left_as_it_was(owner):
    with owner.backend.borrow(owner.connection) as snapshot:
        assert snapshot.query("SELECT b FROM t", timeout=30, max_rows=5).rows == (("é",),)
    owner.begin()
    has_savepoints = owner.engine != "duckdb"
    if has_savepoints:
        owner.run("SAVEPOINT own")
    before = owner.state()

    with owner.backend.borrow(owner.connection) as snapshot:
        mark = snapshot.schema_mark()
        with pytest.raises(QueryFailed, match="nowhere"):
            snapshot.query("SELECT a FROM nowhere", timeout=30, max_rows=1)
        rows = snapshot.query("SELECT a FROM t WHERE b NOT LIKE '%$$%' ORDER BY a; -- all", timeout=30, max_rows=1)
        assert (rows.columns, rows.rows, rows.count) == (("a",), ((1,),), 3)
        assert "t" in [table.name for table in snapshot.tables()]
    for sql in ("DELETE FROM t", "DROP TABLE t", "COMMIT", "ROLLBACK", *WRITERS[owner.engine][1]):
        assert owner.refusal(sql) == Refusal.NOT_READ_ONLY, sql
    owner.refusal("SELECT 1; COMMIT; DELETE FROM t")
    if has_savepoints:
        assert owner.refusal(SLOW.get(owner.engine, "SELECT sleep(60)"), timeout=0.1) == Refusal.TIMEOUT

    assert owner.state() == before
    owner.run("INSERT INTO t VALUES (4, 'd')")
    if has_savepoints:
        owner.run("ROLLBACK TO own")
        assert owner.state() == before
    owner.connection.rollback()
    assert owner.run("SELECT a FROM t") == [(1,)]
    owner.run("ALTER TABLE t ADD COLUMN c int")
    with owner.backend.borrow(owner.connection) as snapshot:
        assert snapshot.schema_mark() != mark


@pytest.mark.parametrize("owner", ["psycopg", "psycopg2", "duckdb"], indirect=True)
def test_an_aborted_transaction_stays_its_owners_to_roll_back(owner):
    assert owner.refusal(SLOW[owner.engine], timeout=0.1) == Refusal.TIMEOUT
    owner.begin()
    with pytest.raises(Exception, match=r"(?i)invalid input|convert"):
        owner.run("SELECT b::int FROM t")
    with pytest.raises(TransactionAborted), owner.backend.borrow(owner.connection):
        pass
    with pytest.raises(Exception, match="aborted"):
        owner.run("SELECT 1")
    owner.connection.rollback()
    assert owner.run("SELECT a FROM t") == [(1,)]


@pytest.mark.parametrize("owner", ["mariadb", "mysql"], indirect=True)
def test_mysql_keeps_a_savepoint_that_came_before_any_table_and_takes_no_snapshot(owner):
    owner.run("SAVEPOINT own")
    with owner.backend.borrow(owner.connection) as snapshot:
        assert snapshot.query("SELECT a FROM t", timeout=30, max_rows=5).count == 1
    owner.database.run("INSERT INTO t VALUES (2, 'b')")
    assert owner.run("SELECT a FROM t") == [(1,), (2,)]
    owner.run("ROLLBACK TO own")
    owner.connection.autocommit(True)
    assert owner.refusal("SELECT a FROM t FOR UPDATE") == Refusal.NOT_READ_ONLY


@pytest.mark.parametrize("owner", ["psycopg2"], indirect=True)
def test_psycopg2_keeps_its_own_record_of_the_transaction(owner):
    owner.connection.autocommit = True
    with pytest.raises(KeyError), owner.connection:
        owner.refusal("DELETE FROM t")
        owner.begin()
        raise KeyError
    assert owner.run("SELECT a FROM t") == [(1,)]


def test_sqlite_keeps_its_handlers_factories_and_open_cursors():
    connection, asked = sqlite3.connect(":memory:"), []
    connection.executescript("CREATE TABLE t (a); INSERT INTO t VALUES ('x'), ('y'), ('z')")
    connection.row_factory, connection.text_factory = lambda _, row: {"a": row[0]}, bytes
    connection.set_authorizer(lambda *_: asked.append(1) or sqlite3.SQLITE_OK)
    reading = connection.execute("SELECT a FROM t")
    assert next(reading) == {"a": b"x"}
    with SQLiteBackend(DatabaseUrl("sqlite://")).borrow(connection) as snapshot:
        assert snapshot.query("SELECT a FROM t", timeout=30, max_rows=1).rows == (("x",),)
    asked.clear()
    assert not connection.in_transaction
    assert [*reading, *connection.execute("SELECT 'w'")] == [{"a": b"y"}, {"a": b"z"}, {"a": b"w"}]
    assert asked
