from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

import psycopg
import pytest

from backends import ORDERS, ask, failure, failure_to_open, relay
from databases import PASSWORD, temporary_database
from invar_core import OperationError
from invar_sql import DatabaseUrl, ForeignKey, Refusal
from invar_sql.conformance import BackendConformance, Subject
from invar_sql_postgres.backend import PostgresBackend

OURS = "FROM pg_stat_activity WHERE application_name = 'invar' AND datname = current_database()"
BRANCHES = "SELECT datname FROM pg_database WHERE datname LIKE 'invar_branch%'"


@pytest.fixture
def database(tmp_path):
    with temporary_database("postgres", tmp_path) as made:
        yield made


@pytest.fixture
def reader(database):
    """The role that docs/databases.md describes, whose password needs escaping."""
    role = f"reader_{database.name}"
    database.run(f"{ORDERS}; CREATE ROLE {role} LOGIN PASSWORD 'p@ss/é#1'; GRANT pg_read_all_data TO {role}")
    return PostgresBackend(DatabaseUrl(database.url.replace(f"invar:{PASSWORD}", f"{role}:p@ss/é#1")))


def opened(database, workers=1):
    return PostgresBackend(DatabaseUrl(database.url)).snapshot(workers)


class TestConformance(BackendConformance):
    @pytest.fixture
    def subject(self, database):
        def run(url, sql):
            with psycopg.connect(url.secret) as connection:
                connection.execute(sql)

        return Subject(PostgresBackend(DatabaseUrl(database.url)), run, DatabaseUrl(f"{database.url}_typo"))


LEAKS = [
    "SELECT 1; COMMIT; DELETE FROM orders",
    "SET TRANSACTION READ WRITE; DELETE FROM orders",
    "SELECT 1; COMMIT; BEGIN READ WRITE; DELETE FROM orders; COMMIT",
    "SET statement_timeout = 0; SELECT pg_sleep(60)",
    "COPY orders TO '{file}'",
    "LOCK TABLE orders",
    "ANALYZE orders",
    "EXPLAIN ANALYZE CREATE TABLE made AS SELECT 1",
    "WITH gone AS (DELETE FROM orders RETURNING id) SELECT id FROM gone",
    "SELECT fix_orders()",
    "SELECT nextval('ids')",
    "SELECT id INTO made FROM orders",
    "CREATE TEMP TABLE made (a int)",
    "SELECT id FROM orders FOR UPDATE",
    "SELECT set_config('transaction_read_only', 'off', false), fix_orders()",
]
STATE = """SELECT (SELECT array_agg(orders)::text FROM orders), (SELECT is_called FROM ids), to_regclass('made'),
    (SELECT reltuples FROM pg_class WHERE relname = 'orders'), (SELECT count(*) FROM pg_largeobject_metadata),
    (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory')"""


def test_every_leak_is_closed(database):
    database.run(f"""{ORDERS}; CREATE SEQUENCE ids;
        CREATE FUNCTION fix_orders() RETURNS int LANGUAGE sql AS 'DELETE FROM orders RETURNING id'""")
    file, before = database.server.folder / "out.csv", database.rows(STATE)
    with opened(database) as snapshot:
        for sql in LEAKS:
            snapshot.always_returns_a_row(sql.format(file=file))
            assert failure(snapshot, sql.format(file=file)).refusal == Refusal.NOT_READ_ONLY, sql
        ask(snapshot, "SELECT pg_advisory_lock(1)")
        ask(snapshot, "SELECT lo_create(0)")
        assert database.rows(STATE) == before
    assert database.rows(STATE) == before
    assert not file.exists()


def test_an_unprivileged_role_closes_the_rest(database, reader):
    file = database.server.folder / "large_object"
    database.run(f"""CREATE OPERATOR ### (FUNCTION = lo_export, LEFTARG = oid, RIGHTARG = text);
        CREATE VIEW export AS SELECT 1::oid ### '{file}' AS done; GRANT SELECT ON export TO PUBLIC""")
    with reader.snapshot() as snapshot:
        assert ask(snapshot, "TABLE orders").count == 3
        assert "permission denied for function" in str(failure(snapshot, "TABLE export"))
    assert not file.exists()


