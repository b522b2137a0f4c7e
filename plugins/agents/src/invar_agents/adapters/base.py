"""What an adapter is built from. This module is public."""

from typing import Any

from attrs import define

from invar_agents.adapters.messages import read_messages
from invar_agents.adapters.recording import Recording
from invar_agents.adapters.waiting import outside_any_loop, wait_for
from invar_agents.observation import agent_finished
from invar_agents.result import AgentResult
from invar_agents.values import as_arguments, as_text, pick

__all__ = [
    "AdapterContext",
    "BaseAdapter",
    "Recording",
    "agent_finished",
    "as_arguments",
    "as_text",
    "outside_any_loop",
    "pick",
    "read_messages",
    "wait_for",
]


@define
class AdapterContext:
    """A prompt, with what the agent returned for it."""

    prompt: str
    raw_result: Any


class BaseAdapter:
    def run(self, agent: Any, prompt: str) -> AgentResult:
        """Run the agent on a prompt, and say what it did."""
        return agent_finished(self.normalize(prompt, agent.run(prompt)))

    def normalize(self, prompt: str, raw_result: Any) -> AgentResult:
        """Say what an agent did from the value that it returned."""
        raise NotImplementedError(f"{type(self).__name__} has no normalize method.")
