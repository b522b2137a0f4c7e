"""What the python-nav plugin gives."""

from collections.abc import Iterator

from invar_core import Effect, Operation, ProtocolPart, hookimpl

_SUMMARIES = {
    "sig": "Show the signatures and contracts of a Python file or symbol, without the bodies.",
    "map": "List a project's functions and classes, the most used first.",
    "refs": "Find every reference to a Python symbol, through aliases and re-exports.",
}


@hookimpl
def invar_operations() -> Iterator[Operation]:
    for name, summary in _SUMMARIES.items():
        module = f"invar_python_nav.{name}"
        yield Operation(name=name, summary=summary, run=f"{module}:run", render=f"{module}:render", effect=Effect.READ)


@hookimpl
def invar_protocol() -> Iterator[ProtocolPart]:
    summary = "Before you read whole Python files, try `invar map`, `invar sig` and `invar refs`."
    yield ProtocolPart(name="navigation", summary=summary, text="invar_python_nav.protocol:text", order=20)
