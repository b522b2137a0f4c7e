"""Runs CrewAI crews and agents."""

import json
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from invar_agents import AgentResult
from invar_agents.adapters.base import (
    BaseAdapter,
    Recording,
    Say,
    as_text,
    cannot_converse,
    outside_any_loop,
    parsed_json,
    pick,
    read_messages,
)

# What CrewAI answers the model in place of a result.
FAILURE_TEXT = re.compile(
    r"\s*(Error executing tool|Error: Failed to parse tool arguments"
    r"|Tool (execution blocked by hook|not found$|'.*' has reached its (maximum )?usage limit))"
)


class CrewAIAdapter(BaseAdapter):
    """An exception in the crew is not raised: it is in the result's `errors`."""

    def run(self, crew: Any, prompt: str, *, inputs: dict[str, Any] | None = None) -> AgentResult:
        """The prompt fills `{input}`, `{prompt}` and `{query}`, and `inputs` the other placeholders."""
        filled = {"input": prompt, "prompt": prompt, "query": prompt, **(inputs or {})}
        return _recorded(prompt, lambda: _finished(crew.kickoff(inputs=filled)), self.failed)

    def run_agent(self, agent: Any, prompt: str) -> AgentResult:
        from crewai import Task

        task = Task(description=prompt, expected_output="The answer to the request.")
        return _recorded(prompt, lambda: agent.execute_task(task), self.failed)

    def open_conversation(self, agent: Any, *, inputs: dict[str, Any] | None = None) -> Say:
        """A crew, an agent or a conversational flow gets the history in the way that CrewAI has for it."""
        from crewai import Agent, Flow

        if isinstance(agent, Flow) and not agent._is_conversational_enabled():
            raise cannot_converse("The flow keeps no history.", "Make it a conversational flow.")
        if isinstance(agent, Flow) and any(message["role"] == "user" for message in agent.conversation_messages):
            raise cannot_converse("The flow still has an earlier conversation.", "Make a new one for each run.")
        history: list[dict[str, str]] = []

        def say(prompt: object) -> AgentResult:
            if not isinstance(prompt, str):
                raise cannot_converse(
                    "CrewAI takes only text, and waits for no approval.", "Give each turn as a string."
                )
            history.append({"role": "user", "content": prompt})
            if isinstance(agent, Agent):
                result = _recorded(prompt, partial(agent.kickoff, list(history)), self.failed)  # type: ignore[arg-type]
            elif isinstance(agent, Flow):
                result = _recorded(prompt, partial(agent.handle_turn, prompt), self.failed)
            else:
                result = self.run(agent, prompt, inputs={"crew_chat_messages": json.dumps(history), **(inputs or {})})
            history.append({"role": "assistant", "content": result.final_output})
            # CrewAI's own messages are its prompts, which quote the history again.
            result.messages = [{"role": "assistant", "content": reply.text} for reply in result.all_replies()]
            return result

        return say

    def normalize(self, prompt: str, raw: Any, *, latency: float | None = None) -> AgentResult:
        recording = Recording(prompt, "crewai", failed=self.failed)
        _read_output(recording, raw)
        usage = pick(raw, "token_usage")
        recording.used_tokens(pick(usage, "prompt_tokens"), pick(usage, "completion_tokens"))
        recording.result.latency = latency
        return recording.finish()


def _finished(output: Any) -> Any:
    """A crew with `stream=True` works only while its chunks are read."""
    if not hasattr(output, "is_completed"):
        return output
    deque(output, maxlen=0)
    return output.result


def _recorded(prompt: str, start: Callable[[], Any], failed: Callable[[Any], bool]) -> AgentResult:
    from invar_agents_crewai.listening import listening

    recording = Recording(prompt, "crewai", failed=failed, injects=True)
    result = recording.result
    with suppress(Exception), recording, listening(recording) as listener:
        raw = outside_any_loop(start)  # CrewAI refuses to start inside one
        recording.stop_announcing()
        # The events are the better record, but something that only looks like a crew sends none.
        reading = Recording(prompt, "crewai") if listener.heard else recording
        _read_output(reading, raw)
        result.final_output, result.messages = reading.result.final_output, reading.result.messages
        result.is_structured = reading.result.is_structured
        result.steps, result.metadata = reading.result.steps, reading.result.metadata
    return result


def _read_output(recording: Recording, raw: Any) -> None:
    result, tasks = recording.result, pick(raw, "tasks_output", default=())
    for task in tasks or [raw]:
        failures = tuple(
            filter(None, (pick(failure, "message") for failure in pick(task, "tool_failures", default=())))
        )
        read_messages(recording, pick(task, "messages", default=()), failed=partial(_failed, failures))
    recording.answered(pick(raw, "raw", default=raw))
    if (structured := pick(raw, "pydantic", "json_dict")) is not None:
        result.is_structured = isinstance(parsed_json(result.final_output), dict)
        result.final_output = result.final_output or as_text(structured)
    result.steps, result.has_trace = max(1, len(tasks)), bool(result.messages)
    usage = pick(raw, "token_usage")
    result.metadata["usage"] = usage.model_dump() if hasattr(usage, "model_dump") else usage
    result.metadata["tasks"] = [pick(task, "name") or pick(task, "description") for task in tasks]


def _failed(failures: tuple[str, ...], output: Any) -> bool:
    return bool(FAILURE_TEXT.match(as_text(output))) or as_text(output).startswith(failures)
