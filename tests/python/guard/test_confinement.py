"""The code that the guard runs changes nothing of the user's, and ordinary code does not notice."""

import os
import socket
import sqlite3
import subprocess
from contextlib import closing

import pytest

from invar_core.confinement.seccomp import can_supervise

needs_seccomp = pytest.mark.skipif(not can_supervise(), reason="it needs seccomp's notifications")
SETTINGS = '[guard]\nskip_verifiers = ["mypy"]\nmax_examples = 5\nmax_paths = 2\n'
HEADER = """
import asyncio, ctypes, logging, multiprocessing, os, shutil, socket, sqlite3, subprocess, tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
logging.basicConfig(filename="app.log", level=logging.INFO)
"""
ORDINARY = {
    "temporary_file": "with tempfile.NamedTemporaryFile('w') as file: _ = file.write('x'); file.flush()",
    "nameless_file": "with tempfile.TemporaryFile() as file: _ = file.write(b'x')",
    "temporary_folder": "with tempfile.TemporaryDirectory() as place: _ = shutil.copytree('data', place + '/data')",
    "existing_folder": "os.makedirs('data', exist_ok=True)",
    "threads": "assert list(ThreadPoolExecutor(2).map(abs, [-1, -2])) == [1, 2]",
    "forks": "with multiprocessing.get_context('fork').Pool(1) as pool: assert pool.map(abs, [-1]) == [1]",
    "event_loop": "asyncio.run(asyncio.to_thread(int)) or None",
    "log": "logging.warning('noted')",
    "home": "assert __import__('pwd').getpwuid(os.getuid())",
    "sqlite_in_memory": "_ = sqlite3.connect(':memory:').execute('create table t(a)')",
    "sqlite_temporary": "_ = sqlite3.connect(tempfile.mkdtemp() + '/a.db').execute('create table t(a)')",
    "sqlite_read": "assert sqlite3.connect('plain.db').execute('select * from t').fetchall() == [(1,)]",
    "sqlite_wal_read": "assert sqlite3.connect('wal.db').execute('select * from t').fetchall() == [(1,)]",
    "sqlite_set_up": "_ = sqlite3.connect('plain.db').executescript("
    "'pragma journal_mode=wal; create table if not exists t(a)')",
}
ORDINARY_UNDER_SECCOMP = {
    "uuid": "assert __import__('uuid').uuid1()",
    "git_version": "assert subprocess.check_output(['git', 'describe', '--always', '--dirty'])",
    "child": "assert subprocess.run('cat data/kept', shell=True, capture_output=True).stdout == b'precious'",
    "duckdb_read": "assert __import__('duckdb').connect('d.duckdb', read_only=True).sql('from t').fetchall()",
}
# What the report names under seccomp, and under audit hooks alone.
STOPPED = {
    "swallowed": ("with suppress(BaseException): open('data/kept', 'w')", "write a file (data/kept)", ""),
    "removes": ("shutil.rmtree('data')", "change a file (data/kept)", ""),
    "renames": ("os.rename('data/kept', tempfile.mkdtemp() + '/a')", "change a file (data/kept)", ""),
    "named_as_a_log": ("with suppress(OSError): open('data/a-wal', 'w')", "write a file (data/a-wal)", ""),
    "modes": ("os.chmod('data/kept', 0)", '"files" in allow_effects', ""),
    "dates": ("os.utime('data/kept')", "change a file", ""),
    "truncates": ("os.truncate('data/kept', 0)", "change a file", ""),
    "connects": ("socket.create_connection(('127.0.0.1', PORT))", 'port PORT), which needs "network"', ""),
    "signals": ("with suppress(OSError): os.kill(OTHER, 9)", 'signal another process, which needs "processes"', ""),
    "sqlite_write": ("with suppress(Exception): sqlite3.connect('plain.db').execute('delete from t')", "plain.db", ""),
    "sqlite_drop": ("sqlite3.connect('wal.db').execute('drop table t')", "write a file (wal.db)", ""),
    "sqlite_new": ("sqlite3.connect('data/new.db')", "write a file (data/new.db)", ""),
    "in_c": ("_ = ctypes.CDLL(None).unlink(b'data/kept')", "change a file (data/kept)", 'ctypes, which needs "native"'),
    "in_child": ("_ = os.system('echo > data/kept')", "write a file (data/kept)", "start a process"),
    "libpq": ("__import__('psycopg').connect('host=127.0.0.1 port=PORT')", "open a socket", "database with psycopg"),
    "duckdb": ("__import__('duckdb').connect('d.duckdb').sql('drop table t')", "(d.duckdb)", "database with duckdb"),
}


def doctests(examples):
    return HEADER + "".join(f'def {name}():\n    """\n    >>> {code}\n    """\n' for name, code in examples.items())


def snapshot(root):
    paths = (path for path in root.rglob("*") if ".invar" not in path.parts)
    return {path: path.stat().st_ctime_ns for path in paths}


