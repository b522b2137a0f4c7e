"""A throw-away copy of a database, made with the original as its template."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from psycopg.sql import SQL, Identifier

from invar_core import OperationError
from invar_sql import DatabaseUrl, QueryFailed
from invar_sql_postgres.connections import Connection, connect

# A template's copy gets none of its ALTER DATABASE settings. The role's own come last, and win.
_SETTINGS = """
SELECT unnest(setconfig) FROM pg_db_role_setting
WHERE setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user))
ORDER BY setrole
"""


@contextmanager
def template_copy(url: DatabaseUrl) -> Iterator[DatabaseUrl]:
    name = f"invar_branch_{secrets.token_hex(8)}"
    connection, may_exist = connect(url), True
    try:
        try:
            with connection:
                _create(connection, name)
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


def _create(connection: Connection, name: str) -> None:
    copy = Identifier(name)
    _allow_writes(connection)
    connection.execute(SQL("CREATE DATABASE {} TEMPLATE {}").format(copy, Identifier(connection.info.dbname)))
    # The copy holds the original's data, but not its list of who may connect.
    connection.execute(SQL("REVOKE ALL ON DATABASE {} FROM PUBLIC").format(copy))
    for (setting,) in connection.execute(_SETTINGS).fetchall():
        key, _, value = setting.partition("=")
        if key != "default_transaction_read_only":
            with connection.transaction():
                connection.execute("SELECT set_config(%s, %s, true)", [key, value])
                connection.execute(SQL("ALTER DATABASE {} SET {} FROM CURRENT").format(copy, Identifier(key)))


def _drop(url: DatabaseUrl, name: str) -> None:
    # FORCE ends what the command left connected to the copy.
    statement = f"DROP DATABASE IF EXISTS {name} WITH (FORCE)"
    try:
        with connect(url) as connection:
            _allow_writes(connection)
            connection.execute(statement)
    except (psycopg.Error, QueryFailed) as error:
        message = url.redact(f"Could not remove the copy {name}: {error}")
        raise OperationError(message, f"Run: {statement}", code="branch_left") from None


def _allow_writes(connection: Connection) -> None:
    connection.execute("SET default_transaction_read_only = off; SET statement_timeout = 0")


def _cannot_copy(url: DatabaseUrl, error: psycopg.Error, advice: str) -> OperationError:
    reason = url.redact(" ".join(str(error).split()))
    return OperationError(f"Could not copy {url}: {reason}", advice, code="cannot_branch")
