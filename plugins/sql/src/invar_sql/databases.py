"""From a URL to the backend that serves it, and to a child process that is to use it."""

import os
import re

from attrs import evolve

from invar_core import Context, InvariantBackend, UsageError, nearest, resolve
from invar_sql.backend import Backend
from invar_sql.settings import InvariantSettings
from invar_sql.uninstalled import PLUGINS_BY_SCHEME
from invar_sql.urls import DatabaseUrl

_FILE_SCHEMES = ("sqlite", "sqlite3", "duckdb")
_EXAMPLES = "such as sqlite:///app.db, duckdb:///orders.csv or postgresql://user@host/name"


def load_backend(context: Context, database: str | None = None) -> Backend:
    """The backend for `database`, else for the settings' URL, else for DATABASE_URL. It has not yet connected.

    The backend of a branch is `type(backend)(url)`. Raises `UsageError`.
    """
    settings = context.settings("invariants", InvariantSettings)
    if database is not None:
        url = DatabaseUrl(database.strip(), context.base)
    elif configured := settings.database:
        url = DatabaseUrl(configured.strip(), context.root)
    elif inherited := os.environ.get("DATABASE_URL", "").strip():
        url = DatabaseUrl(inherited, context.base)
    else:
        advice = f"Give a URL, {_EXAMPLES}, in DATABASE_URL or `database` in [tool.invar.invariants]."
        raise UsageError("No database is named.", advice, code="no_database")
    # What is not a URL is not repeated: there is no telling where its password is.
    if not re.fullmatch(r"[a-z][a-z0-9._-]*", url.scheme):
        raise UsageError("The database is not given as a URL.", f"Write one, {_EXAMPLES}.", code="bad_database")
    url = evolve(url, readable=tuple(context.root / path for path in settings.readable_paths))
    backend: Backend = resolve(_descriptor(url.scheme, context).load)(url)
    if database is not None and (url.scheme in _FILE_SCHEMES or url.secret.partition("://")[2].startswith("/")):
        context.path(str(url.file))
    return backend


def _descriptor(scheme: str, context: Context) -> InvariantBackend:
    installed: list[InvariantBackend] = list(context.collect("invar_invariant_backends").values())
    serving = [backend for backend in installed if scheme in backend.schemes]
    if len(serving) > 1:
        names = " and ".join(backend.name for backend in serving)
        raise UsageError(f"The backends {names} both claim {scheme}:// URLs.", "Remove one.", code="name_clash")
    if serving:
        return serving[0]
    schemes = sorted(known_scheme for backend in installed for known_scheme in backend.schemes)
    advice = f"{nearest(scheme, schemes)} Install a plugin for it, or use one of: {', '.join(schemes)}.".strip()
    if plugin := PLUGINS_BY_SCHEME.get(scheme):
        advice = f"Install the plugin {plugin}. If it is installed, `invar plugins` says why it did not load."
    raise UsageError(f"No installed plugin gives a backend for {scheme}:// URLs.", advice, code="plugin_missing")


def child_environment(url: DatabaseUrl) -> dict[str, str]:
    """This process's environment, with a DATABASE_URL that names the database from any folder."""
    scheme, _, rest = url.secret.partition("://")
    text = url.secret
    if url.scheme in _FILE_SCHEMES and not rest.startswith("//"):
        text = DatabaseUrl.of_file(scheme, url.file).secret + "".join(rest.partition("?")[1:])
    return {**os.environ, "DATABASE_URL": text}
