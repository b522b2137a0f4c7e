"""What the agents-crewai plugin gives."""

from collections.abc import Iterator

from invar_core import AgentAdapter, hookimpl


@hookimpl
def invar_agent_adapters() -> Iterator[AgentAdapter]:
    yield AgentAdapter(
        name="crewai", summary="CrewAI crews and agents.", load="invar_agents_crewai.adapter:CrewAIAdapter"
    )
