"""Claude Code's transcripts, and what it prints with `--output-format stream-json`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from invar_agents.result import Gap
from invar_agents.values import as_text, pick

_BOOKKEEPING = (
    *("summary", "system", "file-history-snapshot", "queue-operation", "progress", "attachment", "custom-title"),
    *("ai-title", "last-prompt", "permission-mode", "agent-name", "tag", "pr-link", "stream_event", "rate_limit_event"),
    *("tool_progress", "tool_use_summary", "auth_status", "subagent_token_usage"),
)
_STARTS_AN_AGENT = ("Task", "Agent", "Workflow")
# Claude Code writes these in the user's name.
_NOT_TYPED = re.compile(
    r"\s*(<(local-command-\w+|bash-stdout|bash-stderr|task-notification)>|\[Request interrupted by user"
    r"|<system-reminder>(?s:(?!</system-reminder>).)*</system-reminder>\s*\Z)"
)
_REFUSED = "<tool_use_error>InputValidationError"  # the tool never ran
_MISSING = Gap("some calls of a subagent are not in the recording", "calls")


def companions(file: Path, item: Any) -> list[Path]:
    """A subagent's transcript lies in a folder that is named after the session, or beside the session's own."""
    agent = pick(pick(item, "toolUseResult"), "agentId")
    if not (isinstance(agent, str) and re.fullmatch(r"[\w-]{1,100}", agent)):
        return []
    folders = (file.with_suffix("") / "subagents", file.parent)
    found = [folder / f"agent-{agent}{suffix}" for folder in folders for suffix in (".jsonl", ".meta.json")]
    return [path for path in found if path != file and path.is_file()]


def messages(items: list[Any]) -> list[Any]:
    if not any(map(_is_turn, items)):
        return items
    # A resumed session writes earlier lines again.
    lines = {pick(item, "uuid", default=(number,)): item for number, item in enumerate(items)}
    return list(_Session(list(lines.values())).read())


class _Session:
    def __init__(self, items: list[Any]) -> None:
        self._items, turns = items, list(filter(_is_turn, items))
        is_subagents_own = all(map(_is_nested, turns))
        self._own = [turn for turn in turns if is_subagents_own or not _is_nested(turn)]
        # Each block of one answer has a line of its own, and every line repeats the answer's tokens.
        last_line = {pick(turn["message"], "id", default=id(turn)): turn for turn in turns}
        self._counted = {id(turn) for turn in last_line.values()}
        self._outcomes = {
            block.get("tool_use_id"): pick(turn, "toolUseResult", "tool_use_result")
            for turn in turns
            for block in _blocks(turn, "tool_result")
        }
        answers = (block for turn in turns for block in _blocks(turn, "tool_result"))
        self._refused = {it.get("tool_use_id") for it in answers if as_text(it.get("content")).startswith(_REFUSED)}
        self._subagents = {} if is_subagents_own else self._by_call(turns)

    def _by_call(self, turns: list[Any]) -> dict[object, list[Any]]:
        """The lines of each subagent, by the call that started it.

        A stream names that call. A transcript names the agent, as the call's outcome does. In an older transcript, the
        subagent's first line repeats the call's prompt, and each later line names the one before it.
        """
        by_agent = {pick(outcome, "agentId"): call for call, outcome in self._outcomes.items()}
        by_prompt = defaultdict(list)
        for block in (block for turn in turns for block in _blocks(turn, "tool_use") if _starts_an_agent(block)):
            by_prompt[as_text(pick(block.get("input"), "prompt"))].append(block.get("id"))
        by_line: dict[object, object] = {}
        found: dict[object, list[Any]] = {}
        for line in filter(_is_nested, self._items):
            call = line.get("parent_tool_use_id") or (line.get("agentId") and by_agent.get(line["agentId"]))
            call = call or (line.get("parentUuid") and by_line.get(line["parentUuid"]))
            if not call and _is_turn(line) and (waiting := by_prompt.get(as_text(line["message"].get("content")))):
                call = waiting.pop(0)
            by_line[line.get("uuid")] = call
            found.setdefault(call or None, []).extend([line] * _is_turn(line))
        return found

    def read(self) -> Iterator[Any]:
        own = set(map(id, self._own))
        local = {id(turn) for turn, after in pairwise(self._own) if _is_local_command(turn, after)}
        for item in self._items:
            if pick(item, "type") == "result":
                error = pick(item, "result") or "; ".join(map(str, item.get("errors") or ())) or pick(item, "subtype")
                yield from [RuntimeError(error)] if item.get("is_error") else []
            elif not _is_turn(item):
                is_harmless = pick(item, "type") in _BOOKKEEPING or (pick(item, "agentType") and "type" not in item)
                yield from [] if is_harmless else [item]
            elif id(item) not in own:
                continue
            elif _is_api_error(item):
                yield from [RuntimeError(as_text(item["message"].get("content")))] if item is self._own[-1] else []
            else:
                role = "system" if id(item) in local else _role(item)
                yield {"role": role, "content": item["message"].get("content"), **self._usage(item)}
                yield from self._started_in(item)
        # Where these belong among the calls is not known.
        if any(_blocks(line, "tool_use") for lines in self._subagents.values() for line in lines):
            yield Gap("a subagent's calls belong to no call that is in the recording", "calls")

    def _started_in(self, turn: Any) -> Iterator[Any]:
        for call in _blocks(turn, "tool_use"):
            outcome, lines = self._outcomes.get(call.get("id")), self._subagents.pop(call.get("id"), [])
            has_started = _starts_an_agent(call) and call.get("id") not in self._refused
            if not (lines or has_started or pick(outcome, "agentId")):
                continue
            made = sum(len(_blocks(line, "tool_use")) for line in lines)
            total = pick(outcome, "totalToolUseCount")
            has_ended = bool(lines) and (pick(outcome, "status") in (None, "completed") or _is_last_word(lines[-1]))
            if made < total if isinstance(total, int) else not has_ended:
                yield _MISSING
            name = pick(call.get("input"), "subagent_type", default="subagent")
            for line in lines:
                yield from self._nested(line, name)

    def _nested(self, line: Any, name: str) -> Iterator[Any]:
        """What a subagent is told and says is no turn and no reply."""
        blocks = [{**block, "agent": name} for block in _blocks(line) if block.get("type") != "text"]
        if line["type"] == "assistant":
            yield {"role": "assistant", "content": blocks, **self._usage(line)}
        elif any(block.get("type") == "tool_result" for block in blocks):
            yield {"role": "user", "content": blocks}
        yield from self._started_in(line)

    def _usage(self, turn: Any) -> dict[str, Any]:
        return {key: turn["message"].get(key) for key in ("usage", "model") if id(turn) in self._counted}


def _role(turn: Any) -> str:
    is_written_for_user = turn["type"] == "user" and _NOT_TYPED.match(as_text(turn["message"].get("content")))
    is_meta = turn.get("isMeta") or turn.get("isCompactSummary") or turn.get("isSynthetic") or is_written_for_user
    return "system" if is_meta and not _blocks(turn, "tool_result") else str(turn["type"])


def _is_local_command(turn: Any, after: Any) -> bool:
    """Claude Code itself answers a command such as /clear. One that expands to a prompt is a turn."""
    said, answer = (as_text(line["message"].get("content")).lstrip() for line in (turn, after))
    return said.startswith("<command-") and answer.startswith("<local-command-std")


def _blocks(turn: Any, kind: str = "") -> list[dict[str, Any]]:
    content = turn["message"].get("content")
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    return [block for block in blocks if not kind or block.get("type") == kind]


def _starts_an_agent(call: dict[str, Any]) -> bool:
    return call.get("name") in _STARTS_AN_AGENT


def _is_api_error(turn: Any) -> bool:
    """Claude Code writes the error's text in the model's name. A transcript and a stream mark it differently."""
    return bool(turn.get("isApiErrorMessage") or (turn["type"] == "assistant" and turn.get("error")))


def _is_last_word(line: Any) -> bool:
    return bool(line["message"].get("stop_reason") == "end_turn")


def _is_turn(item: Any) -> bool:
    return (
        isinstance(item, dict) and item.get("type") in ("user", "assistant") and isinstance(item.get("message"), dict)
    )


def _is_nested(line: Any) -> bool:
    return bool(pick(line, "isSidechain") or pick(line, "parent_tool_use_id"))