def test_a_superuser_does_not_act_outside_the_transaction(database):
    file = database.server.folder / "copied"
    database.run(f"""{ORDERS};
        CREATE FUNCTION export() RETURNS int LANGUAGE plpgsql AS $$ BEGIN COPY orders TO '{file}'; RETURN 1; END $$;
        CREATE FUNCTION tidy() RETURNS int LANGUAGE sql RETURN export();
        CREATE VIEW tidied AS SELECT tidy(); CREATE VIEW report AS TABLE tidied;
        CREATE VIEW reset AS SELECT pg_stat_reset() IS NULL AS done;
        CREATE MATERIALIZED VIEW kept AS SELECT 1 AS n WHERE false AND pg_cancel_backend(0)""")
    with opened(database) as snapshot:
        for call in ("pg_stat_reset()", f"LO_EXPORT (1, '{file}')", "pg_cancel_backend(pg_backend_pid())", "tidy()"):
            assert "outside the transaction" in str(failure(snapshot, f"SELECT {call}"))
        for view in ("report", "reset"):
            assert "outside the transaction" in str(failure(snapshot, f"SELECT * FROM {view}"))
        assert ask(snapshot, "SELECT n FROM kept").count == 0
        assert ask(snapshot, "SELECT id AS export FROM orders").count == 3
    assert not file.exists()


def test_row_level_security_gives_no_false_pass(database, reader):
    database.run("ALTER TABLE orders ENABLE ROW LEVEL SECURITY")
    with reader.snapshot() as snapshot:
        ask(snapshot, "SELECT set_config('row_security', 'on', false)")
        assert "BYPASSRLS" in str(failure(snapshot, "SELECT id FROM orders WHERE total < 0"))
    database.run(f"ALTER ROLE reader_{database.name} BYPASSRLS")
    with reader.snapshot() as snapshot:
        assert ask(snapshot, "SELECT id FROM orders WHERE total < 0").count == 1


@pytest.mark.parametrize("change", ["TRUNCATE orders", f"DROP TABLE orders; {ORDERS}"])
def test_a_replaced_table_gives_no_false_pass(database, change):
    with opened(database.run(f"{ORDERS}; CREATE VIEW one AS SELECT 1")) as snapshot:
        database.run("CREATE INDEX ON orders (total)")
        assert ask(snapshot, "SELECT id FROM orders WHERE total < 0").count == 1
        database.run(change)
        assert "orders was truncated or replaced" in str(failure(snapshot, "SELECT id FROM orders WHERE total < 0"))
        assert ask(snapshot, "TABLE one").count == 1


def test_one_deadline_covers_fetching_and_counting(database):
    slow = "SELECT set_config('statement_timeout', '0', false), pg_sleep(0.3) FROM generate_series(1, 4)"
    with opened(database) as snapshot:
        assert failure(snapshot, slow, timeout=0.9, max_rows=1).refusal == Refusal.TIMEOUT


def test_workers_run_at_once(database):
    with opened(database, 2) as snapshot, ThreadPoolExecutor(1) as pool, database.server.connect(database.name) as own:
        own.execute("SELECT pg_advisory_lock(1)")
        waiting = pool.submit(ask, snapshot, "SELECT pg_advisory_lock(1)")
        while not ask(snapshot, "SELECT 1 FROM pg_locks WHERE NOT granted").count:
            assert not waiting.done()
        own.execute("SELECT pg_advisory_unlock(1)")
        assert waiting.result().count == 1


def test_a_connection_limit_lowers_the_parallelism(database, reader):
    database.run(f"ALTER ROLE reader_{database.name} CONNECTION LIMIT 3")
    with reader.snapshot(8) as snapshot:
        assert snapshot.parallelism == 2


def test_the_snapshot_lasts_while_any_connection_does(database):
    database.run("""CREATE OPERATOR ### (FUNCTION = pg_terminate_backend, LEFTARG = int, RIGHTARG = bigint);
        CREATE VIEW hang_up AS SELECT pg_backend_pid() ### 0 AS done""")
    with opened(database.run(ORDERS)) as snapshot:
        database.run("DELETE FROM orders")
        assert failure(snapshot, "TABLE hang_up").refusal == Refusal.CONNECTION
        assert ask(snapshot, "TABLE orders").count == 3
        database.run(f"SELECT pg_terminate_backend(max(pid), 9000) {OURS}")
        assert ask(snapshot, "TABLE orders").count == 3
        database.run(f"SELECT pg_terminate_backend(pid, 9000) {OURS}")
        assert "snapshot was lost" in str(failure(snapshot, "TABLE orders"))


def test_a_silent_server_times_out(database):
    with relay(database.run(ORDERS)) as url, PostgresBackend(url).snapshot() as snapshot:
        database.run("DELETE FROM orders")
        assert failure(snapshot, "SELECT 'fall_silent'", timeout=0.5).refusal == Refusal.TIMEOUT
        assert ask(snapshot, "TABLE orders").count == 3


def test_any_value_loads(database):
    values = {
        "'infinity'::timestamptz": "infinity",
        "'0044-03-15 BC'::date": "0044-03-15 BC",
        "'{infinity}'::date[]": "{infinity}",
        "'24:00'::time": "24:00:00",
        "'2024-01-02'::date": date(2024, 1, 2),
        "1.50": Decimal("1.50"),
        "'{\"a\": [1]}'::jsonb": {"a": [1]},
        "repeat('x', 5000000)::bytea": b"x" * 5_000_000,
        "''": "",
    }
    with opened(database) as snapshot:
        assert ask(snapshot, f"SELECT {', '.join(values)}").rows == (tuple(values.values()),)
        assert ask(snapshot, "SELECT FROM generate_series(1, 9)").count == 9


