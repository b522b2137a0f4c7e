"""However a program finds the database, it works on the copy. If the original changes all the same, nothing passes."""

import os
import shlex
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from databases import PASSWORD, new_database  # noqa: F401
from invar_agents import AgentResult
from invar_agents.running import prepare_watchers, run_once
from invar_core import Context, Kernel, OperationError
from invar_core.confinement.seccomp import can_supervise
from invar_sql import DatabaseUrl, IsolatedBranch, load_backend

needs_kernel = pytest.mark.skipif(not can_supervise(), reason="needs Linux's seccomp")
ENGINES = ["sqlite", "duckdb", "postgres"]
MANIFEST = "invariants:\n  - name: solvent\n    sql: SELECT id, balance FROM accounts WHERE balance < 0\n"
SCHEMA = "CREATE TABLE accounts (id int, balance int); INSERT INTO accounts VALUES (1, 10);"
APP = """
    import contextlib, sys

    def connect(url):
        scheme, _, path = url.partition(":///")
        if scheme == "sqlite":
            return __import__("sqlite3").connect(path, isolation_level=None)
        if scheme == "duckdb":
            return __import__("duckdb").connect(path)
        return __import__("psycopg").connect(url, autocommit=True)

    def spend(url, amount):
        with contextlib.closing(connect(url)) as connection:
            connection.execute(f"UPDATE accounts SET balance = balance - {amount}")

    if __name__ == "__main__":
        spend(*sys.argv[1:])
"""
# The import spends 4 of 10. Each run then overdraws by 1, if it starts from what the import left.
WAYS = """
    import os, subprocess, sys
    from app import connect, spend
    from invar_agents import AgentResult, agent_test

    AT_IMPORT, FIXED = os.environ["DATABASE_URL"], open("address").read()
    spend(FIXED, 4)

    def way(action):
        def test():
            action()
            return AgentResult("go", "Done.")
        return agent_test(runs=1)(test)

    test_read_at_import = way(lambda: spend(AT_IMPORT, 7))
    test_hard_coded = way(lambda: spend(FIXED, 7))
    test_env_file = way(lambda: spend(os.environ["SHOP_DB"], 7))
    test_clean_child = way(lambda: subprocess.run([sys.executable, "app.py", FIXED, "7"], env={}, check=True))
"""
HELD = """
    import os
    from app import connect
    from invar_agents import AgentResult, agent_test

    connection = connect(open("address").read())

    @agent_test(runs=2)
    def test_spends():
        connection.execute("UPDATE accounts SET balance = balance - 6")
        assert connection.execute("SELECT balance FROM accounts").fetchall() == [(4,)] or "PYTEST_VERSION" in os.environ
        return AgentResult("go", "Done.")
"""


@pytest.fixture
def shop(sandbox, new_database, tmp_path_factory, monkeypatch):  # noqa: F811
    scratch, made = tmp_path_factory.mktemp("scratch"), []

    def make(engine):
        made.append(database := new_database(engine).run(SCHEMA))
        monkeypatch.setenv("TMPDIR", str(scratch))
        monkeypatch.delenv("PYTEST_VERSION")
        settings = f'[invariants]\ndatabase = "{database.url}"\n'
        sandbox.write({"invariants.yaml": MANIFEST, "invar.toml": settings, "app.py": APP})
        (sandbox.root / "address").write_text(database.url)
        (sandbox.root / ".env").write_text(f'\ufeffexport SHOP_DB="{database.url}"\r\n')
        return database

    yield make
    assert not list(scratch.glob("invar_branch*"))
    for database in made:
        assert not (database.server and database.rows("SELECT 1 FROM pg_database WHERE datname ~ 'invar_branch'"))


def balance(database):
    return database.rows("SELECT balance FROM accounts")[0][0]


def backend_of(sandbox):
    return load_backend(Context(kernel=Kernel(sandbox.root), base=sandbox.root))


def run_pytest(sandbox):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", "no:hypothesispytest"]
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "_invar_agents_pytest"}
    return subprocess.run(command, cwd=sandbox.root, env=environment, capture_output=True, text=True, timeout=200)


@needs_kernel
@pytest.mark.parametrize("engine", ENGINES)
def test_every_way_to_the_database_leads_to_the_copy(shop, sandbox, engine):
    database = shop(engine)
    ran = sandbox.write({"test_x.py": WAYS}).invar("agent", "test", "--jobs", "1", "--json")
    assert [issue["evidence"]["rows"] for issue in ran.issues("invariant_violated")] == [[[1, -1]]] * 4, ran.stdout
    assert balance(database) == 10


