"""What an agent did in one run."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, Literal, Self, TypeAlias, get_args

import attrs
from attrs import define, field, frozen

from invar_agents.failures import looks_failed
from invar_agents.spending.usage import Usage
from invar_agents.values import as_arguments, as_text, pick

Part: TypeAlias = Literal["calls", "arguments", "replies"]

_NAME_KEYS = ("name", "tool", "tool_name", "toolName")
_ARGUMENT_KEYS = ("args", "arguments", "input", "tool_input", "parameters", "params")
_SUCCESS_WORDS = ("true", "1", "yes", "ok", "success", "succeeded", "completed", "done", "200")


def _now() -> str:
    return datetime.now(UTC).isoformat()


@define
class ToolCall:
    """A tool that was executed. `agent` names the nested agent that called it, and is "" for the agent under test.

    Unless `success` is given, the output decides it: an error's text, an error object or a non-zero exit is a failure.
    """

    name: str
    args: dict[str, Any] = field(factory=dict)
    output: Any = None
    success: bool = attrs.Factory(lambda call: not looks_failed(call.output), takes_self=True)
    timestamp: str = field(factory=_now)
    error: str | None = field(default=None, kw_only=True)
    agent: str = field(default="", kw_only=True)
    injected: str = field(default="", kw_only=True)
    """What `inject` put in the tool's place: "fails", "raises", "times_out" or "returns". "" if the tool ran."""
    has_arguments: bool = field(default=True, kw_only=True, eq=False, repr=False)
    """False when only the call's name was recorded, so that empty `args` say nothing."""
    interval: tuple[int, int] | None = field(default=None, kw_only=True, eq=False, repr=False)
    """When it was asked for and when it ended, on a clock that only orders the calls."""

    def __attrs_post_init__(self) -> None:
        if self.error:
            self.success = False

    def overlaps(self, earlier: "ToolCall") -> bool:
        """Whether this was asked for before an earlier call had ended, as with parallel calls."""
        return bool(self.interval and earlier.interval and self.interval[0] < earlier.interval[1])

    def to_dict(self) -> dict[str, Any]:
        left_out = ["interval", *["has_arguments"] * self.has_arguments, *["injected"] * (not self.injected)]
        return attrs.asdict(self, recurse=False, filter=attrs.filters.exclude(*left_out))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Reads the usual spellings of each key, so that a failure is not lost for being written `"ok": false`."""
        named = data["function"] if isinstance(data.get("function"), Mapping) else data
        verdicts = [str(data[key]).strip().lower() for key in ("success", "ok", "status") if key in data]
        output = pick(data, "output", "result")
        succeeded = all(word in _SUCCESS_WORDS for word in verdicts) if verdicts else not looks_failed(output)
        flags = {key: value for key, value in data.items() if key not in ("success", "ok", "status")}
        return cls(
            str(pick(named, *_NAME_KEYS, default="unknown")),
            as_arguments(pick(named, *_ARGUMENT_KEYS)),
            output,
            succeeded and not looks_failed(flags),
            str(pick(data, "timestamp", default=_now())),
            error=as_text(data["error"]) if data.get("error") else None,
            agent=as_text(data.get("agent")),
            injected=as_text(data.get("injected") or ""),
            has_arguments=bool(data.get("has_arguments", any(key in named for key in _ARGUMENT_KEYS))),
        )


@frozen
class Reply:
    """A text that the agent said to the user. The calls `tool_calls[:calls_before]` came before it."""

    text: str
    calls_before: int = 0


@frozen
class Turn:
    """What the user said, and how many of a conversation's calls, replies and messages came before it.

    `details` has the fields of a result that were measured for this turn alone, such as its tokens.
    """

    said: str
    calls_before: int = 0
    replies_before: int = 0
    messages_before: int = 0
    details: dict[str, Any] = field(factory=dict)


def _parts(given: str | Iterable[str]) -> tuple[str, ...]:
    parts = (given,) if isinstance(given, str) else tuple(given)
    if not parts or not set(parts) <= set(get_args(Part)):
        raise ValueError(f"A gap hides some of {', '.join(get_args(Part))}, not {given!r}.")
    return parts


@frozen
class Gap:
    """Something in the run that was not understood, and the parts of the result that may be incomplete for it.

    `cause` is a clause with no full stop, such as "message 3 has a block of the unknown type 'hologram'".
    """

    cause: str
    hides: tuple[str, ...] = field(default=("calls", "replies"), converter=_parts)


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
    usage: list[Usage] = field(factory=list, kw_only=True)
    """Each request to a model, from which adapters work out a `cost` and tokens that were not given."""
    has_trace: bool = field(default=True, kw_only=True)
    """False when nothing recorded the tool calls, so that an empty `tool_calls` says nothing."""
    has_arguments: bool = field(default=True, kw_only=True)
    """False when the calls were recorded without their arguments."""
    has_reply: bool = field(default=True, kw_only=True)
    """False when nothing recorded the reply, so that an empty `final_output` says nothing."""
    replies: list[Reply] = field(factory=list, kw_only=True)
    """Every text that the agent said to the user, in order. A result made by hand may have none: see `all_replies`."""
    is_structured: bool = field(default=False, kw_only=True)
    """True when `final_output` is a structured answer, as JSON, and no prose."""
    available_tools: list[str] | None = field(default=None, kw_only=True)
    """The tools that the agent had, with those of nested agents and of the provider. None if that is not known."""
    gaps: list[Gap] = field(factory=list, kw_only=True)
    """What was not understood. What the result shows did happen, but more may have."""
    rate_limited: bool = field(default=False, kw_only=True)
    """True when the run ended because the model's provider, or the agent's endpoint, asked for fewer requests."""
    retry_after: float | None = field(default=None, kw_only=True)
    """The seconds that it asked to wait, if it said."""
    turns: list[Turn] = field(factory=list, kw_only=True)
    """The user's turns, if this is a conversation."""
    earlier: "AgentResult | None" = field(default=None, kw_only=True, repr=False)
    """The history that the run continued. Only the assertions on what came before a call read it."""

    def all_replies(self) -> list[Reply]:
        """`replies`, and then `final_output` unless they end with it. A provider's tool may have split it in pieces."""
        final = as_text(self.final_output)
        rest = final.rstrip()
        for reply in reversed(self.replies):
            if not rest.endswith(text := reply.text.strip()):
                break
            rest = rest.removesuffix(text).rstrip()
        if not rest:
            return list(self.replies)
        return [*self.replies, Reply(final, len(self.tool_calls))]

    def why_incomplete(self, part: Part) -> list[str]:
        """The causes of the gaps that may hide calls, arguments or replies."""
        return [gap.cause for gap in self.gaps if part in gap.hides]

    def to_dict(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False) | {
            "tool_calls": [call.to_dict() for call in self.tool_calls],
            "replies": [attrs.asdict(reply) for reply in self.replies],
            "gaps": [{"cause": gap.cause, "hides": list(gap.hides)} for gap in self.gaps],
            "turns": [attrs.asdict(turn) for turn in self.turns],
            "usage": [attrs.asdict(request) for request in self.usage],
            "earlier": self.earlier and self.earlier.to_dict(),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        known = {key: value for key, value in data.items() if key in attrs.fields_dict(cls) and value is not None}
        known["tool_calls"] = list(map(_as_call, _listed(data.get("tool_calls"))))
        if known["tool_calls"] and not any(call.has_arguments for call in known["tool_calls"]):
            known.setdefault("has_arguments", False)
        known["errors"] = [as_text(error) for key in ("error", "errors") for error in _listed(data.get(key))]
        known["replies"] = [_as_record(Reply, reply) for reply in _listed(data.get("replies"))]
        known["gaps"] = [_as_record(Gap, gap) for gap in _listed(data.get("gaps"))]
        known["gaps"] += filter(None, map(_gap_in_call, _listed(data.get("tool_calls"))))
        known["turns"] = [_as_record(Turn, turn) for turn in _listed(data.get("turns"))]
        known["usage"] = [Usage.read(request, data.get("model")) for request in _listed(data.get("usage"))]
        if isinstance(known.get("earlier"), Mapping):
            known["earlier"] = cls.from_dict(known["earlier"])
        return cls(**{"input": "", "final_output": "", **known})


def _listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] if value else []


def _as_record(kind: type[Reply | Gap | Turn], given: object) -> Any:
    """A record as it is, from a dict of its fields, or from its text alone."""
    if isinstance(given, kind):
        return given
    return kind(**given) if isinstance(given, Mapping) else kind(as_text(given))


def _gap_in_call(given: object) -> Gap | None:
    if not isinstance(given, Mapping) or pick(given, *_NAME_KEYS) or pick(given.get("function"), *_NAME_KEYS):
        return None
    return Gap(f"a call has no name, only {', '.join(map(str, list(given)[:8])) or 'nothing'}", "calls")


def _as_call(given: object) -> ToolCall:
    if isinstance(given, str):
        return ToolCall(given, has_arguments=False)
    if isinstance(given, Mapping):
        return ToolCall.from_dict(given)
    if not isinstance(given, ToolCall):
        raise TypeError(f"A tool call is a ToolCall, a dict of its fields or a name, not {type(given).__name__}.")
    return given
