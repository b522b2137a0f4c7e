"""What the SDK's items say about tool calls and replies."""

import re
from collections.abc import Iterable
from typing import Any

from invar_agents.adapters.base import (
    CALL_ITEMS,
    ITEMS,
    Recording,
    as_text,
    item_error,
    pick,
    read_blocks,
    read_call_item,
)

# An item has no status for a function tool: the SDK answers the model with one of these texts instead.
# The last is an MCP server's.
_SDK_FAILURE = re.compile(
    r"An error occurred while (running the tool|parsing tool arguments)|Tool '.*' (timed out after|not found)"
    r"|Tool execution was not approved|Error executing tool "
)


def is_answer(item: Any) -> bool:
    return pick(item, "type") in ("tool_call_output_item", "handoff_output_item", "tool_search_output_item")


def answer_error(raw: Any, output: Any) -> str | None:
    blocks = [output] if isinstance(output, dict) and output.get("type") == "text" else output  # as from an MCP server
    text = as_text(blocks) if isinstance(blocks, str | list) else ""
    return item_error(raw, output) or (text if _SDK_FAILURE.match(text) else None)


def read_model_item(recording: Recording, raw: Any, *, scope: object = None, agent: str = "", speaks: bool) -> None:
    """Record one item that a model made. It is a reply only if its agent `speaks` to the user."""
    kind = pick(raw, "type", default="function_call" if pick(raw, "name") else "message")
    if kind in CALL_ITEMS or kind == "mcp_approval_request":
        read_call_item(recording, raw, scope=scope, agent=agent)
    elif kind == "message":
        text = read_blocks(recording, pick(raw, "content"), "a message of the model")
        recording.said(text * speaks)
    elif kind == "mcp_list_tools":
        recording.offered(pick(tool, "name") for tool in pick(raw, "tools", default=()))
    elif kind not in ITEMS and kind != "compaction":
        recording.missed(f"the model gave an item of the unknown type {kind!r}")


def name_of(tool: Any) -> str:
    from agents import ComputerTool

    return "computer" if isinstance(tool, ComputerTool) else str(tool.name)


def tools_of(agent: Any) -> Iterable[str] | None:
    """The names of the tools of an agent and of those that it can reach. None if a server has not listed its own."""
    from agents import Agent, Handoff, HostedMCPTool

    names: list[str] = []
    agents = [agent]
    for member in agents:
        reached = [pick(tool, "_agent_instance") for tool in member.tools]
        for tool in member.tools:
            if not isinstance(tool, HostedMCPTool):
                names.append(name_of(tool))
            elif isinstance(allowed := tool.tool_config.get("allowed_tools"), list):
                names += allowed
            else:
                return None
        for handoff in member.handoffs:
            names.append(Handoff.default_tool_name(handoff) if isinstance(handoff, Agent) else handoff.tool_name)
            reached.append(reference() if (reference := pick(handoff, "_agent_ref")) else handoff)
        for server in member.mcp_servers:
            if (listed := pick(server, "cached_tools")) is None:
                return None
            names += (tool.name for tool in listed)
        agents += [other for other in reached if isinstance(other, Agent) and not any(other is seen for seen in agents)]
    return names