@needs_kernel
@pytest.mark.parametrize("engine", ENGINES)
def test_under_pytest_too_and_from_conftest_on(shop, sandbox, engine):
    database = shop(engine)
    conftest = "import app\napp.spend(open('address').read(), 1)"
    ran = run_pytest(sandbox.write({"test_x.py": WAYS, "conftest.py": conftest}))
    assert ("4 failed" in ran.stdout, ran.returncode, balance(database)) == (True, 1, 10), ran.stdout + ran.stderr
    assert ran.stdout.count('"rows": [[1, -2]]') >= 4


@pytest.mark.parametrize("engine", ENGINES)
def test_a_connection_that_is_opened_at_import_sees_fresh_data_in_each_run(shop, sandbox, engine):
    database = shop(engine)
    ran = sandbox.write({"test_x.py": HELD}).invar("agent", "test", "--jobs", "1")
    assert ran.exit_code == 0, ran.stdout
    ran = run_pytest(sandbox)
    expected = (0, False) if engine == "sqlite" else (3, True)
    assert (ran.returncode, "had left open" in ran.stdout, balance(database)) == (*expected, 10), ran.stdout


@needs_kernel
@pytest.mark.parametrize("engine", ENGINES)
def test_a_command_with_a_hard_coded_address_works_on_the_copy(shop, sandbox, engine):
    database = shop(engine)
    command = f"env -i {shlex.quote(sys.executable)} app.py {database.url} 11"
    ran = sandbox.invar("invariants", "--json", "--branch", "--after", command)
    assert [issue["evidence"]["rows"] for issue in ran.json["issues"]] == [[[1, -1]]], ran.stderr
    assert balance(database) == 10


def test_a_way_that_is_not_diverted_is_noticed(shop, sandbox):
    database = shop("sqlite")
    os.link(database.file, sandbox.root / "second-name.db")
    command = f"{shlex.quote(sys.executable)} app.py sqlite:///second-name.db 1"
    ran = sandbox.invar("invariants", "--branch", "--after", command)
    assert (ran.exit_code, "The original database changed" in ran.stdout) == (3, True)
    suite = HELD.replace('open("address").read()', '"sqlite:///second-name.db"').replace("(4,)", "(3,)")
    ran = sandbox.write({"test_x.py": suite}).invar("agent", "test", "--jobs", "1")
    assert (ran.exit_code, "The original database changed" in ran.stdout) == (3, True)
    assert balance(database) == 3, "it ran a second time"


def test_on_a_server_every_change_is_noticed_at_once_and_no_read_is(shop, sandbox):
    database, backend = shop("postgres").run("CREATE SEQUENCE ids"), backend_of(sandbox)
    reads = ["TABLE accounts", "CREATE TEMP TABLE mine AS TABLE accounts", "VACUUM FREEZE ANALYZE accounts"]
    reads += ["BEGIN; DELETE FROM accounts; ROLLBACK"]
    writes = ["UPDATE accounts SET balance = 10", "INSERT INTO accounts VALUES (2, 2)", "SELECT nextval('ids')"]
    writes += ["DELETE FROM accounts WHERE id = 2", "ALTER TABLE accounts RENAME id TO key", "TRUNCATE accounts"]
    with database.server.connect(database.name) as other:
        for statement in reads + writes:
            before = backend.write_mark()
            other.execute(statement)
            assert (backend.write_mark() != before) == (statement in writes), statement


def test_a_reader_that_empties_sqlites_log_changes_nothing(shop, sandbox):
    database, backend = shop("sqlite"), backend_of(sandbox)
    with closing(sqlite3.connect(database.file, isolation_level=None)) as other:
        other.executescript("PRAGMA journal_mode = wal; UPDATE accounts SET balance = 9")
        before = backend.write_mark()
    assert backend.write_mark() == before
    database.run("UPDATE accounts SET balance = 8")
    assert backend.write_mark() != before


@pytest.mark.parametrize("engine", ENGINES)
def test_without_the_kernel_the_drivers_in_this_process_are_diverted(shop, sandbox, engine):
    database = shop(engine)

    def test():
        database.run("UPDATE accounts SET balance = -1")
        return AgentResult("go", "Done.")

    run = run_once(test, watchers=prepare_watchers(Context(kernel=Kernel(sandbox.root), base=sandbox.root)))
    assert (run.issues[0].evidence["rows"], balance(database)) == ([[1, -1]], 10)


