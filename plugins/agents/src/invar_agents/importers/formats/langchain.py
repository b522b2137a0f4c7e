"""LangChain's messages, from `messages_to_dict`, `dumpd` or `model_dump`."""

from typing import Any

from invar_agents.values import pick


def messages(items: list[Any]) -> list[Any]:
    return [_message(item) if isinstance(item, dict) else item for item in items]


def _message(item: dict[str, Any]) -> dict[str, Any]:
    if item.get("lc") and isinstance(item.get("kwargs"), dict):
        item = {**item["kwargs"], "type": item["id"][-1]}
    elif set(item) == {"type", "data"} and pick(item["data"], "content") is not None:
        item = {**item["data"], "type": item["type"]}
    elif "additional_kwargs" not in item:
        return item
    if kind := item.get("type"):
        item = {**item, "type": kind.removesuffix("Chunk").removesuffix("Message").lower()}
    if pick(item, "tool_calls") or pick(item, "invalid_tool_calls"):
        return {**item, "tool_call_chunks": None}
    # Older versions keep the calls only as the provider sent them.
    extra = dict(item.get("additional_kwargs") or {})
    calls = {key: extra.pop(key) for key in ("tool_calls", "function_call") if key in extra}
    return {**item, **calls, "additional_kwargs": extra}
