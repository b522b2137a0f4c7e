"""Libraries that need more than the policy: those that write where reading would do, and database drivers."""

import logging
import os
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from functools import reduce, wraps
from importlib.machinery import ExtensionFileLoader, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from invar_python.confinement.policy import Effect

with suppress(ImportError):  # Python can be built without it
    import sqlite3

# What opens a connection, by module. With no names, every function of the module may.
_NATIVE_DRIVERS = {
    "psycopg": ("connect", "Connection.connect", "AsyncConnection.connect"),
    "psycopg2": ("_connect",),
    "MySQLdb.connections": ("Connection.__init__",),
    "mysql.connector.connection_cext": ("CMySQLConnection._open_connection",),
    "mariadb.connections": ("Connection.__init__",),
    "pymssql": ("connect",),
    "pyodbc": ("connect",),
    "oracledb": ("connect", "create_pool"),
    "cx_Oracle": ("connect", "Connection", "SessionPool"),
    "ibm_db": ("connect", "pconnect"),
    "adbc_driver_manager": ("AdbcDatabase",),
    "apsw": ("Connection",),
    "duckdb": (),
}
_WRITING_PRAGMAS = ("user_version", "application_id", "schema_version", "auto_vacuum")
_WAL_VERSION_OFFSET = 18


def divert_log_files(is_private: Callable[[str], bool]) -> None:
    """No verdict rests on a log, so a module that sets up a log file is checked, and its records are dropped."""
    original = logging.FileHandler._open

    def _open(handler: logging.FileHandler) -> Any:
        if not is_private(os.path.realpath(handler.baseFilename)):
            handler.baseFilename = os.devnull
        return original(handler)

    logging.FileHandler._open = _open  # type: ignore[assignment,method-assign]


def open_sqlite_read_only(
    is_private: Callable[[str], bool], on_read: Callable[[str], None], on_write: Callable[[str], None]
) -> None:
    """SQLite opens a file for writing even to read it. So the user's are opened read-only, and a write is reported."""
    if "sqlite3" not in sys.modules:
        return
    original = sqlite3.connect

    @wraps(original)
    def connect(database: Any, *arguments: Any, **options: Any) -> Any:
        path, query = _sqlite_file(os.fsdecode(database), is_uri=options.get("uri", False))
        if not path or is_private(path) or not Path(path).is_file():
            connection = original(database, *arguments, **options)
            connection.set_authorizer(_authorizer("", set(), is_private, on_write))
            return connection
        on_read(path)
        on_read(f"{path}-wal")
        with Path(path).open("rb") as file:
            is_wal = file.read(_WAL_VERSION_OFFSET + 1)[_WAL_VERSION_OFFSET:] == b"\2"
        # A reader of a write-ahead log makes that log if there is none, unless it is told that nobody writes.
        query |= {"immutable": "1"} if is_wal and not Path(f"{path}-wal").exists() else {"readonly_shm": "1"}
        address = f"{Path(path).as_uri()}?{urlencode(query | {'mode': 'ro'})}"
        options["uri"] = True
        connection = original(address, *arguments, **options)
        with suppress(sqlite3.Error), closing(sqlite3.Cursor(connection)) as cursor:
            names = {row[0] for row in cursor.execute("SELECT name FROM sqlite_master")}
            connection.set_authorizer(_authorizer(path, names, is_private, on_write))
        return connection

    sqlite3.connect = sqlite3.dbapi2.connect = connect


def _sqlite_file(database: str, *, is_uri: bool) -> tuple[str, dict[str, str]]:
    query = {}
    if is_uri and database.startswith("file:"):
        parts = urlsplit(database)
        database, query = unquote(parts.path), dict(parse_qsl(parts.query))
        database = database.removeprefix("/") if os.name == "nt" else database
    is_in_memory = database in ("", ":memory:") or query.get("mode") == "memory"
    return "" if is_in_memory else os.path.realpath(database), query


def sqlite_file_to_write(database: Any) -> str:
    """For the audit event of a connection. Empty if it is in memory or read-only."""
    path, query = _sqlite_file(os.fsdecode(database), is_uri=True)
    return "" if query.get("mode") == "ro" else path


def _authorizer(
    protected: str, names: set[str], is_private: Callable[[str], bool], on_write: Callable[[str], None]
) -> Callable[..., int]:
    rows = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)
    creations = [getattr(sqlite3, f"SQLITE_CREATE_{kind}") for kind in ("TABLE", "INDEX", "VIEW", "TRIGGER", "VTABLE")]

    def authorize(action: int, name: str | None, value: str | None, schema: str | None, _: str | None) -> int:
        written = ""
        if action == sqlite3.SQLITE_ATTACH:
            written = sqlite_file_to_write(name or "")
        elif action == sqlite3.SQLITE_PRAGMA and protected and value:
            if str(name).lower() == "journal_mode":
                return sqlite3.SQLITE_IGNORE
            written = protected if str(name).lower() in _WRITING_PRAGMAS else ""
        elif action == sqlite3.SQLITE_ALTER_TABLE:
            written = protected if name == "main" else ""
        elif schema == "main" and name != "sqlite_master":
            # `CREATE TABLE IF NOT EXISTS` changes nothing where it exists. `DROP` asks as a `DELETE` too.
            written = protected if action in rows or (action in creations and name not in names) else ""
        if not written or is_private(written):
            return sqlite3.SQLITE_OK
        on_write(written)
        return sqlite3.SQLITE_DENY

    return authorize


def stop_native_drivers(stop: Callable[[Effect], NoReturn]) -> None:
    """Where the kernel does not watch them. They open their files and sockets in C, which raises no audit event."""

    def disarm(module: ModuleType) -> None:
        if (names := _NATIVE_DRIVERS.get(module.__name__)) is None:
            return
        effect = Effect(f"open a database with {module.__name__.partition('.')[0]}", "native")
        functions = [name for name, value in vars(module).items() if callable(value) and not isinstance(value, type)]
        for name in names or functions:
            *owners, attribute = name.split(".")
            with suppress(AttributeError):
                setattr(reduce(getattr, owners, module), attribute, lambda *_, **__: stop(effect))

    def disarm_after(execute: Callable[[Any, ModuleType], None]) -> Callable[[Any, ModuleType], None]:
        def exec_module(loader: Any, module: ModuleType) -> None:
            execute(loader, module)
            disarm(module)

        return exec_module

    for name in _NATIVE_DRIVERS.keys() & sys.modules.keys():
        disarm(sys.modules[name])
    for loader in (SourceFileLoader, ExtensionFileLoader):
        loader.exec_module = disarm_after(loader.exec_module)  # type: ignore[assignment,method-assign]
