"""A throw-away copy of a database, made with the original as its template."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg
from psycopg.sql import SQL, Identifier

from invar_core import OperationError
from invar_sql import DatabaseUrl, QueryFailed
from invar_sql.backend_kit import branch_name, is_abandoned
from invar_sql_postgres.connections import Connection, connect, unreachable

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
# Invar's own sessions only read, and autovacuum's have no user.
_OTHER_SESSIONS = """
SELECT count(*) FROM pg_stat_activity
WHERE datname = current_database() AND usesysid IS NOT NULL AND application_name <> current_setting('application_name')
"""
# TRUNCATE counts no rows, but gives the table a new file.
_WRITES = """
SELECT sum(n_tup_ins + n_tup_upd + n_tup_del), sum(pg_relation_filenode(relid)::bigint) FROM pg_stat_user_tables
"""


def write_mark(url: DatabaseUrl) -> object:
    """A session may keep its writes out of the statistics until it ends, so open sessions count, and come first."""
    with connect(url) as connection:
        try:
            return [connection.execute(each).fetchone() for each in (_OTHER_SESSIONS, _WRITES)]
        except psycopg.Error as error:
            raise unreachable(url, error) from None


@contextmanager
def template_copy(url: DatabaseUrl) -> Iterator[DatabaseUrl]:
    with connect(url) as connection:
        original = connection.info.dbname
        try:
            settings = [setting for (setting,) in connection.execute(_SETTINGS)]
        except psycopg.Error as error:
            raise unreachable(url, error) from None
    name, may_exist = branch_name(original), True
    try:
        try:
            with _maintenance(url) as connection:
                _drop_abandoned(connection, original)
                _create(connection, name, original, settings)
        except psycopg.errors.ObjectInUse as error:
            may_exist = False
            advice = "PostgreSQL copies only a database that nobody else is connected to. Close those sessions."
            raise _cannot_copy(url, error, advice) from None
        except psycopg.Error as error:
            raise _cannot_copy(url, error, "Connect as a role that owns the database and has CREATEDB.") from None
        yield url.with_database(name)
    finally:
        if may_exist:
            _drop(url, name)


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


def _create(connection: Connection, name: str, original: str, settings: list[str]) -> None:
    copy = Identifier(name)
    connection.execute(SQL("CREATE DATABASE {} TEMPLATE {}").format(copy, Identifier(original)))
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


def _cannot_copy(url: DatabaseUrl, error: psycopg.Error, advice: str) -> OperationError:
    reason = url.redact(" ".join(str(error).split()))
    return OperationError(f"Could not copy {url}: {reason}", advice, code="cannot_branch")
