"""The blocks into which other formats are translated."""

from typing import Any


def text_block(text: object) -> dict[str, Any]:
    return {"type": "text", "text": text}


def call_block(call_id: object, name: object, arguments: object) -> dict[str, Any]:
    """Without an id, the answers go to the calls of that name in order."""
    return {"type": "tool_use", "id": call_id or name, "name": name, "input": arguments}


def result_block(call_id: object, output: object, *, is_error: bool = False) -> dict[str, Any]:
    return {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": is_error}
