"""What the dev plugin gives."""

from collections.abc import Iterator

from invar_core import Effect, Operation, hookimpl


@hookimpl
def invar_operations() -> Iterator[Operation]:
    yield Operation(
        name="dev new-plugin",
        summary="Write a new plugin package, with a working example and its tests.",
        run="invar_dev.scaffold:new_plugin",
        render="invar_dev.scaffold:render",
        effect=Effect.WRITE,
        is_offered=False,
    )
