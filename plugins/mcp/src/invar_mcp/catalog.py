"""The kernel's tools as MCP describes them, and the two that fetch a deferred check."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from attrs import field, frozen, validators
from mcp.types import Tool, ToolAnnotations

from invar_core import Effect, UsageError, nearest
from invar_mcp.runners import Json
from invar_mcp.sizing import CAPPED_SCHEMA

STATUS, WAIT = "invar_guard_status", "invar_guard_wait"
DEFAULT_WAIT_MS, MAX_WAIT_MS = 8000, 50_000

_TEXT, _FLAG, _NUMBER = {"type": "string"}, {"type": "boolean"}, {"type": "integer"}
_RUN = {
    "run_id": _TEXT,
    "tool": _TEXT,
    "accepted_at": _TEXT,
    "is_blocked": _FLAG,
    "poll_after_ms": _NUMBER,
    "progress": {"type": "object", "properties": {"done": _NUMBER, "total": _NUMBER}},
}
_DEFERRAL = {"mode": _TEXT, "path": _TEXT, "changed": _FLAG, "timeout_reason": _TEXT}


@frozen
class StatusRequest:
    run_id: str


@frozen
class WaitRequest:
    run_id: str
    wait_ms: int = field(default=DEFAULT_WAIT_MS, validator=validators.ge(0))


@frozen(kw_only=True)
class Entry:
    """One of the kernel's tools."""

    name: str
    description: str
    input_schema: Json
    output_schema: Json
    effect: Effect = field(converter=Effect)

    @property
    def is_checking(self) -> bool:
        return {"is_blocked", "summary", "checks", "issues"} <= set(self.output_schema["properties"])

    @property
    def can_be_deferred(self) -> bool:
        return self.is_checking and self.effect != Effect.READ

    def as_tool(self) -> Tool:
        output = self.output_schema | {"properties": self.output_schema["properties"] | {"capped": CAPPED_SCHEMA}}
        return Tool(
            name=self.name,
            description=self.description,
            input_schema=self.input_schema,
            output_schema=_or_deferred(output) if self.can_be_deferred else output,
            annotations=_hints(self.effect),
        )


def chosen(entries: Iterable[Entry], patterns: Iterable[str]) -> dict[str, Entry]:
    wanted = _globs(patterns) or ["*"]
    return {entry.name: entry for entry in entries if any(fnmatchcase(entry.name, glob) for glob in wanted)}


def refuse_unmatched(entries: Iterable[Entry], patterns: Iterable[str]) -> None:
    names = [*(entry.name for entry in entries), STATUS, WAIT]
    for glob in _globs(patterns):
        if not any(fnmatchcase(name, glob) for name in names):
            advice = f"{nearest(glob, names)} `invar tools` lists them; --read-only leaves only those marked [read]."
            raise UsageError(f"--tools: no tool matches {glob!r}.", advice.strip(), code="unknown_tool")


def listed(entries: dict[str, Entry]) -> list[Tool]:
    tools = [entry.as_tool() for entry in entries.values()]
    if deferrable := next((entry for entry in entries.values() if entry.can_be_deferred), None):
        tools += _run_tools(deferrable.output_schema)
    return sorted(tools, key=lambda tool: tool.name)


def _globs(patterns: Iterable[str]) -> list[str]:
    words = (
        word.strip().lower().replace(" ", "_").replace("-", "_") for pattern in patterns for word in pattern.split(",")
    )
    return [f"invar_{word.removeprefix('invar_')}" for word in words if word]


def _hints(effect: Effect) -> ToolAnnotations:
    return ToolAnnotations(
        read_only_hint=effect == Effect.READ,
        destructive_hint=effect != Effect.READ,
        idempotent_hint=effect == Effect.READ,
        open_world_hint=effect == Effect.EXECUTE,
    )


def _or_deferred(report: Json) -> Json:
    verdicts = report["properties"]["status"]["enum"]
    return report | {
        "properties": _RUN | _DEFERRAL | report["properties"] | {"status": {"enum": [*verdicts, "deferred"]}},
        "required": ["status", "is_blocked"],
        "anyOf": [
            {"properties": {"status": {"enum": verdicts}}, "required": report["required"]},
            {"properties": {"status": {"const": "deferred"}}, "required": ["run_id", *_DEFERRAL]},
        ],
    }


def _run_tools(report: Json) -> list[Tool]:
    properties = {
        "status": {"enum": ["running", "complete", "failed", "cancelled"]},
        "report": {"type": "object", "properties": report["properties"] | {"capped": CAPPED_SCHEMA}},
    }
    output = {
        "type": "object",
        "properties": properties | _RUN,
        "required": ["status", "run_id", "is_blocked"],
        "$defs": report["$defs"],
    }
    run_id = {"run_id": _TEXT | {"description": "From an answer whose status is deferred."}}
    wait_ms = {"wait_ms": _NUMBER | {"description": f"At most {MAX_WAIT_MS}.", "default": DEFAULT_WAIT_MS}}
    verdict = "When status is complete, report.status is the verdict."
    return [
        Tool(
            name=name,
            description=f"{summary} {verdict}",
            input_schema={"type": "object", "properties": own, "required": ["run_id"], "additionalProperties": False},
            output_schema=output,
            annotations=_hints(Effect.READ),
        )
        for name, summary, own in (
            (STATUS, "Give the state of a deferred check, at once.", run_id),
            (WAIT, "Wait for a deferred check to end, and give its state.", run_id | wait_ms),
        )
    ]
