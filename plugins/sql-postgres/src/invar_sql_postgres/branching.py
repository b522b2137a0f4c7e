"""A throw-away copy of a database, made with the original as its template where nobody is connected to that."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.sql import SQL, Identifier

from invar_core import OperationError
from invar_sql import DatabaseUrl, QueryFailed
from invar_sql.backend_kit import branch_name, is_abandoned
from invar_sql_postgres.connections import Connection, connect, unreachable
from invar_sql_postgres.detour import PostgresDetour, is_local
from invar_sql_postgres.dumping import can_dump, copy_by_dump

# A template's copy gets none of its ALTER DATABASE settings. The role's own come last, and win.
_SETTINGS = """
SELECT unnest(setconfig) FROM pg_db_role_setting
WHERE setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user))
ORDER BY setrole
"""
# The maintenance database may lack the object, and then refuses the setting for its own session.
_NAMES_AN_OBJECT = ("default_text_search_config", "default_table_access_method")
_IDLE_DATABASES = """
SELECT datname FROM pg_database
WHERE datdba = (SELECT oid FROM pg_roles WHERE rolname = current_user)
  AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE datid = pg_database.oid)
"""
# Autovacuum's sessions have no user.
_SESSIONS = "SELECT application_name FROM pg_stat_activity WHERE datname = %s AND usesysid IS NOT NULL"
_LEAVING_SECONDS = 0.5
_COPY_ATTEMPTS = 12
_ADVICE = {
    "55006": "Close those sessions, or put pg_dump and pg_restore on the PATH, which copy a database that is in use.",
    "25006": "The server is read-only, as a standby is. Give the URL of one that can be written to.",
    "42501": "Connect as a role that owns the database and has CREATEDB.",
    "53100": "Make room on the server's disk.",
}


@contextmanager
def template_copy(url: DatabaseUrl) -> Iterator[DatabaseUrl]:
    with connect(url) as connection:
        original = connection.info.dbname
        try:
            settings = [setting for (setting,) in connection.execute(_SETTINGS)]
        except psycopg.Error as error:
            raise unreachable(url, error) from None
    name, may_exist = branch_name(original), False
    try:
        try:
            with _maintenance(url) as connection:
                _drop_abandoned(connection, original)
                may_exist = True
                try:
                    _create(connection, url, name, original)
                except psycopg.Error as error:
                    may_exist = error.sqlstate is None  # the server's answer was lost
                    raise
                _configure(connection, name, settings)
        except psycopg.Error as error:
            raise _cannot_copy(url, error) from None
        yield url.with_database(name)
    finally:
        if may_exist:
            _drop(url, name)


@contextmanager
def checkpoint(url: DatabaseUrl) -> Iterator[Callable[[], bool]]:
    """A second copy takes the branch's name. Neither step is possible while a session stays on the branch."""
    name = _database_name(url)

    def restore() -> bool:
        with suppress(psycopg.Error), _maintenance(url) as connection:
            if _is_vacated(connection, name):
                connection.execute(SQL("DROP DATABASE {}").format(Identifier(name)))
                renaming = SQL("ALTER DATABASE {} RENAME TO {}")
                connection.execute(renaming.format(Identifier(_database_name(saved)), Identifier(name)))
                return True
        return False

    with _maintenance(url) as connection:
        can_copy = connection.info.dbname != name and _is_vacated(connection, name)
    if can_copy:
        with template_copy(url) as saved:
            yield restore
    else:
        yield lambda: False


def detour_to(url: DatabaseUrl, copy: DatabaseUrl) -> PostgresDetour:
    with connect(url) as connection:
        server, is_encrypted = connection.info, connection.pgconn.ssl_in_use
        name, host, port, address = server.dbname, server.host, server.port, server.hostaddr or server.host
        is_tls_optional = server.get_parameters().get("sslmode", "prefer") in ("allow", "prefer")
    # The relay declines TLS. That is harmless only on this machine, and only if the server does without.
    can_relay = not is_encrypted or (is_tls_optional and is_local(address) and _connects_in_clear(copy))
    return PostgresDetour(url, copy, name=name, host=host, port=port, addresses={address} if can_relay else set())


