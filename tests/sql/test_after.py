"""`--after` and `--branch`, and the cookbook's example of them."""

import shlex
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from databases import postgres_bin, temporary_database
from invar_sql import Rows
from invar_sql.changes import MAX_COMPARED_ROWS, Earlier, compare

PYTHON = shlex.quote(sys.executable)
SCHEMA = """
CREATE TABLE accounts (id INT, owner TEXT, balance INT);
INSERT INTO accounts VALUES (1, 'Ann', -1), (2, 'Bob', -2), (3, 'Cem', 3);
"""
FILES = {
    "pyproject.toml": '[tool.invar.invariants]\ndatabase = "sqlite:///app.db"\nmask = ["owner"]\n',
    "invariants/debts.sql": "SELECT * FROM accounts WHERE balance < 0",
    "run.py": """
        import os, sqlite3, sys
        print("running")
        sqlite3.connect(os.environ["DATABASE_URL"].removeprefix("sqlite:///")).executescript(sys.argv[1])
    """,
}


@pytest.fixture
def project(sandbox):
    with closing(sqlite3.connect(sandbox.root / "app.db")) as connection:
        connection.executescript(SCHEMA)
    return sandbox.write(FILES)


def after(project, sql, *arguments):
    return project.invar("invariants", "--json", "--after", f"{PYTHON} run.py {shlex.quote(sql)}", *arguments)


def test_one_row_repaired_and_another_broken(project):
    ran = after(project, "UPDATE accounts SET balance = -balance WHERE id > 1")
    (issue,) = ran.issues("invariant_violated")
    assert issue["evidence"]["change"] == {
        "count_before": 2,
        "new_at_least": 1,
        "new_at_most": 1,
        "new_rows": [[3, "***", -3]],
        "old_rows": [[1, "***", -1]],
    }
    assert "1 newly bad, 1 already bad, 1 repaired or changed." in issue["message"]
    assert (ran.exit_code, ran.stderr) == (1, "running\n")


def test_beyond_the_limit_the_report_gives_bounds(project):
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 10 UNION SELECT i + 1 FROM n LIMIT {MAX_COMPARED_ROWS + 5})"
    first = after(project, f"{numbers} INSERT INTO accounts SELECT i, '', -1 FROM n").issues("invariant_violated")[0]
    assert f"{MAX_COMPARED_ROWS + 5:,} newly bad, 2 already bad" in first["message"]
    second = after(project, "INSERT INTO accounts VALUES (4, '', -4)").issues("invariant_violated")[0]
    assert "Between 1 and 8 are newly bad" in second["message"]
    assert second["evidence"]["change"]["new_rows"] == []


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 5))), st.lists(st.tuples(st.integers(0, 5))), st.integers(0, 12))
def test_the_bounds_hold_the_truth(before, now, limit):
    def first(rows):
        return Rows(("a",), tuple(rows[:limit]), len(rows))

    change = compare(Earlier.of(first(before)), first(now))
    new = Counter(now) - Counter(before)
    assert change.new_at_least <= new.total() <= change.new_at_most
    assert Counter(change.new) <= new
    assert Counter(change.old) <= Counter(before)
    assert change.is_exact or max(len(before), len(now)) > limit


def test_a_failing_command_fails_a_run_that_holds_and_the_original_is_untouched(project, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(scratch := tmp_path_factory.mktemp("scratch")))
    original = (project.root / "app.db").read_bytes()
    ran = after(project, "DELETE FROM accounts", "--branch")
    assert ran.exit_code == 0
    assert "debts had 2 rows before, and has none now." in ran.json["notes"]
    ran = project.invar(
        "invariants", "--json", "--branch", "--after", f"{PYTHON} run.py 'DELETE FROM accounts'; exit 7"
    )
    assert (ran.exit_code, ran.issues("command_failed")[0]["evidence"]) == (1, {"exit_code": 7})
    assert (project.root / "app.db").read_bytes() == original
    assert not list(scratch.iterdir())


def test_a_command_is_not_run_without_a_database(project):
    ran = after(project, "", "--database", "sqlite:///typo.db")
    assert (ran.exit_code, ran.stderr) == (3, "")
    assert project.invar("invariants", "--branch").exit_code == 2


def test_a_postgres_branch(project):
    with temporary_database("postgres", project.root) as database:
        database.run(SCHEMA)
        command = f"""{postgres_bin()}/psql -X "$DATABASE_URL" -c 'UPDATE accounts SET balance = -3 WHERE id = 3'"""
        ran = project.invar("invariants", "--json", "--database", database.url, "--branch", "--after", command)
        assert ran.issues("invariant_violated")[0]["evidence"]["rows"] == [[3, "***", -3]]
        assert database.rows("SELECT balance FROM accounts WHERE id = 3") == [(3,)]


def test_the_cookbook_example(sandbox):
    shutil.copytree(Path(__file__).parents[2] / "cookbook/invariants", sandbox.root, dirs_exist_ok=True)
    subprocess.run([sys.executable, "shop.py", "create"], cwd=sandbox.root, check=True)
    ran = sandbox.invar("invariants", "--json", "--branch", "--after", f"{PYTHON} shop.py refund 1 80")
    assert {issue["subject"]: issue["evidence"]["rows"] for issue in ran.json["issues"]} == {
        "no-negative-balance": [[1, "***", -30]],
        "refunds-within-total": [[1, 50, 80]],
    }
    assert sandbox.invar("invariants").exit_code == 0
