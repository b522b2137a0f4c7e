"""What the agents-langgraph plugin gives."""

from collections.abc import Iterator

from invar_core import AgentAdapter, hookimpl


@hookimpl
def invar_agent_adapters() -> Iterator[AgentAdapter]:
    yield AgentAdapter(
        name="langgraph",
        summary="LangGraph graphs and LangChain agents.",
        load="invar_agents_langgraph.adapter:LangGraphAdapter",
    )
