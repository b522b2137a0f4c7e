import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pytest

from backends import ORDERS, ask, digests, failure, failure_to_open
from databases import temporary_database
from invar_sql import DatabaseUrl, Refusal
from invar_sql.conformance import BackendConformance, Subject
from invar_sql_duckdb.backend import DuckDBBackend


@pytest.fixture
def database(tmp_path):
    with temporary_database("duckdb", tmp_path) as made:
        yield made


def opened(database):
    return DuckDBBackend(DatabaseUrl(database.url)).snapshot()


def in_another_process(database, code):
    script = f"import duckdb, os; connection = duckdb.connect({str(database.file)!r}); {code}"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


class TestConformance(BackendConformance):
    @pytest.fixture
    def subject(self, database):
        def run(url, sql):
            with duckdb.connect(url.file) as connection:
                connection.execute(sql)

        backend = DuckDBBackend(DatabaseUrl(database.url))
        return Subject(backend, run, DatabaseUrl(f"{database.url}.typo"), locks_out_writers=True)


@pytest.mark.parametrize(
    "sql",
    [
        "COMMIT; DELETE FROM orders",
        "COPY orders TO '{folder}/out.csv'",
        "EXPORT DATABASE '{folder}/export'",
        "ATTACH '{folder}/new.duckdb' (READ_WRITE)",
        "SET profiling_output = '{folder}/profile.json'",
        "SET enable_external_access = true",
        "CREATE TEMP TABLE scratch AS SELECT 1",
        "WITH gone AS (DELETE FROM orders RETURNING id) SELECT id FROM gone",
        "SELECT nextval('ids')",
    ],
)
def test_a_leak_is_closed(database, tmp_path, sql):
    database.run(f"{ORDERS}; CREATE SEQUENCE ids")
    before = digests(tmp_path)
    with opened(database) as snapshot:
        assert failure(snapshot, sql.format(folder=tmp_path)).refusal == Refusal.NOT_READ_ONLY
        assert ask(snapshot, "FROM orders").count == 3
    assert digests(tmp_path) == before


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_csv('{folder}/data.csv')",
        "FROM enable_logging(storage = 'file', storage_path = '{folder}/log')",
        "FROM enable_logging(storage = 'stdout')",
        "FROM enable_profiling(format = 'json', save_location = '{folder}/profile.json')",
    ],
)
def test_a_function_reaches_no_file(database, tmp_path, sql):
    (tmp_path / "data.csv").write_text("a\n1\n")
    database.run(ORDERS)
    before = digests(tmp_path)
    with opened(database) as snapshot:
        failure(snapshot, sql.format(folder=tmp_path))
        assert ask(snapshot, "FROM orders").count == 3
    assert digests(tmp_path) == before


def test_a_writer_is_kept_out(database):
    with opened(database.run(ORDERS)) as snapshot:
        assert "lock" in in_another_process(database, "connection.execute('DELETE FROM orders')").stderr
        assert ask(snapshot, "FROM orders").count == 3


def test_any_value_loads(database):
    values = {
        "'infinity'::TIMESTAMP": "infinity",
        "'2024-01-02 03:00+00'::TIMESTAMPTZ": datetime(2024, 1, 2, 3, tzinfo=UTC),
        "DATE '2024-01-02'": date(2024, 1, 2),
        "1.50::DECIMAL(4, 2)": Decimal("1.50"),
        "'\\xFF'::BLOB": b"\xff",
        "[1, NULL]": "[1, NULL]",
        "NULL": None,
    }
    with opened(database) as snapshot:
        assert ask(snapshot, f"SELECT {', '.join(values)}").rows == (tuple(values.values()),)
        assert ask(snapshot, "FROM test_all_types()").count == 3


def test_knows_its_own_aggregates(database):
    with opened(database.run(ORDERS)) as snapshot:
        assert snapshot.always_returns_a_row("SELECT entropy(total) FROM orders")
        assert not snapshot.always_returns_a_row("SELECT unnest(list(total)) FROM orders")


def test_a_pivot_needs_its_values(database):
    with opened(database.run(ORDERS)) as snapshot:
        assert "IN" in str(failure(snapshot, "PIVOT orders ON id USING sum(total)"))
        assert ask(snapshot, "PIVOT orders ON id IN (1, 2) USING sum(total)").rows == ((10, -5),)


def test_a_wrong_file_is_named_and_not_made(tmp_path):
    (tmp_path / "notes.txt").write_text("These are notes.")
    before = digests(tmp_path)
    for name in ("ap.duckdb", "notes.txt", ":memory:"):
        assert name in str(failure_to_open(DuckDBBackend(DatabaseUrl(f"duckdb:///{name}", tmp_path))))
    assert digests(tmp_path) == before


def test_a_branch_holds_what_is_only_in_the_log(database, tmp_path):
    in_another_process(database, f"connection.execute({ORDERS!r}); os._exit(0)")
    before = digests(tmp_path)
    assert len(before) == 2
    with DuckDBBackend(DatabaseUrl(database.url)).branch() as url, DuckDBBackend(url).snapshot() as copy:
        assert ask(copy, "FROM orders").count == 3
    assert digests(tmp_path) == before
