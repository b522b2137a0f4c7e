"""What each agent sends to a hook, and how it wants the answer.

This module, like all that `invar-hook` imports before it needs a check, keeps to the standard library: it runs before
every tool call.
"""

import json
import re
from pathlib import Path
from typing import Any, Literal, NamedTuple

Moment = Literal["start", "tool", "edit", "stop"]

HOOK_FILES = {"claude": ".claude/settings.json", "cursor": ".cursor/hooks.json", "codex": ".codex/hooks.json"}

_MOMENTS: dict[str, Moment] = {"sessionstart": "start", "pretooluse": "tool", "posttooluse": "edit", "stop": "stop"}
_PATH_KEYS = ("file_path", "notebook_path", "path")
_READING_TOOLS = ("Read", "Grep", "Glob")
_PATCHED = re.compile(r"^[ \t]*\*\*\* (?:Add File|Update File|Delete File|Move to): (.+?)\s*$", re.MULTILINE)


class Event(NamedTuple):
    """`files` are those that the tool changes. `is_retry` means that a stop hook has already sent the agent back."""

    agent: str
    moment: Moment
    session: str
    cwd: Path
    command: str
    files: list[Path]
    is_retry: bool
    is_aborted: bool


class Answer(NamedTuple):
    """Text for the agent refuses the tool, or sends the agent back to work."""

    to_agent: str = ""
    to_person: str = ""


def read_event(agent: str, data: bytes) -> Event:
    payload = json.loads(data)
    if not isinstance(payload, dict) or str(payload.get("hook_event_name")).lower() not in _MOMENTS:
        raise ValueError("the input is no SessionStart, PreToolUse, PostToolUse or Stop event")
    tool, given = payload.get("tool_name"), payload.get("tool_input") or {}
    cwd = Path.cwd() / (given.get("working_directory") or payload.get("cwd") or "")
    command = given.get("command") or ""
    names = [given[key] for key in _PATH_KEYS if given.get(key) and tool not in _READING_TOOLS]
    if tool == "apply_patch":
        names, command = patched_files(command), ""
    return Event(
        agent="cursor" if "cursor_version" in payload else agent,  # Cursor also runs Claude Code's hooks
        moment=_MOMENTS[payload["hook_event_name"].lower()],
        session=str(payload.get("conversation_id") or payload.get("session_id")),
        cwd=cwd,
        command=command,
        files=[cwd / name for name in names],
        is_retry=bool(payload.get("stop_hook_active") or payload.get("loop_count")),
        is_aborted=payload.get("status") in ("aborted", "error"),
    )


def patched_files(patch: str) -> list[str]:
    return _PATCHED.findall(patch)


def reply(agent: str, moment: Moment | None, answer: Answer) -> dict[str, Any]:
    if agent == "cursor":
        return _reply_to_cursor(moment, answer)
    output: dict[str, Any] = {"systemMessage": answer.to_person} if answer.to_person else {}
    if not answer.to_agent:
        return output  # never "allow", which would skip the person's own permission rules
    if moment != "tool":
        return {"decision": "block", "reason": answer.to_agent, **output}
    denial = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": answer.to_agent}
    return {"hookSpecificOutput": denial, **output}


def _reply_to_cursor(moment: Moment | None, answer: Answer) -> dict[str, Any]:
    if moment == "tool":
        if answer.to_agent:
            return {"permission": "deny", "agent_message": answer.to_agent, "user_message": answer.to_agent}
        return {"permission": "allow", **({"user_message": answer.to_person} if answer.to_person else {})}
    # At these moments Cursor has no field for the person, so the agent carries the message.
    text = answer.to_agent or (answer.to_person and f"Change nothing for this, but tell the user: {answer.to_person}")
    return {"followup_message" if moment == "stop" else "additional_context": text} if text else {}
