"""Claude Code's transcripts, and what it prints with `--output-format stream-json`."""

from collections.abc import Iterator
from typing import Any

from invar_agents.result import Gap
from invar_agents.values import as_text, pick

_BOOKKEEPING = (
    *("summary", "system", "file-history-snapshot", "queue-operation", "progress", "attachment", "custom-title"),
    *("ai-title", "last-prompt", "permission-mode", "agent-name", "tag", "pr-link", "stream_event", "rate_limit_event"),
)
_STARTS_AN_AGENT = ("Task", "Agent")
_NESTED = Gap("the calls of a subagent were not read", "calls")


def messages(items: list[Any]) -> list[Any]:
    turns = [item for item in items if _is_turn(item)]
    return list(_read(items, turns)) if turns else items


def _read(items: list[Any], turns: list[Any]) -> Iterator[Any]:
    is_subagents_own = all(map(_is_nested, turns))
    # Each block of one answer has a line of its own, and every line repeats the answer's tokens.
    last_line = {pick(turn["message"], "id", default=id(turn)): turn for turn in turns}
    counted = {id(turn) for turn in last_line.values()}
    # A resumed session writes earlier lines again.
    for item in {pick(item, "uuid", default=number): item for number, item in enumerate(items)}.values():
        if pick(item, "type") == "result":
            yield from [RuntimeError(pick(item, "result", "subtype"))] if item.get("is_error") else []
        elif not _is_turn(item):
            yield from [] if pick(item, "type") in _BOOKKEEPING else [item]
        elif _is_nested(item) and not is_subagents_own:
            yield _NESTED
        elif item.get("isApiErrorMessage"):
            yield from [RuntimeError(as_text(item["message"].get("content")))] if item is turns[-1] else []
        else:
            content = item["message"].get("content")
            role = "system" if item.get("isMeta") or item.get("isCompactSummary") else item["type"]
            yield {"role": role, "content": content, "usage": pick(id(item) in counted and item["message"], "usage")}
            if isinstance(content, list) and any(pick(block, "name") in _STARTS_AN_AGENT for block in content):
                yield _NESTED


def _is_turn(item: Any) -> bool:
    return (
        isinstance(item, dict) and item.get("type") in ("user", "assistant") and isinstance(item.get("message"), dict)
    )


def _is_nested(turn: Any) -> bool:
    return bool(turn.get("isSidechain") or turn.get("parent_tool_use_id"))
