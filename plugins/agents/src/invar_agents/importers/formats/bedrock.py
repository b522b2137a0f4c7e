"""Amazon Bedrock's Converse API, where a block's only key says what it is."""

from typing import Any

from invar_agents.importers.formats.blocks import call_block, result_block, text_block
from invar_agents.values import as_text, pick

_HARMLESS = ("image", "document", "video", "audio", "cachePoint", "reasoningContent", "searchResult")
_KINDS = ("text", "toolUse", "toolResult", "guardContent", "citationsContent", *_HARMLESS)


def messages(items: list[Any]) -> list[Any]:
    if not any(_kind(block) in _KINDS for item in items for block in _blocks(item)):
        return items
    return [{**item, "content": list(map(_block, _blocks(item)))} if _blocks(item) else item for item in items]


def _blocks(item: object) -> list[Any]:
    is_turn = isinstance(item, dict) and item.get("role") != "tool"
    return content if is_turn and isinstance(content := pick(item, "content"), list) else []


def _kind(block: object) -> str | None:
    return next(iter(block)) if isinstance(block, dict) and len(block) == 1 and "type" not in block else None


def _block(block: Any) -> Any:
    if (kind := _kind(block)) is None:
        return block
    body = block[kind]
    if kind == "toolUse":
        return call_block(body.get("toolUseId"), body.get("name"), body.get("input"))
    if kind == "toolResult":
        values = [pick(part, "json", "text", default=part) for part in body.get("content") or ()]
        output = values[0] if len(values) == 1 else "\n".join(map(as_text, values))
        return result_block(
            body.get("toolUseId"), output, is_error=pick(body, "status", default="success") != "success"
        )
    if kind == "citationsContent":
        return text_block("".join(part["text"] for part in body.get("content") or ()))
    if kind == "guardContent":
        return text_block(pick(body.get("text"), "text", default=""))
    return text_block(body) if kind == "text" else text_block("") if kind in _HARMLESS else {"type": kind}
