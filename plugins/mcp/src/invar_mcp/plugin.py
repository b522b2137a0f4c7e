"""What the mcp plugin gives."""

from collections.abc import Iterator

from invar_core import Effect, Operation, hookimpl

# Keeps the project's local plugins out of the process whose standard streams carry the protocol.
INVAR_SERVER = True


@hookimpl
def invar_operations() -> Iterator[Operation]:
    yield Operation(
        name="mcp",
        summary="Serve the tools to an agent, over MCP on standard input and output.",
        run="invar_mcp.command:run",
        render="invar_mcp.command:render",
        effect=Effect.EXECUTE,
        people_only=True,
    )
