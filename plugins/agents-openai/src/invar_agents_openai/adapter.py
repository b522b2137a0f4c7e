"""Runs agents of the OpenAI Agents SDK."""

from functools import partial
from typing import Any

from invar_agents import AgentResult
from invar_agents.adapters.base import BaseAdapter, Recording, as_text, pick, wait_for
from invar_agents_openai.items import answer_error, is_answer, read_model_item


class OpenAIAgentsAdapter(BaseAdapter):
    def run(self, agent: Any, prompt: str, **options: Any) -> AgentResult:
        """`options` go to `Runner.run`, as `max_turns`, `context` and `run_config` do."""
        from agents import Runner

        from invar_agents_openai.listening import listening

        with Recording(prompt, "openai_agents", failed=self.failed) as recording, listening(recording, agent):
            if stop := (options.get("error_handlers") or {}).get("max_turns"):
                options["error_handlers"] = {
                    **options["error_handlers"],
                    "max_turns": partial(_stopped, recording, stop),
                }
            try:
                run_result = wait_for(Runner.run(agent, prompt, **options))
            except Exception as error:
                _describe(recording, getattr(error, "run_data", None))
                raise
            _describe(recording, run_result)
        return recording.result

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


def _stopped(recording: Recording, handler: Any, details: Any) -> Any:
    recording.result.errors.append("The agent reached max_turns, and its error handler gave the answer.")
    return handler(details)


def _usage(run_result: object) -> Any:
    return pick(pick(run_result, "context_wrapper"), "usage", default=pick(run_result, "usage"))


def _describe(recording: Recording, run_result: object) -> None:
    if run_result is None:
        return
    items, usage = pick(run_result, "new_items", default=()), _usage(run_result)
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
