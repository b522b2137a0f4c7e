"""What the init plugin gives."""

from collections.abc import Iterator

from invar_core import Effect, Operation, hookimpl


@hookimpl
def invar_operations() -> Iterator[Operation]:
    yield Operation(
        name="init",
        summary="Set a project up for coding agents. Adds instructions and pre-commit hooks, and keeps what is there.",
        run="invar_init.commands:init",
        render="invar_init.commands:render",
        effect=Effect.WRITE,
        is_offered=False,
    )
    yield Operation(
        name="dev sync",
        summary="Refresh the instruction blocks that init wrote, after Invar or its plugins change.",
        run="invar_init.commands:sync",
        render="invar_init.commands:render",
        effect=Effect.WRITE,
        is_offered=False,
    )