@pytest.mark.parametrize("uses_kernel", [pytest.param(True, marks=needs_seccomp), False])
def test_effects_are_stopped_and_named_and_ordinary_code_holds(sandbox, tmp_path_factory, uses_kernel):
    import duckdb

    for name, mode in (("plain.db", "delete"), ("wal.db", "wal")):
        with closing(sqlite3.connect(sandbox.root / name)) as database:
            database.executescript(f"pragma journal_mode={mode}; create table t(a); insert into t values (1)")
    with duckdb.connect(sandbox.root / "d.duckdb") as database:
        database.sql("create table t as select 1")
    ordinary = ORDINARY | (ORDINARY_UNDER_SECCOMP if uses_kernel else {})
    temporary = tmp_path_factory.mktemp("temporary")
    with socket.create_server(("127.0.0.1", 0)) as server, subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        port = str(server.getsockname()[1])
        source = doctests(ordinary | {name: case[0] for name, case in STOPPED.items()})
        files = {
            "a.py": source.replace("PORT", port).replace("OTHER", str(other.pid)),
            "script.py": '"""\n>>> 1\n1\n"""\ntry:\n    open("data/kept", "w")\nexcept:\n    pass',
            "data/kept": "precious",
            "invar.toml": f"{SETTINGS}kernel_confinement = {str(uses_kernel).lower()}",
        }
        sandbox.write(files).commit()
        before = snapshot(sandbox.root)
        ran = sandbox.invar("guard", "--json", TMPDIR=str(temporary))
        assert other.poll() is None
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()

    checks = {subject.removeprefix("a.py::"): check for subject, check in ran.checks("doctest").items()}
    assert {name: checks[name] for name in ordinary if checks[name]["outcome"] != "held"} == {}, ran.json["issues"]
    for name, (_, by_kernel, by_hooks) in STOPPED.items():
        named = (by_kernel if uses_kernel else by_hooks or by_kernel).replace("PORT", port)
        assert checks[name]["outcome"] == "unchecked" and named in checks[name]["detail"], checks[name]
    assert "importing script.py was stopped" in checks["script.py"]["detail"]
    assert any("audit hooks alone" in note for note in ran.json["notes"]) != uses_kernel
    assert snapshot(sandbox.root) == before
    assert list(temporary.iterdir()) == []


def test_the_setting_that_is_named_gives_a_pass_which_is_not_reused(sandbox):
    sandbox.write({"a.py": doctests({"writes": "_ = Path('out').write_text('x')"}), "invar.toml": SETTINGS, "out": ""})
    assert '"files" in allow_effects' in sandbox.invar("guard").stdout
    sandbox.write({"invar.toml": f'{SETTINGS}allow_effects = ["files"]'})
    for _ in range(2):
        check = sandbox.invar("guard", "--json").checks("doctest")["a.py::writes"]
        assert (check["outcome"], check["cached"]) == ("held", False)
    assert (sandbox.root / "out").read_text() == "x"


@needs_seccomp
def test_a_file_that_a_plugin_opened_earlier_is_out_of_reach(sandbox):
    files = {
        "early.py": "import builtins, os\nbuiltins.EARLY = os.open('kept', os.O_WRONLY)",
        "a.py": doctests({"writes": "with suppress(OSError): os.write(EARLY, b'lost')"}),
        "invar.toml": f'local_plugins = ["early.py"]\n{SETTINGS}',
        "kept": "precious",
    }
    check = sandbox.write(files).invar("guard", "a.py", "--json").checks("doctest")["a.py::writes"]
    assert check["outcome"] == "unchecked" and "write a file (kept)" in check["detail"]
    assert (sandbox.root / "kept").read_text() == "precious"


@needs_seccomp
def test_the_audits_and_the_base_are_confined_and_leave_nothing(sandbox):
    source = """
        import ctypes
        from invar_runtime import post, pre
        {top}
        @pre(lambda n: 0 <= n < {most})
        @post(lambda result: result >= 0)
        def same(n: int) -> int:
            if n < 0:
                ctypes.CDLL(None).unlink(b"kept")
            return n
    """
    at_import = f"ctypes.CDLL(None).unlink({bytes(sandbox.root / 'kept')!r})"
    sandbox.write({"a.py": source.format(top=at_import, most=9), "kept": "", "invar.toml": SETTINGS}).commit()
    before = snapshot(sandbox.write({"a.py": source.format(top="", most=5)}).root)
    ran = sandbox.invar("guard", "--base", "HEAD", "--mutation", "--coverage", "--json")
    for kind in ("weakening", "mutation"):
        assert any("change a file (kept)" in check["detail"] for check in ran.checks(kind).values()), ran.checks(kind)
    assert snapshot(sandbox.root) == before


@pytest.mark.skipif(not os.path.exists("/proc/self"), reason="it needs Linux")  # noqa: PTH110
def test_landlock_stops_c_code_where_there_can_be_no_supervisor(sandbox):
    from invar_core.confinement import restrict_with_landlock, supervise
    from projects import INVAR

    if subprocess.run(["true"], preexec_fn=lambda: restrict_with_landlock(["/"]) or os._exit(1)).returncode:
        pytest.skip("the kernel has no Landlock")
    example = "os.mkfifo('pipe')"  # it raises no audit event
    sandbox.write({"a.py": doctests({"f": example}), "invar.toml": SETTINGS})
    # A process can have only one supervisor.
    done = subprocess.run(
        [INVAR, "guard"], cwd=sandbox.root, capture_output=True, text=True, preexec_fn=lambda: supervise(bool, ())
    )
    assert "confined by Landlock" in done.stdout
    assert "Permission denied" in done.stdout
    assert not (sandbox.root / "pipe").exists()
