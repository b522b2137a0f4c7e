"""Hearing of every tool call through LangChain's callbacks, which reach subgraphs and agents inside tools."""

from itertools import takewhile
from threading import Lock
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import ToolMessage
from langgraph.errors import GraphInterrupt, ParentCommand

from invar_agents.adapters.base import Recording, as_text, pick


class Listener(BaseCallbackHandler):
    raise_error = True
    run_inline = True

    def __init__(self, recording: Recording) -> None:
        self.call_ids: set[Any] = set()
        self.heard = False
        self._recording = recording
        self._lock = Lock()
        self._waiting: dict[object, tuple[Any, str]] = {}
        self._running: dict[UUID, object] = {}
        self._agents: dict[UUID, str] = {}

    def on_chat_model_start(self, serialized: Any, messages: Any, *, run_id: UUID, **details: Any) -> None:
        self._agents[run_id] = _nested_agent(details)

    def on_llm_end(self, response: Any, *, run_id: UUID, **details: Any) -> None:
        self.heard, agent = True, self._agents.pop(run_id, "")
        for message in (pick(choices[0], "message") for choices in response.generations if choices):
            usage = pick(message, "usage_metadata")
            self._recording.used_tokens(pick(usage, "input_tokens"), pick(usage, "output_tokens"))
            for call in (*pick(message, "tool_calls", default=()), *pick(message, "invalid_tool_calls", default=())):
                self.call_ids.add(call["id"])
                self._recording.requested(key := object(), call["name"] or "unknown", call["args"], agent=agent)
                if call.get("type") == "invalid_tool_call":
                    self._recording.ended(key, error="The arguments are not valid JSON.")
                else:
                    self._waiting[key] = (call["id"], call["name"])

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **details: Any) -> None:
        name, call_id = pick(serialized, "name", default=details.get("name")), details.get("tool_call_id")
        self.heard = True
        self.call_ids.add(call_id)
        key = self._running[run_id] = self._claim(call_id, name) or object()
        self._recording.started(key, name, pick(details, "inputs", default=input_str), agent=_nested_agent(details))

    def on_tool_end(self, output: Any, *, run_id: UUID, **details: Any) -> None:
        answers = _answers(output)
        self._end(self._running.pop(run_id, None), answers[0] if answers else output)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        if isinstance(error, ParentCommand):  # how a tool hands over to another graph
            self.on_tool_end(error.args[0], run_id=run_id)
        elif isinstance(error, GraphInterrupt):
            self._recording.paused(self._running.pop(run_id, None))
        else:
            self._recording.ended(self._running.pop(run_id, None), error=error)

    def on_chain_end(self, outputs: Any, **details: Any) -> None:
        """A node can answer a request with no tool behind it: the tool is unknown, or the node did the work."""
        for answer in _answers(outputs):
            if key := self._claim(answer.tool_call_id, None):
                self._end(key, answer)

    def _claim(self, call_id: Any, name: str | None) -> object | None:
        with self._lock:
            for key, (asked_id, asked_name) in list(self._waiting.items()):
                if call_id in (None, asked_id) and name in (None, asked_name):
                    del self._waiting[key]
                    return key
        return None

    def _end(self, key: object, output: Any) -> None:
        if isinstance(output, ToolMessage):
            self._recording.ended(
                key, output.content, error=as_text(output.content) if output.status == "error" else None
            )
        else:
            self._recording.ended(key, output)


def _answers(output: Any) -> list[ToolMessage]:
    """The tool messages that end a state, a command or a list."""
    state = output if isinstance(output, dict | list) else pick(output, "update", default=output)
    messages = pick(state, "messages", default=state)
    latest = reversed(messages) if isinstance(messages, list) else [messages]
    return list(takewhile(lambda each: isinstance(each, ToolMessage), latest))


def _nested_agent(details: dict[str, Any]) -> str:
    metadata = details.get("metadata") or {}
    *outer, _ = metadata.get("langgraph_checkpoint_ns", "").split("|")
    return str(metadata.get("lc_agent_name") or outer[-1].partition(":")[0]) if outer else ""
