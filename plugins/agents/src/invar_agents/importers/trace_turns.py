"""The user's turns in a trace, from what each call of a model was told."""

from collections.abc import Callable, Iterable
from typing import Any

from attrs import evolve, frozen

from invar_agents.adapters.recording import Recording
from invar_agents.importers.spans import Span
from invar_agents.result import AgentResult


@frozen
class Exchange:
    """One call of a model. `reply` is "" if it asked for tools, and `follows_a_tool` says that one ran just before."""

    span: Span
    prompt: list[dict[str, Any]]
    reply: str = ""
    follows_a_tool: bool = False
    agent: Span | None = None
    agent_name: str = ""

    @property
    def said(self) -> list[str]:
        return [message["content"] for message in self.prompt if message["role"] == "user"]


def user_turns(exchanges: Iterable[Exchange]) -> dict[Span, str]:
    """What the user said, by the model's span that starts the turn.

    Frameworks also write in the user's name: a tool's output, or the prompt of a workflow's next step. Such text must
    not pass for the user's consent. So a later turn needs a reply before it with no tool between, and either a prompt
    that carries on the conversation, or a new run of the same agent.
    """
    turns: dict[Span, str] = {}
    last: Exchange | None = None
    for now in exchanges:
        if last is None and not now.said:
            return {}
        if last is None or _starts_a_turn(now, last):
            turns[now.span] = now.said[-1]
        last = now
    return turns


def _starts_a_turn(now: Exchange, last: Exchange) -> bool:
    if not (last.reply and now.prompt and now.prompt[-1]["role"] == "user") or now.follows_a_tool:
        return False
    if now.agent is not None and last.agent is not None:
        if now.agent is last.agent:
            return False
        if now.agent_name and now.agent_name == last.agent_name:
            return True
    return now.said[:-1] == last.said and any(message["content"] == last.reply for message in now.prompt)


def place_turns(result: AgentResult, first_prompt: list[dict[str, Any]], failed: Callable[[Any], bool]) -> None:
    """Point the turns at the result's messages. What was said before the trace began goes to `earlier`."""
    if not result.turns:
        return
    asked = [number for number, message in enumerate(first_prompt) if message["role"] == "user"]
    if len(asked) > 1:
        result.earlier = _history(first_prompt[: asked[-1]], failed)
    turns, end = [], len(result.messages)
    for turn in reversed(result.turns):
        matches = (at for at in reversed(range(end)) if result.messages[at].get("content") == turn.said)
        turns.append(evolve(turn, messages_before=(end := next(matches, 0))))
    result.turns = [evolve(turns[-1], calls_before=0, replies_before=0), *reversed(turns[:-1])]


def _history(messages: list[dict[str, Any]], failed: Callable[[Any], bool]) -> AgentResult:
    """The messages have no ids, so the answers go to the calls in order."""
    recording = Recording("", "opentelemetry", failed=failed)
    for message in messages:
        recording.result.messages.append(message)
        if message["role"] == "user":
            recording.user_said(message["content"])
        elif message["role"] == "tool":
            recording.ended(None, message["content"])
        elif message["role"] == "assistant":
            recording.said(message["content"])
            recording.abandon(None)
            for call in message.get("tool_calls", ()):
                recording.requested(None, call["name"], call["args"])
    history = recording.finish()
    history.input = history.turns[0].said
    return history
