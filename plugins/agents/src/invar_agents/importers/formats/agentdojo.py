"""AgentDojo's logs. They are chat messages, but a tool's answer repeats its call, which may have no id."""

from typing import Any

from invar_agents.values import pick


def messages(items: list[Any]) -> list[Any]:
    return [_message(item) if isinstance(item, dict) else item for item in items]


def _message(item: dict[str, Any]) -> dict[str, Any]:
    calls, content = item.get("tool_calls"), item.get("content")
    if isinstance(calls, list) and calls and all(isinstance(pick(call, "function"), str) for call in calls):
        return {**item, "tool_calls": [{**call, "id": call.get("id") or call["function"]} for call in calls]}
    if not isinstance(name := pick(item.get("tool_call"), "function"), str):
        return item
    if isinstance(content, list) and all(pick(block, "type") == "text" for block in content):
        content = "".join(pick(block, "content", "text", default="") for block in content)
    return {**item, "tool_call_id": item.get("tool_call_id") or name, "content": content}
