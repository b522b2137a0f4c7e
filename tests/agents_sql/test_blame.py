"""Runs against real databases: which call is named, and that the original is left alone."""

import os
import sqlite3
from contextlib import closing

import pytest

from databases import new_database  # noqa: F401
from invar_agents import AgentResult, PythonAdapter, ToolCall, agent_test, tool_finished
from invar_agents.running import prepare_watchers, run_once
from invar_core import Context, Kernel, UsageError

MANIFEST = "invariants:\n  - name: solvent\n    sql: SELECT id, balance FROM accounts WHERE balance < 0\n"
SCHEMA = "CREATE TABLE accounts (id int, balance int); INSERT INTO accounts VALUES (1, 10), (2, 10);"


def change(url, account, amount):
    sql = f"UPDATE accounts SET balance = balance + {amount} WHERE id = {account}"
    if url.startswith("postgres"):
        import psycopg

        with psycopg.connect(url) as connection:
            connection.execute(sql)
    else:
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection, connection:
            connection.execute(sql)


def watchers_of(sandbox):
    prepared = prepare_watchers(Context(kernel=Kernel(sandbox.root), base=sandbox.root))
    return [each for each in prepared if each["name"] != "unverified"]  # every project has that one


def run_moves(sandbox, moves, *, announces=True):
    def agent(prompt):
        calls = [ToolCall("move", {"account": account, "amount": amount}) for account, amount in moves]
        for call in calls:
            change(os.environ["DATABASE_URL"], **call.args)
            if announces:
                tool_finished(call)
        return AgentResult(prompt, "Done.", tool_calls=calls)

    test = agent_test()(lambda: PythonAdapter().run(agent, "go"))
    return run_once(test, watchers=watchers_of(sandbox))


@pytest.fixture
def sqlite_project(sandbox):
    with closing(sqlite3.connect(sandbox.root / "app.db")) as connection:
        connection.executescript(SCHEMA)
    return sandbox.write({"invariants.yaml": MANIFEST, "invar.toml": '[invariants]\ndatabase = "sqlite:///app.db"\n'})


def test_the_call_named_is_the_one_after_which_it_stayed_broken(sqlite_project):
    before = (sqlite_project.root / "app.db").read_bytes()
    run = run_moves(sqlite_project, [(1, -20), (1, 20), (2, -15), (1, 1)])
    [issue] = run.issues
    assert run.outcome == "failed"
    assert issue.evidence["tool_call"] == {"number": 3, "name": "move", "args": {"account": 2, "amount": -15}}
    assert issue.evidence["rows"] == [[2, -5]]
    assert (sqlite_project.root / "app.db").read_bytes() == before
    assert "DATABASE_URL" not in os.environ


def test_a_repaired_break_passes_and_runs_do_not_share_data(sqlite_project):
    assert [run_moves(sqlite_project, [(1, -20), (1, 12)]).outcome for _ in range(2)] == ["passed", "passed"]


def test_an_adapter_that_cannot_see_between_calls_names_the_run(sqlite_project):
    [issue] = run_moves(sqlite_project, [(1, -20), (2, 1)], announces=False).issues
    assert issue.evidence["broke"] == "run"


def test_data_that_was_already_bad_is_not_blamed_on_a_call(sqlite_project):
    change(f"sqlite:///{sqlite_project.root}/app.db", 1, -20)
    assert run_moves(sqlite_project, [(2, 1)]).issues[0].evidence["broke"] == "before"
    assert run_moves(sqlite_project, [(2, 1), (2, -30)]).issues[0].evidence["tool_call"]["number"] == 2


def test_invariants_without_a_database_are_not_passed_over(sandbox, monkeypatch):
    monkeypatch.delenv("DATABASE_URL", raising=False)
    assert watchers_of(sandbox) == []
    with pytest.raises(UsageError, match="enabled = false"):
        watchers_of(sandbox.write({"invariants.yaml": MANIFEST}))
    assert watchers_of(sandbox.write({"invar.toml": "[agents-sql]\nenabled = false\n"})) == []


def test_on_postgresql(sandbox, new_database, monkeypatch):  # noqa: F811
    database = new_database("postgres")
    database.run(SCHEMA)
    monkeypatch.setenv("DATABASE_URL", database.url)
    run = run_moves(sandbox.write({"invariants.yaml": MANIFEST}), [(1, 1), (2, -15)])
    assert run.issues[0].evidence["tool_call"]["number"] == 2
    assert [row[0] for row in database.rows("SELECT balance FROM accounts")] == [10, 10]


def test_parallel_runs_on_a_server_do_not_take_each_other_for_writers(sandbox, new_database):  # noqa: F811
    suite = """
        import os, psycopg
        from invar_agents import AgentResult, agent_test

        @agent_test(runs=6)
        def test_spends():
            with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
                connection.execute("UPDATE accounts SET balance = balance - 10")
            return AgentResult("go", "Done.")
    """
    sandbox.write({"invariants.yaml": MANIFEST, "test_x.py": suite})
    ran = sandbox.invar("agent", "test", "--jobs", "3", DATABASE_URL=new_database("postgres").run(SCHEMA).url)
    assert ran.exit_code == 0, ran.stdout


def test_no_run_is_made_when_the_database_is_missing(sandbox):
    suite = "from invar_agents import agent_test\n@agent_test()\ndef test_a(): open('ran', 'w')"
    ran = sandbox.write({"invariants.yaml": MANIFEST, "test_x.py": suite}).invar("agent", "test", DATABASE_URL="")
    assert (ran.exit_code, "enabled = false" in ran.stdout, (sandbox.root / "ran").exists()) == (3, True, False)


def test_a_warning_is_repeated_only_by_a_run_that_adds_to_it(sqlite_project):
    sqlite_project.write({"invariants.yaml": MANIFEST + "    severity: warn\n"})
    change(f"sqlite:///{sqlite_project.root / 'app.db'}", 1, -20)
    quiet, loud = run_moves(sqlite_project, [(2, 1)]), run_moves(sqlite_project, [(2, -20)])
    assert (quiet.issues, [issue.evidence["count"] for issue in loud.issues]) == ((), [2])
