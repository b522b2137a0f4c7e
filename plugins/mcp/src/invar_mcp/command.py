"""`invar mcp`."""

import signal
import sys

from attrs import frozen, validators

from invar_core import Context, parameter


@frozen(kw_only=True)
class ServeRequest:
    read_only: bool = parameter("Offer only the tools that write no file and run none of your code.", default=False)
    tools: tuple[str, ...] = parameter(
        "Offer exactly these tools: names or globs, such as guard,doc_* or *.", default=()
    )
    defer_after: float = parameter(
        "Seconds after which a check answers with a run_id and goes on in the background.",
        default=40.0,
        validator=validators.ge(0),
    )


@frozen
class Served:
    pass


def run(request: ServeRequest, context: Context) -> Served:
    sys.dont_write_bytecode |= request.read_only
    # Unwinding would wait for the SDK's thread that reads stdin. The runners end with this process however it ends.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    from invar_mcp.server import serve

    serve(context.root, read_only=request.read_only, patterns=request.tools, defer_after=request.defer_after)
    return Served()


def render(_output: Served) -> str:
    return ""
