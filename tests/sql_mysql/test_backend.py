from datetime import date
from decimal import Decimal

import certifi
import pytest

from backends import ORDERS, ask, failure, failure_to_open, relay
from databases import PASSWORD, temporary_database
from invar_sql import DatabaseUrl, Invariant, Refusal, check_invariants
from invar_sql.conformance import BackendConformance, Subject
from invar_sql_mysql.backend import MySQLBackend

only_mariadb = pytest.mark.parametrize("database", ["mariadb"], indirect=True)
only_mysql = pytest.mark.parametrize("database", ["mysql"], indirect=True)


@pytest.fixture(params=["mariadb", "mysql"])
def database(request, tmp_path):
    with temporary_database(request.param, tmp_path) as made:
        yield made


def opened(database):
    return MySQLBackend(DatabaseUrl(database.url)).snapshot()


def drop_connection(database, snapshot):
    [(connection,)] = ask(snapshot, "SELECT connection_id()").rows
    database.run(f"KILL CONNECTION {connection}")


class TestConformance(BackendConformance):
    @pytest.fixture
    def subject(self, database):
        backend = MySQLBackend(DatabaseUrl(database.url))
        return Subject(backend, lambda _, sql: database.run(sql), DatabaseUrl(f"{database.url}_typo"))


LEAKS = [
    "SET SESSION TRANSACTION READ WRITE",
    "COMMIT",
    "DROP TABLE orders",
    "TRUNCATE orders",
    "CREATE TABLE made AS SELECT 1",
    "CREATE TEMPORARY TABLE made (a INT)",
    "SELECT fix_orders()",
    "SELECT id FROM orders FOR UPDATE",
    "SELECT id FROM orders INTO OUTFILE '{file}'",
    "SELECT id FROM orders LIMIT 1 /*! INTO DUMPFILE '{file}' */",
    "SELECT id INTO @x FROM orders WHERE total < 0",
    "CALL wipe()",
    "CHECK TABLE orders",
    "OPTIMIZE TABLE orders",
]
MARIADB_LEAKS = [
    "DELETE FROM orders RETURNING id",
    "SELECT nextval(ids)",
    "SET STATEMENT tx_read_only = 0 FOR DROP TABLE orders",
    "BEGIN NOT ATOMIC COMMIT; SET tx_read_only = 0; DELETE FROM orders; END",
]


def test_every_leak_is_closed(database):
    is_mariadb = database.engine == "mariadb"
    database.run(f"""{ORDERS}; CREATE {"SEQUENCE ids NOCACHE" if is_mariadb else "TABLE ids (id INT)"};
        CREATE FUNCTION fix_orders() RETURNS INT BEGIN DELETE FROM orders; RETURN 1; END;
        CREATE PROCEDURE wipe() BEGIN COMMIT; SET SESSION TRANSACTION READ WRITE; DELETE FROM orders; SELECT 1; END""")

    def state():
        return [database.rows(sql) for sql in ("SHOW TABLES", "SELECT * FROM orders", "SELECT * FROM ids")]

    file, before = database.server.folder / "out.csv", state()
    with opened(database) as snapshot:
        for sql in LEAKS + MARIADB_LEAKS * is_mariadb:
            assert failure(snapshot, sql.format(file=file)).refusal == Refusal.NOT_READ_ONLY, sql
        ask(snapshot, "SELECT get_lock('mine', 0)")
        assert database.rows("SELECT is_free_lock('mine')") == [(1,)]
    assert state() == before
    assert not file.exists()


def test_an_unprivileged_user_closes_the_rest(database):
    file, user = database.server.folder / "by_function.csv", f"{database.name}@'127.0.0.1'"
    database.run(f"""{ORDERS};
        CREATE FUNCTION write_out() RETURNS INT BEGIN SELECT 1 INTO OUTFILE '{file}'; RETURN 1; END;
        CREATE VIEW written AS SELECT write_out();
        CREATE USER {user} IDENTIFIED BY 'p@ss/é#1'; GRANT SELECT ON {database.name}.* TO {user}""")
    url = DatabaseUrl(database.url.replace(f"invar:{PASSWORD}", f"{database.name}:p@ss/é#1"))
    with opened(database) as snapshot:
        assert "outside the transaction" in str(failure(snapshot, "SELECT write_out()"))
        assert "outside the transaction" in str(failure(snapshot, "SELECT * FROM written"))
    database.run("DROP VIEW written")
    with MySQLBackend(url).snapshot() as snapshot:
        assert "denied" in str(failure(snapshot, "SELECT write_out()"))
        assert snapshot.always_returns_a_row("SELECT bit_or(id) FROM orders")
        assert [(table.name, table.primary_key) for table in snapshot.tables()] == [("orders", ("id",))]
    assert not file.exists()


def test_a_result_that_was_cut_short_is_no_pass(database):
    deep = "WITH RECURSIVE n (i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 2000) SELECT i FROM n WHERE i > 1999"
    with opened(database.run(ORDERS)) as snapshot:
        assert ask(snapshot, deep).count == 1
        if database.engine == "mariadb":
            limited = "SELECT * FROM seq_1_to_99 WHERE seq % 90 = 0 LIMIT ROWS EXAMINED 1"
            assert "incomplete" in str(failure(snapshot, limited))
        for slow in ("sleep(60)", "benchmark(1e12, md5('a'))"):
            assert failure(snapshot, f"SELECT 1 FROM dual WHERE {slow} = 5", timeout=0.2).refusal == Refusal.TIMEOUT


