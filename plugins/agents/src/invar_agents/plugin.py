"""What the agents plugin gives."""

from collections.abc import Iterator

from invar_agents import hookspecs
from invar_core import AgentAdapter, hookimpl


@hookimpl
def invar_hookspecs() -> Iterator[object]:
    yield hookspecs


@hookimpl
def invar_agent_adapters() -> Iterator[AgentAdapter]:
    summary = "Callables, and objects with `run`."
    yield AgentAdapter(name="python", summary=summary, load="invar_agents.adapters.python:PythonAdapter")
