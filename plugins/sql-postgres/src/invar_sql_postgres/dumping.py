"""Copying a database through pg_dump, which unlike a template works while others are connected to it."""

import os
import shutil
import subprocess
import tempfile
from typing import Any

from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.sql import SQL, Identifier

from invar_core import OperationError
from invar_sql import DatabaseUrl
from invar_sql_postgres.connections import Connection

# As JSON, since the columns differ from version to version.
_PROPERTIES = """
SELECT to_jsonb(d), pg_encoding_to_char(encoding) FROM pg_database d WHERE datname = %s
"""
_PROVIDERS = {
    "i": SQL("LOCALE_PROVIDER icu ICU_LOCALE {}"),
    "b": SQL("LOCALE_PROVIDER builtin BUILTIN_LOCALE {}"),
}


def can_dump() -> bool:
    return all(map(shutil.which, ("pg_dump", "pg_restore")))


def copy_by_dump(connection: Connection, url: DatabaseUrl, original: str, name: str) -> None:
    """Make the database `name`, which may be left half filled on an error."""
    [(properties, encoding)] = connection.execute(_PROPERTIES, [original])
    creation = SQL("CREATE DATABASE {} TEMPLATE template0 ENCODING {} LC_COLLATE {} LC_CTYPE {} ").format(
        Identifier(name), encoding, properties["datcollate"], properties["datctype"]
    )
    if provider := _PROVIDERS.get(properties.get("datlocprovider")):
        creation += provider.format(properties.get("datlocale") or properties.get("daticulocale"))
    connection.execute(creation)
    connection.execute(SQL("REVOKE ALL ON DATABASE {} FROM PUBLIC").format(Identifier(name)))
    is_superuser = connection.info.parameter_status("is_superuser") == "on"
    if failure := _pipe(conninfo_to_dict(url.escaped), original, name, keeps_owners=is_superuser):
        advice = "Others are connected to it, so it needs pg_dump. Mend that, or close those sessions."
        raise OperationError(url.redact(f"Could not copy {url}: {failure}"), advice, code="cannot_branch")


def _pipe(options: dict[str, Any], original: str, name: str, *, keeps_owners: bool) -> str:
    """What went wrong, or ""."""
    environment = {"PGAPPNAME": "invar", **os.environ}
    if password := options.pop("password", None):
        environment["PGPASSWORD"] = password  # anyone can read a command line
    source, target = (make_conninfo(**options | {"dbname": database}) for database in (original, name))
    dump = ["pg_dump", "--format=custom", "--compress=0", "--no-subscriptions", "--no-publications"]
    dump += ["--lock-wait-timeout=10s", "--no-password", f"--dbname={source}"]
    restore = ["pg_restore", "--single-transaction", "--no-password", f"--dbname={target}"]
    restore += [] if keeps_owners else ["--no-owner", "--no-comments"]
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        with subprocess.Popen(
            dump, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, env=environment
        ) as dumping:
            restored = subprocess.run(restore, stdin=dumping.stdout, stdout=errors, stderr=errors, env=environment)
        errors.seek(0)
        # Further lines may quote a row.
        return (errors.readline().strip() or "pg_dump failed") if dumping.returncode or restored.returncode else ""
