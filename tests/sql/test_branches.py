"""A branch goes away, however the process that made it ends."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from databases import temporary_database
from invar_core import Context, Kernel
from invar_sql import DatabaseUrl, branch_names, load_backend
from projects import INVAR

WRITE = """
import os, duckdb
duckdb.connect(os.environ["DATABASE_URL"].removeprefix("duckdb:///")).execute("INSERT INTO t VALUES (-1)")
"""
HOLD_A_BRANCH = """
import pathlib, sys, invar_core, invar_sql
context = invar_core.Context(kernel=invar_core.Kernel("."), base=pathlib.Path.cwd())
with invar_sql.load_backend(context, sys.argv[1]).branch() as url:
    print(url.secret, flush=True)
    input()
"""


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def database(request, sandbox, tmp_path_factory, monkeypatch):
    sandbox.write({"invariants/debts.sql": "SELECT a FROM t WHERE a < 0"})
    with temporary_database(request.param, sandbox.root) as made:
        scratch = str(tmp_path_factory.mktemp("scratch"))
        monkeypatch.setenv("TMPDIR", scratch)
        monkeypatch.setattr(tempfile, "tempdir", scratch)
        yield made.run("CREATE TABLE t (a INT)")


def exists(copy, database):
    if database.file:
        return DatabaseUrl(copy).file.parent.exists()
    return (copy.rpartition("/")[2],) in database.server.run("SELECT datname FROM pg_database")


@contextmanager
def waiting_on_a_branch(database, root):
    command = "setsid sh -c 'echo $$ $DATABASE_URL; exec sleep 600' & wait"
    arguments = [INVAR, "invariants", "--database", database.url, "--branch", "--after", command]
    with subprocess.Popen(arguments, cwd=root, stderr=subprocess.PIPE, text=True) as process:
        pid, copy = process.stderr.readline().split()
        try:
            assert exists(copy, database)
            yield process, int(pid), copy
        finally:
            if process.poll() in (None, -signal.SIGKILL):
                with suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)


def branch_once(database, root):
    with load_backend(Context(kernel=Kernel(root), base=root), database.url).branch():
        pass


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_command_and_removes_the_copy(database, sandbox, stop):
    with waiting_on_a_branch(database, sandbox.root) as (process, pid, copy):
        process.send_signal(stop)
        assert process.wait(60) == 130
    assert not exists(copy, database)
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_a_killed_run_leaves_neither_its_command_nor_its_copy(database, sandbox):
    with waiting_on_a_branch(database, sandbox.root) as (process, pid, copy):
        process.kill()
        deadline = time.monotonic() + 60
        while exists(copy, database) or Path(f"/proc/{pid}").exists():
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_the_next_branch_of_that_database_removes_what_a_killed_process_left(database, sandbox):
    script = [sys.executable, "-c", HOLD_A_BRANCH, database.url]
    with subprocess.Popen(
        script, cwd=sandbox.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        copy = process.stdout.readline().strip()
        branch_once(database, sandbox.root)
        process.kill()
    with temporary_database(database.engine, sandbox.root) as other:
        branch_once(other, sandbox.root)
    if database.server:
        with database.server.connect(copy.rpartition("/")[2]):
            branch_once(database, sandbox.root)
    assert exists(copy, database)
    branch_once(database, sandbox.root)
    assert not exists(copy, database)


def test_only_a_name_from_this_machine_can_be_abandoned(monkeypatch):
    script = "from invar_sql.backend_kit import branch_name; print(branch_name('shop'), end='')"
    name = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert branch_names.is_abandoned(name, "shop")
    assert not branch_names.is_abandoned(f"{name}_kept", "shop")
    monkeypatch.setattr(branch_names, "_process_table", lambda: ("elsewhere",))
    assert not branch_names.is_abandoned(name, "shop")


@pytest.mark.parametrize("database", ["duckdb"], indirect=True)
def test_a_command_writes_to_a_duckdb_branch(database, sandbox):
    original, command = database.file.read_bytes(), shlex.join([sys.executable, "-c", WRITE])
    ran = sandbox.invar("invariants", "--json", "--database", database.url, "--branch", "--after", command)
    assert ran.issues("invariant_violated")[0]["evidence"]["change"]["new_rows"] == [[-1]]
    assert database.file.read_bytes() == original
    assert not list(Path(tempfile.gettempdir()).iterdir())
