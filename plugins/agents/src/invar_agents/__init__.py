"""Tests of what an agent does."""

from typing import TYPE_CHECKING

from invar_agents.hookspecs import RunWatcher
from invar_core import lazy_exports

if TYPE_CHECKING:
    from invar_agents.observation import Observation, tool_finished
    from invar_agents.result import AgentResult, ToolCall
    from invar_agents.testing import agent_test
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "observation": ["Observation", "tool_finished"],
            "result": ["AgentResult", "ToolCall"],
            "testing": ["agent_test"],
        },
    )

__all__ = [
    "AgentResult",
    "Observation",
    "RunWatcher",
    "ToolCall",
    "agent_test",
    "tool_finished",
]
