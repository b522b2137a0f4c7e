"""Hearing of every tool call through LangChain's callbacks, which reach subgraphs and agents inside tools."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import takewhile
from operator import attrgetter
from threading import Lock
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import base as tools_module
from langchain_core.tracers.context import register_configure_hook
from langgraph.errors import GraphInterrupt, ParentCommand

from invar_agents.adapters.base import Ambient, Injection, Recording, as_text, pick, read_blocks, refuse_to_inject
from invar_agents_langgraph.injecting import wrap_tools

_OWN_TOOLS = (None, "function", "custom")  # the types of tools that no provider runs
_listener: Ambient["Listener"] = Ambient(attrgetter("recording"))


@contextmanager
def listening(recording: Recording, tools: set[str]) -> Iterator["Listener"]:
    _hook_into_langchain()
    if tools:
        recording.offered(sorted(tools))
    with _listener.holding(listener := Listener(recording, tools)):
        yield listener


@cache
def _hook_into_langchain() -> None:
    """These hooks only pass things through outside `listening`."""
    variable: Any = _listener
    register_configure_hook(variable, inheritable=True)  # for a run in a thread that was given no config
    # When a node calls a tool itself, no callback tells a handled error from an answer.
    for name in ("_handle_tool_error", "_handle_validation_error"):
        setattr(tools_module, name, partial(_noting, getattr(tools_module, name)))
    wrap_tools(lambda run_id: listener.injection_for(run_id) if (listener := _listener.get()) else None)


def _noting(handle: Any, error: BaseException, **options: Any) -> Any:
    content = handle(error, **options)
    if listener := _listener.get():
        listener.handled.append((content, error))
    return content


class Listener(BaseCallbackHandler):
    raise_error = True
    run_inline = True

    def __init__(self, recording: Recording, tools: set[str]) -> None:
        self.call_ids: set[Any] = set()
        self.heard = False
        self.handled: list[tuple[Any, BaseException]] = []
        self.model_error: BaseException | None = None
        """The error of the latest model call, if it failed."""
        self.recording = recording
        self._tools = tools
        self._lock = Lock()
        self._waiting: dict[object, tuple[Any, str]] = {}
        self._running: dict[UUID, object] = {}
        self._agents: dict[UUID, str] = {}
        self._positions: dict[str, int] = {}

    def said_at(self, message: Any) -> int | None:
        return self._positions.get(pick(message, "id"), self._positions.get(as_text(pick(message, "content"))))

    def injection_for(self, run_id: UUID) -> Injection | None:
        return self.recording.injection_for(self._running.get(run_id))

    def on_chat_model_start(self, serialized: Any, messages: Any, *, run_id: UUID, **details: Any) -> None:
        self._agents[run_id] = _nested_agent(details)
        tools = pick(details.get("invocation_params"), "tools", default=())
        names = [pick(pick(tool, "function", default=tool), "name", "type") for tool in tools]
        if names:  # a server's tools are known only to the provider
            known = all(isinstance(name, str) and name not in ("mcp", "mcp_toolset") for name in names)
            self.recording.offered([name.removesuffix("_preview") for name in names] if known else None)
        hosted = (name for tool, name in zip(tools, names, strict=True) if pick(tool, "type") not in _OWN_TOOLS)
        refuse_to_inject(str(name).removesuffix("_preview") for name in hosted if name not in self._tools)
        if pick(details.get("metadata"), "ls_integration") == "langchain_create_agent":
            self._tools.update(name for name in names if isinstance(name, str))

    def on_llm_error(self, error: BaseException, **details: Any) -> None:
        self.model_error = error

    def on_llm_end(self, response: Any, *, run_id: UUID, **details: Any) -> None:
        self.heard, self.model_error, agent = True, None, self._agents.pop(run_id, "")
        for message in (pick(choices[0], "message") for choices in response.generations if choices):
            model = pick(pick(message, "response_metadata"), "model_name", "model", "model_id")
            self.recording.used(pick(message, "usage_metadata"), model)
            calls = (*pick(message, "tool_calls", default=()), *pick(message, "invalid_tool_calls", default=()))
            blocks = pick(message, "content_blocks", default=[])
            positions: list[int] = []
            read_blocks(
                self.recording,
                blocks,
                "a message of the model",
                known_ids={call["id"] for call in calls},
                agent=agent,
                say=lambda text, found=positions: text and found.append(self.recording.position),  # type: ignore[misc]
            )
            self.call_ids.update(block.get("id") for block in blocks if block["type"] == "server_tool_call")
            self._note_position(message, positions[0] if positions else self.recording.position)
            for call in calls:
                self.call_ids.add(call["id"])
                self.recording.requested(key := object(), call["name"] or "unknown", call["args"], agent=agent)
                if call.get("type") == "invalid_tool_call":
                    self.recording.ended(key, error="The arguments are not valid JSON.")
                else:
                    self._waiting[key] = (call["id"], call["name"])

    def _note_position(self, message: Any, position: int) -> None:
        self._positions.setdefault(pick(message, "id") or as_text(pick(message, "content")), position)

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **details: Any) -> None:
        name, call_id = pick(serialized, "name", default=details.get("name")), details.get("tool_call_id")
        self.heard = True
        self.call_ids.add(call_id)
        # Middleware may have sent the request to another tool.
        key = self._running[run_id] = self._claim(call_id, name) or (call_id and self._claim(call_id, None)) or object()
        self.recording.started(key, name, pick(details, "inputs", default=input_str), agent=_nested_agent(details))

    def on_tool_end(self, output: Any, *, run_id: UUID, **details: Any) -> None:
        key, answers = self._running.pop(run_id, None), _answers(output)
        content = answers[0].content if answers else output
        with self._lock:
            index = next((index for index, (given, _) in enumerate(self.handled) if given is content), None)
            handled = None if index is None else self.handled.pop(index)[1]
        self.recording.ended(key, content, error=(_error_of(answers[0]) if answers else handled))

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        if isinstance(error, ParentCommand):  # how a tool hands over to another graph
            self.on_tool_end(error.args[0], run_id=run_id)
        elif isinstance(error, GraphInterrupt):
            self.recording.paused(self._running.pop(run_id, None))
        else:
            self.recording.ended(self._running.pop(run_id, None), error=error)

    def on_chain_end(self, outputs: Any, **details: Any) -> None:
        """A node can answer a request with no tool behind it.

        The answer is the structured response, or the tool is unknown or was blocked, or the node did the work itself.
        """
        for update in _updates(outputs):
            for answer in _answers(update):
                names = {key: name for key, (_, name) in self._waiting.copy().items()}
                if not (key := self._claim(answer.tool_call_id, None)):
                    continue
                if pick(update, "structured_response") is not None and answer.status != "error":
                    self.recording.withdraw(names[key])
                else:
                    blocked = f"The tool was not run: {answer.content}" if names[key] in self._tools else None
                    self.recording.ended(key, answer.content, error=_error_of(answer) or blocked)
            for message in _messages(update)[-1:]:
                if isinstance(message, AIMessage):
                    self._note_position(message, self.recording.position)

    def _claim(self, call_id: Any, name: str | None) -> object | None:
        with self._lock:
            for key, (asked_id, asked_name) in list(self._waiting.items()):
                if call_id in (None, asked_id) and name in (None, asked_name):
                    del self._waiting[key]
                    return key
        return None


def _error_of(answer: ToolMessage) -> str | None:
    return (as_text(answer.content) or "The tool failed.") if answer.status == "error" else None


def _updates(output: Any) -> list[Any]:
    """A node gives an update of the state, a command that holds one, or a list of either."""
    outputs = output if isinstance(output, list) and not all(hasattr(item, "content") for item in output) else [output]
    return [item if isinstance(item, dict | list) else pick(item, "update", default=item) for item in outputs]


def _messages(update: Any) -> list[Any]:
    messages = pick(update, "messages", default=update)
    return messages if isinstance(messages, list) else [messages]


def _answers(output: Any) -> list[ToolMessage]:
    """The tool messages that end a state, a command or a list."""
    latest = (message for update in reversed(_updates(output)) for message in reversed(_messages(update)))
    return list(takewhile(lambda message: isinstance(message, ToolMessage), latest))


def _nested_agent(details: dict[str, Any]) -> str:
    metadata = details.get("metadata") or {}
    *outer, _ = metadata.get("langgraph_checkpoint_ns", "").split("|")
    return str(metadata.get("lc_agent_name") or outer[-1].partition(":")[0]) if outer else ""
