"""Reading what frameworks give: objects or dicts, text or content blocks, arguments or their JSON."""

import json
from collections.abc import Mapping
from typing import Any


def pick(source: Any, *names: str, default: Any = None) -> Any:
    """The first of these keys or attributes that is set.

    >>> pick({"a": None, "b": 0}, "a", "b")
    0
    """
    for name in names:
        value = source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)
        if value is not None:
            return value
    return default


def as_text(content: Any) -> str:
    """Text as it is, content blocks joined, and structured output as JSON.

    >>> as_text([{"type": "text", "text": "Hi"}, {"type": "image"}]), as_text({"id": 7})
    ('Hi', '{"id": 7}')
    """
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and _are_blocks(content):
        return "".join(part if isinstance(part, str) else pick(part, "text", "refusal", default="") for part in content)
    if hasattr(content, "model_dump_json"):
        return str(content.model_dump_json())
    if isinstance(content, dict | list):
        return json.dumps(content, ensure_ascii=False, default=str, skipkeys=True)
    return str(content)


def _are_blocks(items: list[Any]) -> bool:
    blocks = [item for item in items if not isinstance(item, str)]
    if not all(pick(block, "type", "text") and isinstance(pick(block, "text", default=""), str) for block in blocks):
        return False
    return not items or any(
        pick(block, "text", "refusal") is not None or pick(block, "type") in _SILENT for block in blocks
    )


_SILENT = ("tool_use", "tool_call", "function_call", "reasoning", "thinking", "image", "image_url")


def as_arguments(given: Any) -> dict[str, Any]:
    """A tool's arguments. Anything that is not an object, broken JSON too, is kept under "raw".

    >>> as_arguments('{"n": 2}'), as_arguments('{"n'), as_arguments("")
    ({'n': 2}, {'raw': '{"n'}, {})
    """
    parsed = parsed_json(given)
    if isinstance(parsed, Mapping):
        return dict(parsed)
    return {} if parsed is None or parsed == "" else {"raw": given}


def parsed_json(value: Any) -> Any:
    """What JSON text holds. Any other value comes back as it is."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value
