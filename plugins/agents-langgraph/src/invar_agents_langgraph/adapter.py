"""Runs LangGraph graphs and LangChain agents."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from invar_agents import AgentResult, Approval
from invar_agents.adapters.base import (
    BaseAdapter,
    Recording,
    Say,
    cannot_converse,
    pick,
    read_messages,
    role_of,
    wait_for,
)
from invar_agents_langgraph.state import messages_of, read_state, without_stale
from invar_core import read_signature

RECURSION_LIMIT = 100
_UNLIMITED = 9999  # what LangChain sets when the user sets nothing


class LangGraphAdapter(BaseAdapter):
    def run(self, agent: Any, prompt: Any, *, asynchronous: bool | None = None, **options: Any) -> AgentResult:
        """`options` go to `invoke`, as `config` and `context` do. `ainvoke` is used for a graph that needs it.

        In place of a prompt, a `Command` or None resumes the thread that `config` names.
        """
        return self._run(agent, prompt, [], asynchronous, options)[0]

    def open_conversation(self, agent: Any, *, asynchronous: bool | None = None, **options: Any) -> Say:
        """All turns share one thread. A graph with no checkpointer gets one in memory, for this conversation only."""
        from langgraph.channels import LastValue
        from langgraph.checkpoint.memory import InMemorySaver

        if (channel := pick(pick(agent, "channels"), "messages")) is None:
            raise cannot_converse(
                "The agent is no graph with `messages` in its state, so it cannot keep a history.",
                "Pass the compiled graph, or wrap it in a function with a `history` parameter and use PythonAdapter.",
            )
        agent = agent if agent.checkpointer else agent.copy({"checkpointer": InMemorySaver()})
        config = options.get("config") or {}
        options["config"] = {**config, "configurable": _with_thread(agent, config)}
        state: Any = None

        def say(turn: Any) -> AgentResult:
            nonlocal state
            history = messages_of(state) if isinstance(channel, LastValue) else []  # it has no reducer that appends
            given = _decided(state, turn) if isinstance(turn, Approval) else turn
            result, state = self._run(agent, given, history, asynchronous, dict(options), state)
            return result

        return say

    def _run(
        self,
        agent: Any,
        given: Any,
        history: list[Any],
        asynchronous: bool | None,
        options: dict[str, Any],
        earlier: Any = None,
    ) -> tuple[AgentResult, Any]:
        from langgraph.types import Command

        from invar_agents_langgraph.listening import listening

        resumes = given is None or isinstance(given, Command)
        answer = pick(given, "resume")
        prompt = (answer if isinstance(answer, str) else "") if resumes else given
        with (
            Recording(prompt, "langgraph", failed=self.failed, injects=True) as recording,
            listening(recording, _tools_of(agent)) as listener,
        ):
            asynchronous = _needs_async(agent) if asynchronous is None else asynchronous
            invoke = agent.ainvoke if asynchronous else agent.invoke
            if any(
                parameter.name == "config" or parameter.kind == parameter.VAR_KEYWORD
                for parameter in read_signature(invoke).parameters.values()
            ):
                options["config"] = _configured(agent, options.get("config") or {}, listener)
            if resumes:
                config = options["config"]
                paused = wait_for(agent.aget_state(config)) if asynchronous else agent.get_state(config)
                before = messages_of(paused.values)
            state = invoke(
                given if resumes else {"messages": [*history, {"role": "user", "content": prompt}]}, **options
            )
            state = wait_for(state) if asynchronous else state
            recording.stop_announcing()
            messages = messages_of(state)
            fresh = _added(before, messages, listener.call_ids) if resumes else _since(prompt, messages)
            before = before if resumes else messages[: len(messages) - len(fresh)]
            read_state(recording, without_stale(state, earlier), fresh, listener.call_ids, listener.said_at)
            if any(role_of(message) == "assistant" for message in before):
                read_messages(past := Recording("", "langgraph", failed=self.failed), before)
                recording.result.earlier = past.finish()
            if _interrupts(state):
                recording.result.metadata["is_interrupted"] = True
            if listener.model_error:  # middleware or a node went on without the model
                recording.failed_with(listener.model_error)
            recording.result.has_trace |= listener.heard
        return recording.result, state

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
    config["configurable"] = _with_thread(agent, config)
    return dict(config)


def _with_thread(agent: Any, config: Any) -> dict[str, Any]:
    thread = pick(pick(pick(agent, "config"), "configurable"), "thread_id", default=uuid4().hex)
    return {"thread_id": thread, **config.get("configurable", {})}


def _interrupts(state: object) -> Any:
    return pick(state, "__interrupt__", "interrupts", default=())


def _decided(state: object, approval: Approval) -> Any:
    """LangChain's middleware takes a decision for each request, and any other interrupt gets True or False."""
    from langgraph.types import Command

    decision = {"type": "approve"} if approval.granted else {"type": "reject", "message": approval.reason}
    answers = {
        pause.id: {"decisions": [decision] * len(asked)}
        if (asked := pick(pause.value, "action_requests"))
        else approval.granted
        for pause in _interrupts(state)
    }
    if not (answers or approval.granted):
        raise cannot_converse("A graph that stopped at a breakpoint takes no refusal.", "Give a Command as the turn.")
    return Command(resume=answers) if answers else None


def _added(before: list[Any], after: list[Any], heard: set[Any]) -> list[Any]:
    """The messages of a resumed run, without the answers to waiting calls that were refused and so never ran."""
    ids = {pick(message, "id") for message in before} - {None}
    refusable = {pick(call, "id") for message in before for call in pick(message, "tool_calls", default=())} - heard
    return [
        message
        for message in after
        if pick(message, "id") not in ids
        and message not in before
        and not (pick(message, "status") == "error" and pick(message, "tool_call_id") in refusable)
    ]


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
