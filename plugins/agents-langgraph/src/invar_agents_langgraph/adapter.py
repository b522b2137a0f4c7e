"""Runs LangGraph graphs and LangChain agents."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from invar_agents import AgentResult
from invar_agents.adapters.base import BaseAdapter, Recording, pick, wait_for
from invar_agents_langgraph.state import messages_of, read_state
from invar_core import read_signature

RECURSION_LIMIT = 100
_UNLIMITED = 9999  # what LangChain sets when the user sets nothing


class LangGraphAdapter(BaseAdapter):
    def run(self, agent: Any, prompt: str, *, asynchronous: bool | None = None, **options: Any) -> AgentResult:
        """`options` go to `invoke`, as `config` and `context` do. `ainvoke` is used for a graph that needs it."""
        from invar_agents_langgraph.listening import listening

        with (
            Recording(prompt, "langgraph", failed=self.failed) as recording,
            listening(recording, _tools_of(agent)) as listener,
        ):
            asynchronous = _needs_async(agent) if asynchronous is None else asynchronous
            invoke = agent.ainvoke if asynchronous else agent.invoke
            if any(
                parameter.name == "config" or parameter.kind == parameter.VAR_KEYWORD
                for parameter in read_signature(invoke).parameters.values()
            ):
                options["config"] = _configured(agent, options.get("config") or {}, listener)
            state = invoke({"messages": [{"role": "user", "content": prompt}]}, **options)
            state = wait_for(state) if asynchronous else state
            recording.stop_announcing()
            read_state(recording, state, _since(prompt, messages_of(state)), listener.call_ids, listener.said_at)
            if listener.model_error:  # middleware or a node went on without the model
                recording.failed_with(listener.model_error)
            recording.result.has_trace |= listener.heard
        return recording.result

    def normalize(self, prompt: str, raw_result: Any) -> AgentResult:
        recording = Recording(prompt, "langgraph", failed=self.failed)
        read_state(recording, raw_result, messages_of(raw_result))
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


def _needs_async(graph: object) -> bool:
    """Whether a node or a tool has only an async form. `invoke` would find that out after others had acted."""
    if not hasattr(graph, "invoke"):
        return hasattr(graph, "ainvoke")
    nodes = pick(graph, "nodes")
    for node in nodes.values() if isinstance(nodes, Mapping) else ():
        bound = pick(node, "bound")
        for runnable in (bound, *pick(bound, "tools_by_name", default={}).values()):
            if (pick(runnable, "afunc", "coroutine") and not pick(runnable, "func")) or _needs_async(runnable):
                return True
    return False


def _tools_of(graph: object) -> set[str]:
    """The names in the tool nodes of a graph and of its subgraphs."""
    nodes = pick(graph, "nodes")
    bounds = [pick(node, "bound") for node in nodes.values()] if isinstance(nodes, Mapping) else []
    return {name for bound in bounds for name in (*pick(bound, "tools_by_name", default=()), *_tools_of(bound))}


def _since(prompt: str, messages: list[Any]) -> list[Any]:
    """Without what earlier runs left in the same thread."""
    for index, message in reversed(list(enumerate(messages))):
        if pick(message, "role", "type") in ("user", "human") and pick(message, "content") == prompt:
            return messages[index:]
    return messages
