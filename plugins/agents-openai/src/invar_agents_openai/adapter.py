"""Runs agents of the OpenAI Agents SDK."""

from functools import partial
from typing import Any

from invar_agents import AgentResult, Approval
from invar_agents.adapters.base import (
    BaseAdapter,
    Recording,
    Say,
    as_text,
    pick,
    read_messages,
    wait_for,
    would_block_loop,
)
from invar_agents_openai.items import answer_error, is_answer, read_model_item
from invar_core import UsageError


class OpenAIAgentsAdapter(BaseAdapter):
    def run(self, agent: Any, prompt: Any, **options: Any) -> AgentResult:
        """`options` go to `Runner.run`, as `max_turns`, `context` and `run_config` do. A `RunState` resumes a run."""
        return self._run(agent, agent, prompt if isinstance(prompt, str | list) else "", prompt, options)[0]

    def open_conversation(self, agent: Any, **options: Any) -> Say:
        """After a handoff, the next turn goes to the agent that took over."""
        last: Any = None
        speaker = agent
        is_chained = options.get("previous_response_id") or options.get("auto_previous_response_id")
        is_kept_elsewhere = is_chained or pick(options, "session", "conversation_id") is not None

        def say(turn: Any) -> AgentResult:
            nonlocal last, speaker
            if isinstance(turn, Approval):
                rest = {name: value for name, value in options.items() if name != "context"}  # the state has it
                result, last = self._run(agent, speaker, "", _decided(last, turn), rest, len(last.new_items))
                return result
            given = turn
            if last is not None:
                speaker = last.last_agent
                given = turn if is_kept_elsewhere else [*last.to_input_list(), {"role": "user", "content": turn}]
                options.update({"previous_response_id": last.last_response_id} if is_chained else {})
            result, last = self._run(agent, speaker, turn, given, dict(options))
            return result

        return say

    def _run(
        self, agent: Any, speaker: Any, prompt: Any, given: Any, options: dict[str, Any], known_items: int = 0
    ) -> tuple[AgentResult, Any]:
        from agents import Runner

        from invar_agents_openai.listening import listening

        _refuse_to_block_servers(speaker)
        with (
            Recording(prompt, "openai_agents", failed=self.failed, injects=True) as recording,
            listening(recording, agent),
        ):
            if (session := options.get("session")) is not None and (items := wait_for(session.get_items())):
                read_messages(history := Recording("", "openai_agents", failed=self.failed), items)
                recording.result.earlier = history.finish()
            if stop := (options.get("error_handlers") or {}).get("max_turns"):
                options["error_handlers"] = {
                    **options["error_handlers"],
                    "max_turns": partial(_stopped, recording, stop),
                }
            try:
                run_result = wait_for(Runner.run(speaker, given, **options))
            except Exception as error:
                _describe(recording, getattr(error, "run_data", None), known_items)
                raise
            _describe(recording, run_result, known_items)
        return recording.result, run_result

    def normalize(self, prompt: str, run_result: Any) -> AgentResult:
        recording = Recording(prompt, "openai_agents", failed=self.failed)
        for item in pick(run_result, "new_items", default=()):
            raw = pick(item, "raw_item", default=item)
            if is_answer(item):
                # A shell's exit codes are only in the raw item.
                is_shell = pick(raw, "type") == "shell_call_output"
                output = pick(raw if is_shell else item, "output", default=pick(raw, "output"))
                recording.ended((None, pick(raw, "call_id", "id")), output, error=answer_error(raw, output))
            elif pick(item, "type") not in ("input_item", "tool_approval_item"):
                read_model_item(recording, raw, speaks=True)
        usage = _usage(run_result)
        recording.used_tokens(pick(usage, "input_tokens"), pick(usage, "output_tokens"))
        recording.result.has_trace = pick(run_result, "new_items") is not None
        _describe(recording, run_result)
        return recording.finish()


def _decided(paused: Any, approval: Approval) -> Any:
    state = paused.to_state()
    for request in paused.interruptions:
        if approval.granted:
            state.approve(request)
        else:
            state.reject(request, rejection_message=approval.reason)
    return state


def _refuse_to_block_servers(agent: Any) -> None:
    """A connected MCP server answers through the loop that a plain call would block until the server timed out."""
    if would_block_loop() and any(pick(server, "session") for server in pick(agent, "mcp_servers", default=())):
        raise UsageError(
            "The agent's MCP servers need the event loop that this call would block.",
            "Write `await adapter.arun(…)` or `await adapter.aconverse(…)`.",
            code="blocked_loop",
        )


def _stopped(recording: Recording, handler: Any, details: Any) -> Any:
    recording.result.errors.append("The agent reached max_turns, and its error handler gave the answer.")
    return handler(details)


def _usage(run_result: object) -> Any:
    return pick(pick(run_result, "context_wrapper"), "usage", default=pick(run_result, "usage"))


def _describe(recording: Recording, run_result: object, known_items: int = 0) -> None:
    if run_result is None:
        return
    items, usage = pick(run_result, "new_items", default=())[known_items:], _usage(run_result)
    result = recording.result
    recording.answered(pick(run_result, "final_output"))
    result.steps = max(1, sum(pick(item, "type") != "tool_call_output_item" for item in items))
    for item in items:
        raw = pick(item, "raw_item", default=item)
        role = pick(raw, "role", default="tool" if is_answer(item) else "assistant")
        content = as_text(pick(raw, "content", "output", "arguments"))
        result.messages.append({"role": role, "type": pick(item, "type"), "content": content})
    counts = {name: pick(usage, name) for name in ("requests", "input_tokens", "output_tokens", "total_tokens")}
    result.metadata |= {"item_count": len(items), "usage": None if usage is None else counts}
