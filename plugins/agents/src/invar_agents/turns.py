"""Joining the results of a conversation's turns into one, and taking turns out of it again."""

from collections.abc import Sequence
from typing import Any

from attrs import evolve

from invar_agents.result import AgentResult, Gap, Reply, Turn
from invar_agents.values import as_text

# What cannot be worked out for one turn from the whole.
_OWN = (
    *("final_output", "steps", "errors", "latency", "cost", "input_tokens", "output_tokens", "gaps"),
    *("has_trace", "has_reply", "is_structured", "rate_limited"),
)


def joined(parts: Sequence[AgentResult]) -> AgentResult:
    """One result for runs that followed each other. A figure is known only if each run measured it."""
    last = parts[-1]
    whole = AgentResult(
        parts[0].input,
        last.final_output,
        steps=sum(part.steps or len(part.tool_calls) for part in parts),
        latency=_total(parts, "latency"),
        cost=_total(parts, "cost"),
        metadata=dict(last.metadata),
        input_tokens=_total(parts, "input_tokens"),
        output_tokens=_total(parts, "output_tokens"),
        has_trace=any(part.has_trace for part in parts),
        has_arguments=all(part.has_arguments or not part.tool_calls for part in parts),
        has_reply=last.has_reply,
        is_structured=last.is_structured,
        rate_limited=last.rate_limited,
        retry_after=last.retry_after,
        earlier=parts[0].earlier,
    )
    for part in parts:
        _append(whole, part)
    if listings := [part.available_tools for part in parts if part.available_tools is not None]:
        whole.available_tools = list(dict.fromkeys(name for names in listings for name in names))
    return whole


def _total(parts: Sequence[AgentResult], figure: str) -> Any:
    values = [getattr(part, figure) for part in parts]
    return None if None in values else sum(values)


def _append(whole: AgentResult, part: AgentResult) -> None:
    calls, replies, messages, data = len(whole.tool_calls), len(whole.replies), len(whole.messages), part.to_dict()
    whole.turns += [
        Turn(
            turn.said,
            calls + turn.calls_before,
            replies + turn.replies_before,
            messages + turn.messages_before,
            turn.details,
        )
        for turn in part.turns or [Turn(as_text(part.input), details={name: data[name] for name in _OWN})]
    ]
    if part.input and not part.turns and not any(message.get("role") in ("user", "human") for message in part.messages):
        whole.messages.append({"role": "user", "content": part.input})
    whole.messages += part.messages
    whole.tool_calls += part.tool_calls
    whole.replies += [Reply(reply.text, calls + reply.calls_before) for reply in part.all_replies()]
    whole.errors += part.errors
    whole.usage += part.usage
    whole.gaps += part.gaps
    if whole.has_trace and not (part.has_trace or part.tool_calls):
        whole.gaps.append(Gap(f"nothing recorded the calls of turn {len(whole.turns)}", "calls"))
    if not part.has_reply:
        whole.gaps.append(Gap(f"nothing recorded the reply of turn {len(whole.turns)}", "replies"))


def with_earlier(result: AgentResult) -> AgentResult:
    """The conversation up to the end of this result."""
    if result.earlier is None:
        return result
    earlier = with_earlier(result.earlier)
    # A history may have been read after the run, so its calls are moved back on the clock that shows parallel calls.
    shift = 1 + max((call.interval[1] for call in earlier.tool_calls if call.interval), default=0)
    calls = [
        evolve(call, interval=call.interval and (call.interval[0] - shift, call.interval[1] - shift))
        for call in earlier.tool_calls
    ]
    return joined([evolve(earlier, tool_calls=calls), result])


def one_turn(whole: AgentResult, number: int) -> AgentResult:
    """The first turn is 1, and the last is -1. A turn that is not there has nothing that an assertion could pass on."""
    if type(number) is not int or number == 0:
        raise ValueError(f"Turns count from 1, or back from -1, so there is no turn {number!r}.")
    count = len(whole.turns)
    if abs(number) > count:
        cause = f"the conversation has no turn {number}, only {count}" if count else "the result is no conversation"
        return AgentResult("", "", has_trace=False, has_reply=False, gaps=[Gap(cause)], rate_limited=whole.rate_limited)
    index = number - 1 if number > 0 else count + number
    turn = whole.turns[index]
    part = _between(whole, turn, whole.turns[index + 1] if index + 1 < count else None)
    own = AgentResult.from_dict(turn.details)
    before = evolve(_between(whole, Turn(whole.input), turn), turns=whole.turns[:index], earlier=whole.earlier)
    details = {name: getattr(own, name) for name in _OWN if name in turn.details}
    return evolve(part, turns=[Turn(turn.said)], earlier=before if index else whole.earlier, **details)


def _between(whole: AgentResult, start: Turn, end: Turn | None) -> AgentResult:
    replies = whole.all_replies()[start.replies_before : end.replies_before if end else None]
    return AgentResult(
        start.said,
        replies[-1].text if replies else "",
        whole.messages[start.messages_before : end.messages_before if end else None],
        whole.tool_calls[start.calls_before : end.calls_before if end else None],
        errors=[] if end else list(whole.errors),
        has_trace=whole.has_trace,
        has_arguments=whole.has_arguments,
        has_reply=bool(replies),
        replies=[Reply(reply.text, max(0, reply.calls_before - start.calls_before)) for reply in replies],
        available_tools=whole.available_tools,
        gaps=list(whole.gaps),
        rate_limited=whole.rate_limited and not end,
    )
