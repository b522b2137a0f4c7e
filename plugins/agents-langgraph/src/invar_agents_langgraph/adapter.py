"""Runs LangGraph graphs and LangChain agents."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from invar_agents import AgentResult
from invar_agents.adapters.base import BaseAdapter, Recording, as_text, pick, read_messages, wait_for
from invar_core import read_signature

RECURSION_LIMIT = 100
_UNLIMITED = 9999  # what LangChain sets when the user sets nothing


class LangGraphAdapter(BaseAdapter):
    def run(self, agent: Any, prompt: str, *, asynchronous: bool | None = None, **options: Any) -> AgentResult:
        """`options` go to `invoke`, as `config` and `context` do. `ainvoke` is used for a graph that needs it."""
        from invar_agents_langgraph.listening import Listener

        with Recording(prompt, "langgraph") as recording:
            listener = Listener(recording)
            asynchronous = _needs_async(agent) if asynchronous is None else asynchronous
            invoke = agent.ainvoke if asynchronous else agent.invoke
            if any(
                each.name == "config" or each.kind == each.VAR_KEYWORD
                for each in read_signature(invoke).parameters.values()
            ):
                options["config"] = _configured(agent, options.get("config") or {}, listener)
            state = invoke({"messages": [{"role": "user", "content": prompt}]}, **options)
            state = wait_for(state) if asynchronous else state
            recording.stop_announcing()
            _read_state(recording, state, _since(prompt, _messages(state)), listener.call_ids)
            recording.result.has_trace |= listener.heard
        return recording.result

    def normalize(self, prompt: str, raw_result: Any) -> AgentResult:
        recording = Recording(prompt, "langgraph")
        _read_state(recording, raw_result, _messages(raw_result), set())
        return recording.finish()


def _configured(agent: Any, given: Any, listener: Any) -> dict[str, Any]:
    from langchain_core.runnables.config import merge_configs

    own = pick(agent, "config", default={})
    config: Any = merge_configs(given, {"callbacks": [listener]})
    limit = pick(own, "recursion_limit", default=_UNLIMITED)
    config["recursion_limit"] = given.get("recursion_limit", limit if limit < _UNLIMITED else RECURSION_LIMIT)
    thread = pick(pick(own, "configurable"), "thread_id", default=uuid4().hex)
    config["configurable"] = {"thread_id": thread, **config.get("configurable", {})}
    return dict(config)


def _needs_async(graph: Any) -> bool:
    """Whether a node or a tool has only an async form. `invoke` would find that out after others had acted."""
    if not hasattr(graph, "invoke"):
        return hasattr(graph, "ainvoke")
    nodes = pick(graph, "nodes")
    for node in nodes.values() if isinstance(nodes, Mapping) else ():
        bound = pick(node, "bound")
        for each in (bound, *pick(bound, "tools_by_name", default={}).values()):
            if (pick(each, "afunc", "coroutine") and not pick(each, "func")) or _needs_async(each):
                return True
    return False


def _messages(state: Any) -> list[Any]:
    return state if isinstance(state, list) else list(pick(state, "messages", default=()))


def _since(prompt: str, messages: list[Any]) -> list[Any]:
    """Without what earlier runs left in the same thread."""
    for index, message in reversed(list(enumerate(messages))):
        if pick(message, "role", "type") in ("user", "human") and pick(message, "content") == prompt:
            return messages[index:]
    return messages


def _read_state(recording: Recording, state: Any, messages: list[Any], known_ids: set[Any]) -> None:
    result = recording.result
    tokens = result.input_tokens, result.output_tokens
    read_messages(recording, messages, known_ids=known_ids)
    if tokens != (None, None):  # the callbacks have counted these, and those of nested agents
        result.input_tokens, result.output_tokens = tokens
    answer = state if isinstance(state, str) else pick(state, "structured_response", "final_output", "output", "answer")
    result.final_output = result.final_output or as_text(answer)
    result.has_trace = bool(messages)
    calls = recording.finish().tool_calls
    spoken = sum(each["role"] not in ("user", "system") for each in result.messages)
    result.steps = max(1, spoken, len(calls))
    result.errors += [f"Tool '{call.name}' failed: {call.error}" for call in calls if not call.success]
    for errors in filter(None, (pick(state, "error"), pick(state, "errors"))):
        result.errors += map(str, errors if isinstance(errors, list | tuple) else [errors])
    keys = sorted(map(str, state)) if isinstance(state, Mapping) else []
    result.metadata |= {"message_count": len(result.messages), "state_keys": keys}
