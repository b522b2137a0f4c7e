"""What an agent did in one run."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Self

import attrs
from attrs import define, field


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

    def to_dict(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(**{key: value for key, value in data.items() if key in attrs.fields_dict(cls)})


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

    def to_dict(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False) | {"tool_calls": [call.to_dict() for call in self.tool_calls]}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        known = {key: value for key, value in data.items() if key in attrs.fields_dict(cls) and value is not None}
        calls = [
            each if isinstance(each, ToolCall) else ToolCall.from_dict(each) for each in known.pop("tool_calls", ())
        ]
        return cls(**{"input": "", "final_output": "", **known}, tool_calls=calls)
