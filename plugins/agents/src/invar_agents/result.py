"""What an agent did in one run."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Self

import attrs
from attrs import define, field

from invar_agents.values import as_arguments, as_text, pick

_SUCCESS_WORDS = ("true", "1", "yes", "ok", "success", "succeeded", "completed", "done", "200")


def _now() -> str:
    return datetime.now(UTC).isoformat()


@define
class ToolCall:
    """A tool that was executed. `agent` names the nested agent that called it, and is "" for the agent under test."""

    name: str
    args: dict[str, Any] = field(factory=dict)
    output: Any = None
    success: bool = True
    timestamp: str = field(factory=_now)
    error: str | None = field(default=None, kw_only=True)
    agent: str = field(default="", kw_only=True)

    def __attrs_post_init__(self) -> None:
        if self.error:
            self.success = False

    def to_dict(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Reads the usual spellings of each key, so that a failure is not lost for being written `"ok": false`."""
        named = data["function"] if isinstance(data.get("function"), Mapping) else data
        verdicts = (str(data[key]).strip().lower() for key in ("success", "ok", "status") if key in data)
        return cls(
            str(pick(named, "name", "tool", default="unknown")),
            as_arguments(pick(named, "args", "arguments", "input")),
            pick(data, "output", "result"),
            not data.get("is_error") and all(each in _SUCCESS_WORDS for each in verdicts),
            str(pick(data, "timestamp", default=_now())),
            error=as_text(data["error"]) if data.get("error") else None,
            agent=as_text(data.get("agent")),
        )


@define
class AgentResult:
    """`latency` is in seconds. A figure that the adapter could not measure is None, never 0."""

    input: str
    final_output: str
    messages: list[dict[str, Any]] = field(factory=list)
    tool_calls: list[ToolCall] = field(factory=list)
    steps: int = 0
    errors: list[str] = field(factory=list)
    latency: float | None = None
    cost: float | None = None
    metadata: dict[str, Any] = field(factory=dict)
    input_tokens: int | None = field(default=None, kw_only=True)
    output_tokens: int | None = field(default=None, kw_only=True)
    has_trace: bool = field(default=True, kw_only=True)
    """False when nothing recorded the tool calls, so that an empty `tool_calls` says nothing."""
    has_arguments: bool = field(default=True, kw_only=True)
    """False when the calls were recorded without their arguments."""
    has_reply: bool = field(default=True, kw_only=True)
    """False when nothing recorded the reply, so that an empty `final_output` says nothing."""

    def to_dict(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False) | {"tool_calls": [call.to_dict() for call in self.tool_calls]}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        known = {key: value for key, value in data.items() if key in attrs.fields_dict(cls) and value is not None}
        known["tool_calls"] = list(map(_as_call, _listed(data.get("tool_calls"))))
        known["errors"] = [as_text(each) for key in ("error", "errors") for each in _listed(data.get(key))]
        return cls(**{"input": "", "final_output": "", **known})


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] if value else []


def _as_call(given: object) -> ToolCall:
    if isinstance(given, str):
        return ToolCall(given)
    if isinstance(given, Mapping):
        return ToolCall.from_dict(given)
    if not isinstance(given, ToolCall):
        raise TypeError(f"A tool call is a ToolCall, a dict of its fields or a name, not {type(given).__name__}.")
    return given
