"""What the dask plugin gives."""

from collections.abc import Iterator

from invar_core import ExecutorFactory, hookimpl


@hookimpl
def invar_executors() -> Iterator[ExecutorFactory]:
    yield ExecutorFactory(
        name="dask", summary="The workers of a Dask cluster.", start="invar_dask.executor:DaskExecutor"
    )
