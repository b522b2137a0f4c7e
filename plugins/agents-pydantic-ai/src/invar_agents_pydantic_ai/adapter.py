"""Runs Pydantic AI agents."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

from invar_agents import AgentResult, Approval
from invar_agents.adapters.base import BaseAdapter, Recording, Say, as_text, cannot_converse, pick, wait_for

_ROLES = {"system-prompt": "system", "user-prompt": "user", "tool-return": "tool", "retry-prompt": "tool"}
_HARMLESS_PARTS = ("thinking", "file", "compaction")


class PydanticAIAdapter(BaseAdapter):
    def run(self, agent: Any, prompt: str | None, **options: Any) -> AgentResult:
        """`options` go to `agent.run`, as `deps` and `usage_limits` do."""
        return self._run(agent, prompt, options)[0]

    def open_conversation(self, agent: Any, **options: Any) -> Say:
        from pydantic_ai import DeferredToolResults

        last: Any = None

        def say(turn: Any) -> AgentResult:
            nonlocal last
            given = options | ({} if last is None else {"message_history": last.all_messages()})
            turn = _decided(last.output, turn) if isinstance(turn, Approval) else turn
            if isinstance(turn, DeferredToolResults):
                turn, given = None, given | {"deferred_tool_results": turn}
            result, last = self._run(agent, turn, given)
            result.messages = _plain(last.new_messages())
            return result

        return say

    def _run(self, agent: Any, prompt: str | None, options: dict[str, Any]) -> tuple[AgentResult, Any]:
        from pydantic_ai import capture_run_messages

        from invar_agents_pydantic_ai.listening import listening

        with (
            Recording(prompt or "", "pydantic_ai", failed=self.failed, injects=True) as recording,
            listening(recording),
            capture_run_messages() as messages,
        ):
            if history := options.get("message_history"):
                recording.result.earlier = self.normalize("", {"messages": history, "output": ""})
                _read_external(recording, history, pick(options.get("deferred_tool_results"), "calls", default={}))
            try:
                _read_output(recording, raw_result := wait_for(agent.run(prompt, **options)))
            finally:
                recording.result.messages = _plain(messages)
        return recording.result, raw_result

    def normalize(self, prompt: str, raw_result: Any) -> AgentResult:
        recording = Recording(prompt, "pydantic_ai", failed=self.failed)
        found = pick(raw_result, "new_messages", "all_messages", "messages")
        messages = found() if callable(found) else found or ()
        for message in messages:
            if (usage := pick(message, "usage")) is not None:
                recording.used(usage, pick(message, "model_name"))
            parts = pick(message, "parts", default=())
            if pick(message, "kind") != "request" and not any(pick(part, "part_kind") in _ROLES for part in parts):
                read_response(recording, parts, lambda name: name.startswith("final_result"))
                continue
            for part in parts:
                if pick(part, "part_kind") == "user-prompt":
                    recording.user_said(as_text(pick(part, "content")))
            for part in filter(is_answer, parts):
                key, content = (None, pick(part, "tool_call_id")), pick(part, "content")
                recording.ended(key, content, error=part_error(part))
                if content == "Final result processed.":  # an output tool with a name of its own
                    recording.withdraw(pick(part, "tool_name"))
        _read_output(recording, raw_result)
        result = recording.finish()
        result.messages = _plain(messages)
        result.steps, result.has_trace = len(result.tool_calls) + 1, found is not None
        return result


def _decided(requests: Any, approval: Approval) -> Any:
    from pydantic_ai import DeferredToolResults, ToolDenied

    if pick(requests, "calls") or not pick(requests, "approvals"):
        raise cannot_converse("The agent waits for more than an approval.", "Give a DeferredToolResults as the turn.")
    decision = approval.granted or ToolDenied(approval.reason)
    return DeferredToolResults(approvals={call.tool_call_id: decision for call in requests.approvals})


def _read_external(recording: Recording, history: Any, answers: dict[str, Any]) -> None:
    """The calls that ran outside the agent belong to the run that is given their answers."""
    parts = (part for message in history for part in pick(message, "parts", default=()))
    requests = {part.tool_call_id: part for part in parts if pick(part, "part_kind") == "tool-call"}
    for call_id, request in requests.items():
        if call_id in answers:
            answer = answers[call_id]
            error = (
                answer
                if isinstance(answer, Exception)
                else part_error(answer)
                if hasattr(answer, "part_kind")
                else None
            )
            recording.started(key := object(), request.tool_name, request.args)
            recording.ended(key, getattr(answer, "return_value", answer), error=error)


def read_response(
    recording: Recording,
    parts: Iterable[Any],
    is_output_tool: Callable[[str], bool],
    *,
    scope: object = None,
    agent: str = "",
) -> None:
    """Record a model's response, with its calls under the keys `(scope, id)`."""
    for is_text, group in groupby(parts, lambda part: pick(part, "part_kind") == "text"):
        if is_text:
            recording.said("" if agent else "".join(pick(part, "content") for part in group))
            continue
        for part in group:
            kind, name, key = pick(part, "part_kind"), pick(part, "tool_name"), (scope, pick(part, "tool_call_id"))
            if kind == "builtin-tool-call":  # the provider ran it
                recording.started(key, name, pick(part, "args"), agent=agent)
            elif kind == "tool-call":
                if not is_output_tool(name):
                    recording.requested(key, name, pick(part, "args"), agent=agent)
            elif is_answer(part):
                recording.ended(key, pick(part, "content"), error=part_error(part))
            elif kind not in _HARMLESS_PARTS:
                recording.missed(f"the model gave a part of the unknown kind {kind!r}")


def is_answer(part: Any) -> bool:
    return bool(pick(part, "part_kind", default="").endswith(("tool-return", "retry-prompt")))


def part_error(part: Any) -> str | None:
    outcome = "retried" if pick(part, "part_kind") == "retry-prompt" else pick(part, "outcome", default="success")
    return None if outcome == "success" else f"{outcome}: {as_text(pick(part, 'content'))}"


def _read_output(recording: Recording, raw_result: object) -> None:
    output = pick(raw_result, "output")
    if output is None and not hasattr(raw_result, "output"):
        recording.result.has_reply = False
        recording.missed(f"the agent gave a {type(raw_result).__name__} with no output", "replies")
    elif type(output).__name__ != "DeferredToolRequests":
        recording.answered(output)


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
