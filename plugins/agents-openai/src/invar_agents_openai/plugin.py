"""What the agents-openai plugin gives."""

from collections.abc import Iterator

from invar_core import AgentAdapter, hookimpl


@hookimpl
def invar_agent_adapters() -> Iterator[AgentAdapter]:
    yield AgentAdapter(
        name="openai_agents",
        summary="Agents of the OpenAI Agents SDK.",
        load="invar_agents_openai.adapter:OpenAIAgentsAdapter",
    )
