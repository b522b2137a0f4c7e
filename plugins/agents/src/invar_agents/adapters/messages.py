"""Reading a conversation, in the shapes of OpenAI's two APIs and of LangChain."""

from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any

from invar_agents.adapters.recording import Recording
from invar_agents.values import as_arguments, as_text, pick

_ROLES = {"ai": "assistant", "human": "user", "function": "tool", "function_call_output": "tool"}


def read_messages(
    recording: Recording,
    messages: Iterable[Any],
    *,
    failed: Callable[[Any], bool] = lambda output: False,
    known_ids: Container[Any] = (),
) -> None:
    """Record the messages, their calls and tokens, and the last reply. Calls with `known_ids` are left out."""
    result, asked, previous = recording.result, list[object](), ""
    for message in messages:
        role, content = _role(message), pick(message, "content", "output")
        if isinstance(message, str | tuple):
            content = message if isinstance(message, str) else message[-1]
        result.messages.append({"role": role, "type": pick(message, "type", default=role), "content": as_text(content)})
        if role == "tool":
            if name := pick(message, "name"):
                result.messages[-1]["name"] = name
            key = pick(message, "tool_call_id", "call_id", "name")
            flagged = pick(message, "status") in ("error", "failed") or pick(message, "is_error")
            error = (as_text(content) or "The tool failed.") if flagged or failed(content) else None
            if key not in known_ids and not recording.ended(key, content, error=error) and name:
                recording.requested(key, name, None)
                recording.ended(key, content, error=error)
        elif role in ("assistant", "function_call"):
            if previous != "function_call":  # ids repeat, so an answer belongs to the latest turn
                while asked:
                    recording.abandon(asked.pop())
            for key, name, arguments, error in _requests(message):
                result.messages[-1].setdefault("tool_calls", []).append({"name": name, "args": as_arguments(arguments)})
                if key not in known_ids:
                    asked.append(key)
                    recording.requested(key, name, arguments)
                    if error:
                        recording.ended(key, error=error)
            if role == "assistant":
                result.final_output = as_text(content)
            if not known_ids:
                usage = pick(message, "usage_metadata", "usage")
                recording.used_tokens(
                    pick(usage, "input_tokens", "prompt_tokens"), pick(usage, "output_tokens", "completion_tokens")
                )
        previous = role


def _role(message: Any) -> str:
    given = message[0] if isinstance(message, tuple) else pick(message, "role", "type", default="user")
    role = str(given).strip().lower()
    return _ROLES.get(role, role)


def _requests(message: Any) -> Iterator[tuple[Any, str, Any, str | None]]:
    single = message if pick(message, "type") == "function_call" else pick(message, "function_call")
    for call in pick(message, "tool_calls") or ([single] if single else ()):
        function = pick(call, "function", "custom", default=call)
        name = str(pick(function, "name", default="unknown"))
        yield pick(call, "call_id", "id", default=name), name, pick(function, "arguments", "args", "input"), None
    for call in pick(message, "invalid_tool_calls", default=()):
        error = pick(call, "error", default="The arguments are not valid JSON.")
        yield pick(call, "id"), pick(call, "name", default="unknown"), pick(call, "args"), error