def _connects_in_clear(url: DatabaseUrl) -> bool:
    with suppress(QueryFailed):
        connect(DatabaseUrl(f"{url.secret}{'&' if '?' in url.escaped else '?'}sslmode=disable")).close()
        return True
    return False


def _database_name(branch: DatabaseUrl) -> str:
    return str(conninfo_to_dict(branch.escaped)["dbname"])


def _others(connection: Connection, database: str) -> bool:
    """Whether anyone but Invar, whose sessions are brief, is connected."""
    ours = connection.info.parameter_status("application_name")
    # A URL that names an application gives that name to the agent's sessions too.
    return any(name != ours or ours != "invar" for (name,) in connection.execute(_SESSIONS, [database]))


def _is_vacated(connection: Connection, database: str) -> bool:
    """A session outlasts its client by a moment."""
    deadline = time.monotonic() + _LEAVING_SECONDS
    while (is_used := _others(connection, database)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not is_used


@contextmanager
def _maintenance(url: DatabaseUrl) -> Iterator[Connection]:
    """Outside the original where possible, since a session there keeps others from copying it at the same time."""
    try:
        connection = connect(url.with_database("postgres"))
    except QueryFailed:
        connection = connect(url)
    with connection:
        connection.execute("SET default_transaction_read_only = off; SET statement_timeout = 0")
        yield connection


def _drop_abandoned(connection: Connection, original: str) -> None:
    for (name,) in connection.execute(_IDLE_DATABASES).fetchall():
        if is_abandoned(name, original):
            with suppress(psycopg.Error):
                connection.execute(SQL("DROP DATABASE IF EXISTS {}").format(Identifier(name)))


def _create(connection: Connection, url: DatabaseUrl, name: str, original: str) -> None:
    """The server waits 5 s for other sessions to end. Parallel runs may read the original for longer."""
    for attempt in range(1, _COPY_ATTEMPTS + 1):
        if can_dump() and not _is_vacated(connection, original):
            copy_by_dump(connection, url, original, name)
            return
        try:
            connection.execute(SQL("CREATE DATABASE {} TEMPLATE {}").format(Identifier(name), Identifier(original)))
            return
        except psycopg.errors.ObjectInUse:
            if attempt == _COPY_ATTEMPTS or (_others(connection, original) and not can_dump()):
                raise


def _configure(connection: Connection, name: str, settings: list[str]) -> None:
    copy = Identifier(name)
    # The copy holds the original's data, but not its list of who may connect.
    connection.execute(SQL("REVOKE ALL ON DATABASE {} FROM PUBLIC").format(copy))
    for setting in settings:
        key, _, value = setting.partition("=")
        if key == "default_transaction_read_only":
            continue
        with connection.transaction():
            if key in _NAMES_AN_OBJECT:
                connection.execute(SQL("ALTER DATABASE {} SET {} = {}").format(copy, Identifier(key), value))
            else:
                # FROM CURRENT keeps a list, such as search_path, from being quoted as one item.
                connection.execute("SELECT set_config(%s, %s, true)", [key, value])
                connection.execute(SQL("ALTER DATABASE {} SET {} FROM CURRENT").format(copy, Identifier(key)))


def _drop(url: DatabaseUrl, name: str) -> None:
    # FORCE ends what the command left connected to the copy.
    statement = f"DROP DATABASE IF EXISTS {name} WITH (FORCE)"
    try:
        with _maintenance(url) as connection:
            connection.execute(statement)
    except (psycopg.Error, QueryFailed) as error:
        message = url.redact(f"Could not remove the copy {name}: {error}")
        raise OperationError(message, f"Run: {statement}", code="branch_left") from None


def _cannot_copy(url: DatabaseUrl, error: psycopg.Error) -> OperationError:
    advice = _ADVICE.get(error.sqlstate or "", "The server's log may say more.")
    reason = url.redact(" ".join(str(error).split()))
    return OperationError(f"Could not copy {url}: {reason}", advice, code="cannot_branch")
