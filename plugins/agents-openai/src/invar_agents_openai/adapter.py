"""Runs agents of the OpenAI Agents SDK."""

from typing import Any

from invar_agents import AgentResult
from invar_agents.adapters.base import BaseAdapter, Recording, as_text, pick, wait_for
from invar_agents_openai.items import is_answer, item_error, read_request


class OpenAIAgentsAdapter(BaseAdapter):
    def run(self, agent: Any, prompt: str, **options: Any) -> AgentResult:
        """`options` go to `Runner.run`, as `max_turns`, `context` and `run_config` do."""
        from agents import Runner

        from invar_agents_openai.listening import listening

        with Recording(prompt, "openai_agents") as recording, listening(recording, agent):
            try:
                run_result = wait_for(Runner.run(agent, prompt, **options))
            except Exception as error:
                _describe(recording.result, getattr(error, "run_data", None))
                raise
            _describe(recording.result, run_result)
        return recording.result

    def normalize(self, prompt: str, run_result: Any) -> AgentResult:
        recording = Recording(prompt, "openai_agents")
        for item in pick(run_result, "new_items", default=()):
            kind, raw = pick(item, "type"), pick(item, "raw_item", default=item)
            if kind in ("tool_call_item", "handoff_call_item"):
                read_request(recording, pick(raw, "call_id", "id"), raw)
            elif is_answer(item):
                output = pick(item, "output", default=pick(raw, "output"))
                recording.ended(pick(raw, "call_id", "id"), output, error=item_error(raw, output))
        usage = _usage(run_result)
        recording.used_tokens(pick(usage, "input_tokens"), pick(usage, "output_tokens"))
        recording.result.has_trace = pick(run_result, "new_items") is not None
        _describe(recording.result, run_result)
        return recording.finish()


def _usage(run_result: Any) -> Any:
    return pick(pick(run_result, "context_wrapper"), "usage", default=pick(run_result, "usage"))


def _describe(result: AgentResult, run_result: Any) -> None:
    if run_result is None:
        return
    items, usage = pick(run_result, "new_items", default=()), _usage(run_result)
    result.final_output = as_text(pick(run_result, "final_output"))
    result.steps = max(1, sum(pick(item, "type") != "tool_call_output_item" for item in items))
    for item in items:
        raw = pick(item, "raw_item", default=item)
        role = pick(raw, "role", default="tool" if is_answer(item) else "assistant")
        content = as_text(pick(raw, "content", "output", "arguments"))
        result.messages.append({"role": role, "type": pick(item, "type"), "content": content})
    counts = {name: pick(usage, name) for name in ("requests", "input_tokens", "output_tokens", "total_tokens")}
    result.metadata |= {"item_count": len(items), "usage": None if usage is None else counts}
