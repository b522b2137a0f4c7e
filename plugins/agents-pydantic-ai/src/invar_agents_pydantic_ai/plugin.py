"""What the agents-pydantic-ai plugin gives."""

from collections.abc import Iterator

from invar_core import AgentAdapter, hookimpl


@hookimpl
def invar_agent_adapters() -> Iterator[AgentAdapter]:
    yield AgentAdapter(
        name="pydantic_ai", summary="Pydantic AI agents.", load="invar_agents_pydantic_ai.adapter:PydanticAIAdapter"
    )