@only_mariadb
def test_a_lost_connection_resumes_only_on_the_same_data(database):
    with opened(database.run(ORDERS)) as snapshot:
        drop_connection(database, snapshot)
        assert ask(snapshot, "SELECT * FROM orders").count == 3
        database.run("DELETE FROM orders")
        drop_connection(database, snapshot)
        for _ in range(2):
            assert "snapshot was lost" in str(failure(snapshot, "SELECT * FROM orders"))


def test_a_commit_of_an_older_transaction_also_prevents_resuming(database):
    with database.server.connect(database.run(ORDERS).name) as writer:
        writer.begin()
        writer.query("INSERT INTO orders VALUES (4, -1)")
        with opened(database) as snapshot:
            writer.commit()
            drop_connection(database, snapshot)
            assert "snapshot was lost" in str(failure(snapshot, "SELECT * FROM orders"))


def test_a_silent_server_times_out(database):
    # The relay cannot read what TLS hides.
    with (
        relay(database.run(ORDERS)) as url,
        MySQLBackend(DatabaseUrl(f"{url.secret}?ssl_disabled=true")).snapshot() as snapshot,
    ):
        assert failure(snapshot, "SELECT 'fall_silent'", timeout=0.5).refusal == Refusal.TIMEOUT
        if database.engine == "mariadb":
            assert ask(snapshot, "SELECT * FROM orders").count == 3
        else:
            assert "snapshot was lost" in str(failure(snapshot, "SELECT * FROM orders"))


def test_a_truncated_table_gives_no_false_pass(database):
    with opened(database.run(ORDERS)) as snapshot:
        database.run("TRUNCATE orders")
        assert "definition has changed" in str(failure(snapshot, "SELECT id FROM orders WHERE total < 0"))


@only_mariadb
def test_any_value_loads(database):
    values = {
        "_utf8mb4 x'eda080'": "\\xed\\xa0\\x80",
        "x'ff'": b"\xff",
        "CAST('0000-00-00' AS DATE)": "0000-00-00",
        "DATE '2024-01-02'": date(2024, 1, 2),
        "1.50": Decimal("1.50"),
        "repeat(x'00', 5000000)": bytes(5_000_000),
    }
    with opened(database) as snapshot:
        assert ask(snapshot, f"SELECT {', '.join(values)}").rows == (tuple(values.values()),)


@only_mariadb
def test_knows_a_users_aggregate(database):
    database.run(f"""{ORDERS}; CREATE AGGREGATE FUNCTION my_sum(x INT) RETURNS INT BEGIN
        DECLARE CONTINUE HANDLER FOR NOT FOUND RETURN 0; LOOP FETCH GROUP NEXT ROW; END LOOP; END""")
    with opened(database) as snapshot:
        assert snapshot.always_returns_a_row("SELECT my_sum(total) FROM orders")


def test_a_wrong_url_is_explained(database):
    for url, cause in [
        (database.url.replace(PASSWORD, "wr@ng"), "Access denied"),
        (f"{database.url}?ssl-mode=REQUIRED", "ssl_verify_identity"),
    ]:
        message = str(failure_to_open(MySQLBackend(DatabaseUrl(url))))
        assert cause in message
        assert "wr@ng" not in message


def test_a_value_that_the_server_misreads_is_no_pass(database):
    rows = ", ".join(f"""({n}, 0, 'name{n}', '{{"p": "abc"}}')""" for n in range(1, 2001))
    database.run(f"CREATE TABLE t (id INT PRIMARY KEY, a INT, s VARCHAR(20), j JSON); INSERT INTO t VALUES {rows}")
    expected = {
        "SELECT id FROM t WHERE CAST(json_extract(j, '$.p') AS SIGNED) < 0": "unchecked",
        "SELECT id FROM t WHERE CAST(json_extract(j, '$.p') AS DATE) > '2030-01-01'": "unchecked",
        "SELECT id FROM t WHERE id / a > 1 OR (id > 1500 AND s < 0)": "unchecked",
        "SELECT id FROM t WHERE id = 1 OR s < 0": "unchecked",
        "SELECT id FROM t WHERE id < 3 OR s < 0": "violated",
        "SELECT a FROM t GROUP BY a HAVING group_concat(s) LIKE '%name2000%' UNION ALL SELECT 1 FROM t WHERE id = 1": (
            "violated"
        ),
        "SELECT DISTINCT SQL_CALC_FOUND_ROWS id FROM t": "violated",
        "SELECT id FROM t WHERE id / a > 1 OR BINARY s = 'x' && id > 0": "held",
    }
    invariants = [Invariant(name=sql, sql=sql, tolerate=1) for sql in expected]
    report = check_invariants(invariants, MySQLBackend(DatabaseUrl(database.url)))
    assert {check.subject: check.outcome for check in report.checks} == expected


@only_mysql
def test_ssl_ca_verifies_the_server(database):
    data = database.server.folder / "data"
    with MySQLBackend(DatabaseUrl(f"{database.url}?ssl_ca={data}/ca.pem")).snapshot() as snapshot:
        assert ask(snapshot, "SELECT 1").count == 1
    # The client's certificate signed nothing, and the server's does not name this host.
    for options in (f"ssl_ca={data}/client-cert.pem", f"ssl_ca={data}/ca.pem&ssl_verify_identity=true"):
        refused = failure_to_open(MySQLBackend(DatabaseUrl(f"{database.url}?{options}")))
        assert "CERTIFICATE_VERIFY_FAILED" in str(refused)


@only_mariadb
def test_ssl_ca_refuses_a_server_without_tls(database):
    url = DatabaseUrl(f"{database.url}?ssl_ca={certifi.where()}")
    assert "SSL is required" in str(failure_to_open(MySQLBackend(url)))
