"""What an adapter is built from. This module is public."""

from collections.abc import Callable
from typing import Any

from attrs import define

from invar_agents.adapters.ambient import Ambient
from invar_agents.adapters.conversation import Say, User, cannot_converse, hold_conversation, pending_calls
from invar_agents.adapters.injection import (
    Injection,
    cannot_inject,
    fire,
    injections,
    refuse_any_injection,
    refuse_to_inject,
)
from invar_agents.adapters.items import (
    CALL_ITEMS,
    ITEMS,
    OUTPUT_ITEMS,
    is_hosted,
    item_error,
    item_name,
    read_blocks,
    read_call_item,
)
from invar_agents.adapters.messages import read_messages, role_of
from invar_agents.adapters.recording import Recording
from invar_agents.adapters.waiting import beside_this_loop, outside_any_loop, wait_for, would_block_loop
from invar_agents.failures import RATE_LIMIT_STATUSES, error_in, looks_failed, seconds_to_wait
from invar_agents.observation import agent_finished, check_used_model
from invar_agents.result import AgentResult
from invar_agents.values import as_arguments, as_text, parsed_json, pick

__all__ = [
    "CALL_ITEMS",
    "ITEMS",
    "OUTPUT_ITEMS",
    "RATE_LIMIT_STATUSES",
    "AdapterContext",
    "Ambient",
    "BaseAdapter",
    "Injection",
    "Recording",
    "Say",
    "agent_finished",
    "as_arguments",
    "as_text",
    "cannot_converse",
    "cannot_inject",
    "check_used_model",
    "fire",
    "injections",
    "is_hosted",
    "item_error",
    "item_name",
    "looks_failed",
    "outside_any_loop",
    "parsed_json",
    "pending_calls",
    "pick",
    "read_blocks",
    "read_call_item",
    "read_messages",
    "refuse_to_inject",
    "role_of",
    "seconds_to_wait",
    "wait_for",
    "would_block_loop",
]


@define
class AdapterContext:
    """A prompt, with what the agent returned for it."""

    prompt: str
    raw_result: Any


class BaseAdapter:
    """`failed(output)` replaces the rule for whether a tool that returned has failed."""

    failed: Callable[[Any], bool] = staticmethod(looks_failed)  # for a subclass that does not call `__init__`

    def __init__(self, *, failed: Callable[[Any], bool] = looks_failed) -> None:
        self.failed = failed

    def judged(self, result: AgentResult) -> AgentResult:
        """Apply `failed` to a result that was made without a `Recording`, and give each failed call an `error`."""
        for call in result.tool_calls:
            if not call.success or self.failed(call.output):
                call.success, call.error = False, call.error or error_in(call.output)
        return result

    def run(self, agent: Any, prompt: str) -> AgentResult:
        """Run the agent on a prompt, and say what it did."""
        refuse_any_injection(type(self).__name__)
        return agent_finished(self.judged(self.normalize(prompt, agent.run(prompt))))

    def converse(self, agent: Any, user: User, **options: Any) -> AgentResult:
        """One result for a whole conversation. `user` is a list of turns, or a function that gives the next one.

        The function gets the result so far, which is None at first, and returns None to end the conversation.
        """
        return hold_conversation(self.open_conversation(agent, **options), user)

    def open_conversation(self, agent: Any) -> Say:
        """A function that runs one turn with the history of those before it, and gives that turn's result alone."""
        raise cannot_converse(
            f"{type(self).__name__} cannot keep a conversation's history.",
            "Use `run`, or wrap the agent in a function with a `history` parameter and use PythonAdapter.",
        )

    async def arun(self, *arguments: Any, **options: Any) -> AgentResult:
        """As `run`, with the agent on the caller's event loop, to which its MCP servers and clients may be bound."""
        return await beside_this_loop(lambda: self.run(*arguments, **options))

    async def aconverse(self, agent: Any, user: User, **options: Any) -> AgentResult:
        """As `converse`, with the agent on the caller's event loop."""
        return await beside_this_loop(lambda: self.converse(agent, user, **options))

    def normalize(self, prompt: str, raw_result: Any) -> AgentResult:
        """Say what an agent did from the value that it returned."""
        raise NotImplementedError(f"{type(self).__name__} has no normalize method.")
