"""The messages that need no translation: OpenAI's chat and Responses APIs, and Anthropic's Messages."""

from collections.abc import Mapping
from typing import Any

from invar_agents.adapters.base import ITEMS, pick, role_of
from invar_agents.adapters.messages import ROLES
from invar_agents.importers.reading import keys_of
from invar_agents.result import Gap

_BODY_KEYS = ("content", "tool_calls", "function_call", "refusal")


def messages(items: list[Any]) -> list[Any]:
    """The last reader, so it refuses what no other has put in this form."""
    found = [item for item in items if not isinstance(item, Gap | Exception)]
    for number, message in enumerate(found, 1):
        if not isinstance(pick(message, "role", "type"), str):
            raise ValueError(f"item {number} has no role{keys_of(message)}")
        if (role := pick(message, "role")) is not None and role_of(message) not in ROLES:
            raise ValueError(f"item {number} has the role {role!r}, which is not one of {', '.join(ROLES)}")
        content = pick(message, "content")
        for block in content if isinstance(content, list) and role_of(message) == "assistant" else ():
            if isinstance(block, Mapping) and not {"type", "text"} & set(block):
                raise ValueError(f"item {number} has a block with no type{keys_of(block)}")
    if not any(role_of(message) in ITEMS or pick(message, *_BODY_KEYS) is not None for message in found):
        raise ValueError(f"no item has a message's content{keys_of(next(iter(found), None))}")
    return items
