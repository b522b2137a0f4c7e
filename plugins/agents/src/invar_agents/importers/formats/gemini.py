"""Gemini's contents, in the spelling of its REST API or of its Python SDK."""

from typing import Any

from invar_agents.importers.formats.blocks import call_block, result_block, text_block
from invar_agents.values import pick

_HARMLESS = {
    "thought",
    "thoughtsignature",
    "inlinedata",
    "filedata",
    "videometadata",
    "mediaresolution",
    "partmetadata",
}
_ROLES = {"model": "assistant", "function": "user", "tool": "user", None: "user"}
_CODE_TOOL = "code_execution"


def messages(items: list[Any]) -> list[Any]:
    return [_message(item) if _is_content(item) else item for item in items]


def _is_content(item: object) -> bool:
    parts = item.get("parts") if isinstance(item, dict) and "content" not in item else None
    return isinstance(parts, list) and not any(isinstance(part, dict) and "type" in part for part in parts)


def _message(item: dict[str, Any]) -> dict[str, Any]:
    role, blocks = item.get("role"), [block for part in item["parts"] for block in _blocks(part)]
    return {**item, "role": _ROLES.get(role, role), "content": blocks, "parts": None}


def _blocks(part: Any) -> list[Any]:
    if isinstance(part, str):
        return [part]
    fields = {key.replace("_", "").lower(): value for key, value in part.items() if value is not None}
    silent = _HARMLESS | {"text"} if fields.get("thought") else _HARMLESS
    return [_block(kind, body) for kind, body in fields.items() if kind not in silent]


def _block(kind: str, body: Any) -> dict[str, Any]:
    if kind == "functioncall":
        return call_block(body.get("id"), body.get("name"), body.get("args"))
    if kind == "functionresponse":
        return result_block(body.get("id") or body.get("name"), body.get("response"))
    if kind in ("toolcall", "toolresponse"):  # of a tool that the provider runs
        name = str(pick(body, "toolType", "tool_type", default="")).lower().removesuffix("_web")
        if kind == "toolcall":
            return call_block(body.get("id"), name, body.get("args"))
        return result_block(body.get("id") or name, body.get("response"))
    if kind == "executablecode":
        return call_block(None, _CODE_TOOL, body)
    if kind == "codeexecutionresult":
        return result_block(_CODE_TOOL, body.get("output"), is_error=body.get("outcome") != "OUTCOME_OK")
    return text_block(body) if kind == "text" else {"type": kind}
