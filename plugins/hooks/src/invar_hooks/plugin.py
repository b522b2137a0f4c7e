"""What the hooks plugin gives. Its program is `invar-hook`, since `invar` loads every plugin before it answers."""

from collections.abc import Iterator

from invar_core import SettingsTable, hookimpl


@hookimpl
def invar_settings() -> Iterator[SettingsTable]:
    stricter = {"tries": "higher", "idle_seconds": "any"}
    yield SettingsTable(name="hooks", model="invar_hooks.settings:HookSettings", stricter=stricter)
