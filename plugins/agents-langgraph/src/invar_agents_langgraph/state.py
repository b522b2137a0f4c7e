"""What a graph's final state says: its messages, its reply and its errors."""

import re
from collections.abc import Callable, Container, Mapping
from itertools import takewhile
from typing import Any

from invar_agents.adapters.base import Recording, as_text, parsed_json, pick, read_messages, role_of

_REPLY_KEYS = ("final_output", "output", "answer", "final_answer", "response", "reply", "generation")
# What LangChain's middleware says in the model's name when it ends a run.
_STOPPED = re.compile(r"Model call (limits exceeded|failed after)|(Tool|'.*' tool) call limit reached")


def messages_of(state: Any) -> list[Any]:
    state = _values(state)
    return state if isinstance(state, list) else list(pick(state, "messages", default=()))


def without_stale(output: Any, earlier: Any) -> Any:
    """A thread keeps the answer of an earlier turn until a node overwrites it."""
    state, before = _values(output), _values(earlier)
    if not (state is output and isinstance(state, Mapping) and isinstance(before, Mapping)):
        return output
    messages = messages_of(state)
    # With no other reply, the same answer was given again.
    has_answered = state.get("__interrupt__") or (
        messages
        and role_of(messages[-1]) == "assistant"
        and not isinstance(parsed_json(as_text(pick(messages[-1], "content"))), dict)
    )
    stale = {key for key in ("structured_response", *_REPLY_KEYS) if has_answered and state.get(key) == before.get(key)}
    return {key: value for key, value in state.items() if key not in stale}


def read_state(
    recording: Recording,
    output: Any,
    messages: list[Any],
    known_ids: Container[Any] = (),
    said_at: Callable[[Any], int | None] = lambda message: None,
) -> None:
    result, state = recording.result, _values(output)
    tokens = result.input_tokens, result.output_tokens
    read_messages(recording, messages, known_ids=known_ids, said_at=said_at)
    if tokens != (None, None):  # the callbacks have counted these, and those of nested agents
        result.input_tokens, result.output_tokens = tokens
    _read_reply(recording, output, messages)
    result.has_trace = bool(messages)
    calls = recording.finish().tool_calls
    spoken = sum(message["role"] not in ("user", "system") for message in result.messages)
    result.steps = max(1, spoken, len(calls))
    result.errors += [f"Tool '{call.name}' failed: {call.error}" for call in calls if not call.success]
    for errors in filter(None, (pick(state, "error"), pick(state, "errors"))):
        result.errors += map(str, errors if isinstance(errors, list | tuple) else [errors])
    if _STOPPED.match(result.final_output):
        result.errors.append(result.final_output)
    keys = sorted(map(str, state)) if isinstance(state, Mapping) else []
    result.metadata |= {"message_count": len(result.messages), "state_keys": keys}


def _values(output: object) -> Any:
    """`invoke(version="v2")` wraps the state."""
    return output.value if hasattr(output, "interrupts") and hasattr(output, "value") else output


def _read_reply(recording: Recording, output: object, messages: list[Any]) -> None:
    result, state = recording.result, _values(output)
    from_tools = list(takewhile(lambda message: role_of(message) == "tool", reversed(messages)))[::-1]
    prose = result.final_output if messages and role_of(messages[-1]) == "assistant" else ""
    structured = pick(state, "structured_response")
    answer = state if isinstance(state, str) else pick(state, "structured_response", *_REPLY_KEYS)
    if structured is not None:
        for message in from_tools:
            name = pick(message, "name")
            if name == type(structured).__name__ or as_text(pick(message, "content")).startswith("Returning struct"):
                recording.withdraw(name)
    is_paused = pick(output, "__interrupt__", "interrupts") or "pending_tool_calls" in recording.finish().metadata
    if prose and (structured is None or not isinstance(parsed_json(prose), dict)):
        if (other := as_text(answer)) != prose:  # the application may show either
            recording.said(other)
    elif answer is not None:
        recording.answered(answer)
    elif is_paused:
        return
    elif from_tools:  # as with return_direct
        recording.answered("\n".join(as_text(pick(message, "content")) for message in from_tools))
    elif not (messages and role_of(messages[-1]) == "assistant"):
        keys = ", ".join(map(str, state)) if isinstance(state, Mapping) else type(state).__name__
        result.has_reply = bool(result.final_output)
        cause = f"the graph's state ({keys}) ends on no reply. Add it to `messages`, or put it under `output`"
        recording.missed(cause, "replies")
