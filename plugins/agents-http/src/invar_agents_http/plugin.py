"""What the agents-http plugin gives."""

from collections.abc import Iterator

from invar_core import AgentAdapter, hookimpl


@hookimpl
def invar_agent_adapters() -> Iterator[AgentAdapter]:
    yield AgentAdapter(
        name="http", summary="An agent behind an HTTP endpoint.", load="invar_agents_http.adapter:HttpAdapter"
    )