def test_invalid_text_loads(database):
    database.run(f"CREATE DATABASE {database.name}_raw ENCODING SQL_ASCII TEMPLATE template0")
    with PostgresBackend(DatabaseUrl(f"{database.url}_raw")).snapshot() as snapshot:
        for _ in range(2):
            assert ask(snapshot, "SELECT 'é', chr(255)").rows == (("é", "\\xff"),)


def test_the_plan_shows_what_always_returns_a_row(database):
    database.run(f"{ORDERS}; CREATE AGGREGATE my_sum (int) (sfunc = int4pl, stype = int)")
    verdicts = {
        "SELECT my_sum(total) FROM orders WHERE total < 0;": True,
        "SELECT max(id) FROM orders": True,
        "WITH c AS (SELECT count(*) AS n FROM orders) SELECT n FROM c": True,
        "SELECT id, count(*) FROM orders GROUP BY ROLLUP (id)": True,
        "SELECT id FROM orders UNION ALL SELECT my_sum(id) FROM orders": True,
        "SELECT max(id) FROM orders HAVING max(id) > 5": False,
        "SELECT unnest(array_agg(id)) FROM orders": False,
        "SELECT 1 WHERE EXISTS (SELECT FROM orders)": False,
        "SELECT id FROM orders WHERE false": False,
        "SELECT count(*) FROM orders OFFSET 1": False,
        "SELECT count(*) FROM orders EXCEPT SELECT 3": False,
    }
    with opened(database) as snapshot:
        assert {sql: snapshot.always_returns_a_row(sql) for sql in verdicts} == verdicts


def test_tables_of_other_schemas(database):
    database.run("""
        CREATE SCHEMA crm; CREATE TABLE crm.people (a int, b int, c int, PRIMARY KEY (b, a) INCLUDE (c));
        CREATE TABLE visits (x int, y int); CREATE UNIQUE INDEX ON visits (x) WHERE y > 0;
        ALTER TABLE visits ADD FOREIGN KEY (y, x) REFERENCES crm.people NOT VALID""")
    with opened(database) as snapshot:
        visits, people = snapshot.tables()
    assert (people.schema, people.primary_key, visits.unique_keys) == ("crm", ("b", "a"), ())
    assert visits.foreign_keys == (ForeignKey(("y", "x"), "crm.people", ("b", "a"), is_enforced=False),)


def test_a_wrong_password_is_not_shown(database):
    message = str(failure_to_open(PostgresBackend(DatabaseUrl(database.url.replace(PASSWORD, "wr@ng%zz")))))
    assert "authentication failed" in message
    assert "ng%" not in message


def test_a_branch_keeps_settings_and_goes_despite_its_sessions(database):
    database.run(f"CREATE SCHEMA app; ALTER DATABASE {database.name} SET search_path = app, public").run(ORDERS)
    with PostgresBackend(DatabaseUrl(f"{database.url}?dbname={database.name}")).branch() as url:
        left_open = psycopg.connect(url.secret, autocommit=True)
        assert left_open.execute("DELETE FROM orders").rowcount == 3
    left_open.close()
    assert (database.rows(BRANCHES), database.rows("SELECT count(*) FROM orders")) == ([], [(3,)])


def test_several_branches_at_once(database):
    search = f"ALTER DATABASE {database.name} SET default_text_search_config = 'public.own'"
    database.run("CREATE TEXT SEARCH CONFIGURATION own (COPY = english)").run(search)

    def setting_of_a_branch(_):
        with PostgresBackend(DatabaseUrl(database.url)).branch() as url, psycopg.connect(url.secret) as copy:
            return copy.execute("SHOW default_text_search_config").fetchone()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(setting_of_a_branch, range(3))) == [("public.own",)] * 3


def test_branching_ends_nobodys_session(database):
    with database.server.connect(database.name) as other:
        with PostgresBackend(DatabaseUrl(database.url)).branch():
            assert len(other.execute(BRANCHES).fetchall()) == 1
        assert other.execute(BRANCHES).fetchall() == []


def test_branching_needs_an_owner_with_createdb(database, reader):
    with pytest.raises(OperationError, match="permission denied"), reader.branch():
        pass
    role = f"reader_{database.name}"
    database.run(f"ALTER ROLE {role} CREATEDB; ALTER DATABASE {database.name} OWNER TO {role}")
    with reader.branch() as url, PostgresBackend(url).snapshot() as copy:
        assert ask(copy, "TABLE orders").count == 3
    assert database.rows(BRANCHES) == []