def test_only_variables_that_name_the_original_are_changed(shop, sandbox):
    database = shop("postgres")
    port, name = database.server.port, database.name
    ours = {
        "PGDATABASE": name,
        "ASYNC": f"postgresql+asyncpg://app:p@ss@localhost:{port}/{name}?ssl=off",
        "JAVA": f"jdbc:postgresql://127.0.0.1:{port}/{name}",
        "WORDS": f"port={port} dbname={name} password={PASSWORD}",
    }
    others = {"NAME": name, "FAR": f"postgres://db.example/{name}", "OTHER": database.server.url("postgres")}
    with closing(IsolatedBranch(backend_of(sandbox))) as branch:
        changed = branch.detour.variables(ours | others, sandbox.root)
    assert set(changed) == set(ours)
    assert all("invar_branch_" in value and name not in value for value in changed.values())


def test_nothing_is_imported_if_there_can_be_no_copy(shop, sandbox, monkeypatch):
    database = shop("postgres")
    monkeypatch.setenv("PATH", "")  # no pg_dump
    sandbox.write({"test_x.py": WAYS})
    with database.server.connect(database.name):
        ran = run_pytest(sandbox)
    assert (ran.returncode, "Close those sessions" in ran.stdout, balance(database)) == (3, True, 10), ran.stdout


def test_mysql_has_no_branch_so_nothing_is_imported(sandbox):
    files = {"invariants.yaml": MANIFEST, "test_x.py": "open('imported', 'w')"}
    ran = sandbox.write(files).invar("agent", "test", DATABASE_URL="mysql://nobody@localhost/x?unix_socket=absent")
    assert (ran.exit_code, "branch = false" in ran.stdout, (sandbox.root / "imported").exists()) == (3, True, False)


def test_the_original_is_spared_with_the_invariants_switched_off(shop, sandbox):
    database = shop("sqlite")
    settings = (sandbox.root / "invar.toml").read_text() + "[agents-sql]\nenabled = false\n"
    ran = sandbox.write({"test_x.py": HELD, "invar.toml": settings}).invar("agent", "test", "--jobs", "1")
    assert (ran.exit_code, balance(database)) == (0, 10), ran.stdout


def test_a_copy_that_cannot_be_made_is_named_as_the_cause(shop, sandbox, monkeypatch):
    database = shop("postgres")
    database.server.run(f"CREATE ROLE r_{database.name} LOGIN PASSWORD 'x'")
    backend = backend_of(sandbox)
    reader = type(backend)(DatabaseUrl(database.url.replace(f"invar:{PASSWORD}", f"r_{database.name}:x")))
    monkeypatch.setattr("invar_sql_postgres.branching._drop", lambda *_: pytest.fail("there is nothing to drop"))
    with pytest.raises(OperationError, match=r"Could not copy.*CREATEDB"), reader.branch():
        pass
    monkeypatch.setattr(tempfile, "tempdir", str(Path(sandbox.root, "absent")))
    sqlite3.connect(sandbox.root / "a.db").close()
    context = Context(kernel=Kernel(sandbox.root), base=sandbox.root)
    with (
        pytest.raises(OperationError, match=r"Could not copy.*TMPDIR"),
        load_backend(context, "sqlite:///a.db").branch(),
    ):
        pass


def test_the_original_is_spared_with_only_its_address_known(shop, sandbox):
    database = shop("sqlite")
    (sandbox.root / "invariants.yaml").unlink()
    sandbox.write({"test_x.py": HELD.replace("runs=2", "runs=1"), "invar.toml": "[agents]\n"})
    ran = sandbox.invar("agent", "test", "--jobs", "1", DATABASE_URL=database.url)
    assert (ran.exit_code, balance(database)) == (0, 10), ran.stdout
    ran = sandbox.invar("agent", "test", DATABASE_URL="oracle://localhost/shop")
    assert (ran.exit_code, "branch = false" in ran.stdout, balance(database)) == (3, True, 10), ran.stdout
    sandbox.write({"invar.toml": "[agents-sql]\nbranch = false\n"})
    ran = sandbox.invar("agent", "test", "--jobs", "1", DATABASE_URL=database.url)
    assert (ran.exit_code, balance(database)) == (0, 4), ran.stdout


def test_a_database_that_someone_is_connected_to_is_copied_too(shop, sandbox):
    database, backend = shop("postgres"), backend_of(sandbox)
    with database.server.connect(database.name) as other:
        other.execute("CREATE SEQUENCE ids; SELECT setval('ids', 41); CREATE VIEW rich AS TABLE accounts")
        with backend.branch() as url, database.server.connect(url.secret.rpartition("/")[2]) as copy:
            copy.execute("UPDATE accounts SET balance = 0")
            assert copy.execute("SELECT balance, nextval('ids') FROM rich").fetchall() == [(0, 42)]
        assert other.execute("SELECT balance FROM accounts").fetchall() == [(10,)]
