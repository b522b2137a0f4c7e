"""What the dask plugin gives."""

from collections.abc import Iterator

from invar_core import ExecutorFactory, SettingsTable, hookimpl


@hookimpl
def invar_settings() -> Iterator[SettingsTable]:
    yield SettingsTable(name="dask", model="invar_dask.settings:Settings", stricter={"*": "any"})


@hookimpl
def invar_executors() -> Iterator[ExecutorFactory]:
    yield ExecutorFactory(
        name="dask", summary="The workers of a Dask cluster.", start="invar_dask.executor:DaskExecutor", is_remote=True
    )
