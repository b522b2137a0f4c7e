"""What the agents-sql plugin gives."""

from collections.abc import Iterator

from invar_agents import RunWatcher
from invar_core import SettingsTable, hookimpl


@hookimpl
def invar_settings() -> Iterator[SettingsTable]:
    stricter = {"enabled": "higher", "branch": "higher"}
    yield SettingsTable(name="agents-sql", model="invar_agents_sql.watcher:Settings", stricter=stricter)


@hookimpl
def invar_run_watchers() -> Iterator[RunWatcher]:
    yield RunWatcher(
        name="invariants",
        summary="Gives each run its own branch of the database, and checks the invariants on it after each tool call.",
        prepare="invar_agents_sql.watcher:prepare",
        watch="invar_agents_sql.watcher:watch",
        before_import="invar_agents_sql.watcher:before_import",
    )
