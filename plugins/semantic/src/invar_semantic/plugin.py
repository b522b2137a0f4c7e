"""What the semantic plugin gives."""

from collections.abc import Iterator

from invar_core import SettingsTable, hookimpl


@hookimpl
def invar_settings() -> Iterator[SettingsTable]:
    yield SettingsTable(name="query", model="invar_semantic.catalog.settings:QuerySettings")
