"""Runs Pydantic AI agents."""

from collections.abc import Iterable
from typing import Any

from invar_agents import AgentResult
from invar_agents.adapters.base import BaseAdapter, Recording, as_text, pick, wait_for

_ROLES = {"system-prompt": "system", "user-prompt": "user", "tool-return": "tool", "retry-prompt": "tool"}


class PydanticAIAdapter(BaseAdapter):
    def run(self, agent: Any, prompt: str, **options: Any) -> AgentResult:
        """`options` go to `agent.run`, as `deps` and `usage_limits` do."""
        from pydantic_ai import capture_run_messages

        from invar_agents_pydantic_ai.listening import listening

        with Recording(prompt, "pydantic_ai") as recording, listening(recording), capture_run_messages() as messages:
            try:
                recording.result.final_output = _reply(wait_for(agent.run(prompt, **options)))
            finally:
                recording.result.messages = _plain(messages)
        return recording.result

    def normalize(self, prompt: str, raw_result: Any) -> AgentResult:
        recording = Recording(prompt, "pydantic_ai")
        found = pick(raw_result, "new_messages", "all_messages", "messages")
        messages = found() if callable(found) else found or ()
        for message in messages:
            count_usage(recording, pick(message, "usage"))
            for part in pick(message, "parts", default=()):
                kind, key = pick(part, "part_kind", default=""), pick(part, "tool_call_id")
                if kind.endswith("tool-call") and not pick(part, "tool_name").startswith("final_result"):
                    recording.requested(key, pick(part, "tool_name"), pick(part, "args"))
                elif is_answer(part):
                    recording.ended(key, pick(part, "content"), error=part_error(part))
        result = recording.finish()
        result.final_output, result.messages = _reply(raw_result), _plain(messages)
        result.steps, result.has_trace = len(result.tool_calls) + 1, found is not None
        return result


def is_answer(part: Any) -> bool:
    return bool(pick(part, "part_kind", default="").endswith(("tool-return", "retry-prompt")))


def part_error(part: Any) -> str | None:
    outcome = "retried" if pick(part, "part_kind") == "retry-prompt" else pick(part, "outcome", default="success")
    return None if outcome == "success" else f"{outcome}: {as_text(pick(part, 'content'))}"


def count_usage(recording: Recording, usage: Any) -> None:
    recording.used_tokens(pick(usage, "input_tokens"), pick(usage, "output_tokens"))
    if (cost := pick(usage, "cost")) is not None:
        recording.result.cost = (recording.result.cost or 0.0) + float(cost)


def _reply(raw_result: Any) -> str:
    output = pick(raw_result, "output")
    return "" if type(output).__name__ == "DeferredToolRequests" else as_text(output)


def _plain(messages: Iterable[Any]) -> list[dict[str, Any]]:
    parts = (part for message in messages for part in pick(message, "parts", default=()))
    return [
        {
            "role": _ROLES.get(pick(part, "part_kind"), "assistant"),
            "type": pick(part, "part_kind"),
            "content": as_text(pick(part, "content", "args")),
        }
        for part in parts
    ]
