"""Throw-away databases on every engine. MySQL 8 is the `mysqld` in INVAR_TEST_MYSQLD, or else on the PATH.

Import both fixtures into a conftest.py or a test module: `from databases import database, new_database`.
`database` runs a test once on each engine, and `new_database("postgres")` makes one on the engine that is named.
Each process starts a server when it first needs one, and stops it when it exits.
"""

import atexit
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

from requirements import require

ENGINES = ("sqlite", "postgres", "duckdb", "mariadb", "mysql")
PASSWORD = "throw-away-secret"
_USER = "invar"


@dataclass(frozen=True)
class Server:
    engine: str
    port: int
    folder: Path  # The server may write here.

    def url(self, name):
        scheme = "postgresql" if self.engine == "postgres" else "mysql"
        return f"{scheme}://{_USER}:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def connect(self, name=None):
        address = {"host": "127.0.0.1", "port": self.port, "user": _USER, "password": PASSWORD, "autocommit": True}
        if self.engine == "postgres":
            import psycopg

            return psycopg.connect(**address, dbname=name or "postgres")
        import pymysql

        flags = pymysql.constants.CLIENT.MULTI_STATEMENTS
        return pymysql.connect(**address, database=name, client_flag=flags, ssl_disabled=self.engine == "mariadb")

    def run(self, sql, name=None):
        with closing(self.connect(name)) as connection, connection.cursor() as cursor:
            cursor.execute(sql)
            while cursor.nextset():
                pass
            return list(cursor.fetchall()) if cursor.description else []


@dataclass(frozen=True)
class Database:
    engine: str
    url: str
    name: str
    file: Path | None = None
    server: Server | None = None

    def run(self, script):
        """Run set-up statements, and commit them."""
        if self.engine == "sqlite":
            with closing(sqlite3.connect(self.file)) as connection:
                connection.executescript(script)
        else:
            self.rows(script)
        return self

    def rows(self, sql):
        if self.server:
            return self.server.run(sql, self.name)
        driver = sqlite3 if self.engine == "sqlite" else __import__("duckdb")
        with closing(driver.connect(str(self.file))) as connection:
            return connection.execute(sql).fetchall()


@contextmanager
def temporary_database(engine, folder):
    """An empty database. A file engine's is made in `folder`."""
    name = f"test_{uuid.uuid4().hex[:12]}"
    if engine in ("sqlite", "duckdb"):
        file = Path(folder, f"{name}.{engine}")
        yield Database(engine, f"{engine}:///{file}", name, file=file).run("CREATE TABLE t (a INT); DROP TABLE t")
        return
    running = server(engine)
    running.run(f"CREATE DATABASE {name}")
    try:
        yield Database(engine, running.url(name), name, server=running)
    finally:
        running.run(f"DROP DATABASE IF EXISTS {name}" + (" WITH (FORCE)" if engine == "postgres" else ""))


@pytest.fixture
def new_database(tmp_path):
    with ExitStack() as stack:
        yield lambda engine: stack.enter_context(temporary_database(engine, tmp_path))


@pytest.fixture(params=ENGINES)
def database(request, tmp_path):
    with temporary_database(request.param, tmp_path) as made:
        yield made


def postgres_bin():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    return require(found, "PostgreSQL is not installed: apt-get install postgresql")[-1].parent


@cache
def server(engine):
    commands = {"postgres": _postgres, "mariadb": _mariadb, "mysql": _mysql}[engine]
    account, stop_signal = ("postgres", signal.SIGQUIT) if engine == "postgres" else ("mysql", signal.SIGKILL)
    folder = Path(tempfile.mkdtemp(prefix=f"invar-{engine}-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    initialise, serve = commands(folder, port)
    options = {"cwd": folder, "stdin": subprocess.DEVNULL, "stderr": subprocess.STDOUT}
    if os.geteuid() == 0:
        # No server runs as root.
        shutil.chown(folder, account, account)
        options |= {"user": account, "group": account, "extra_groups": []}
    log = folder / "log"
    with log.open("w") as output:
        assert subprocess.run(initialise, stdout=output, **options).returncode == 0, log.read_text()
        process = subprocess.Popen(serve, stdout=output, **options)
    atexit.register(lambda: (process.send_signal(stop_signal), process.wait()))
    # Its own log shows that this server has the port, before anything connects to it.
    deadline = time.monotonic() + 120
    while not any(ready in log.read_text() for ready in ("ready to accept connections", "ready for connections")):
        assert process.poll() is None and time.monotonic() < deadline, log.read_text()
        time.sleep(0.05)
    return Server(engine, port, folder)


def _postgres(folder, port):
    programs, data = postgres_bin(), folder / "data"
    (folder / "password").write_text(PASSWORD)
    access = [f"--username={_USER}", "--auth=scram-sha-256", f"--pwfile={folder}/password"]
    settings = ["--listen_addresses=127.0.0.1", f"--port={port}", "--unix_socket_directories=", "--fsync=off"]
    return (
        [programs / "initdb", "--no-sync", "--encoding=UTF8", "--locale=C", *access, data],
        [programs / "postgres", "-D", data, *settings],
    )


def _mysql_arguments(folder, port):
    """For MySQL and MariaDB: those that every command takes, and those for serving."""
    (folder / "init.sql").write_text(
        f"CREATE USER {_USER}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
        f"GRANT ALL ON *.* TO {_USER}@'127.0.0.1' WITH GRANT OPTION;\n"
    )
    common = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}", "--skip-name-resolve"]
    common += ["--innodb-flush-log-at-trx-commit=0"]
    # Saving statistics in the background would count as a write, at a moment that no test chose.
    common += ["--innodb-stats-persistent=0"]
    address = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
    return common, [*address, f"--init-file={folder}/init.sql", "--character-set-server=utf8mb4"]


def _mariadb(folder, port):
    program = require(shutil.which("mariadbd", path="/usr/sbin"), "MariaDB is missing: apt-get install mariadb-server")
    common, serving = _mysql_arguments(folder, port)
    common += ["--innodb-log-file-size=16M", "--debug-no-sync"]
    return ["mariadb-install-db", *common, "--skip-test-db"], [program, *common, *serving]


def _mysql(folder, port):
    on_path = (shutil.which("mysqld", path=place) for place in os.get_exec_path())
    # MariaDB installs a link of that name.
    found = [program for program in on_path if program and Path(program).resolve().name == "mysqld"]
    advice = "MySQL 8 is missing: install conda-forge's mysql-server, and name its mysqld in INVAR_TEST_MYSQLD"
    program = require(os.environ.get("INVAR_TEST_MYSQLD") or next(iter(found), None), advice)
    common, serving = _mysql_arguments(folder, port)
    common += ["--innodb-redo-log-capacity=16M", "--innodb-doublewrite=OFF", "--skip-log-bin"]
    serving += ["--mysqlx=OFF", "--performance-schema=OFF", f"--secure-file-priv={folder}"]
    return [program, *common, "--initialize-insecure"], [program, *common, *serving]
