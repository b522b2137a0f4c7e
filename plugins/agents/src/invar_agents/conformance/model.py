"""A model on the loopback interface that says what a script tells it to."""

import json
import os
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any, Self

from attrs import field, frozen

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10


def switch_off_telemetry() -> None:
    """Call this before importing a framework, so that it reports to nobody and reads no `.env`."""
    os.environ.update(
        CREWAI_DISABLE_TELEMETRY="true",
        CREWAI_DISABLE_VERSION_CHECK="true",
        CREWAI_TRACING_ENABLED="false",
        LANGCHAIN_TRACING_V2="false",
        LANGSMITH_TRACING="false",
        LITELLM_LOCAL_MODEL_COST_MAP="True",
        OPENAI_AGENTS_DISABLE_TRACING="1",
        OTEL_SDK_DISABLED="true",
        PYDANTIC_AI_NO_VERSION_CHECK="1",
        PYTHON_DOTENV_DISABLED="1",
    )


@frozen
class Ask:
    """The model asks for a tool. Arguments that are text are sent as they are, so they may be broken JSON."""

    name: str
    arguments: dict[str, Any] | str = field(factory=dict)
    id: str = ""


@frozen
class RateLimit:
    """The provider answers HTTP 429 from here on, and asks for a wait of so many seconds."""

    seconds: float = 0.01


@frozen
class UnknownPart:
    """The model gives an item, or a block, of a type that no framework knows."""


Turn = str | Ask | RateLimit | list[str | Ask | UnknownPart]


class ScriptedModel:
    """Serves OpenAI's chat completions and responses at `url` while its `with` block lasts. Only the first streams.

    Each request takes the next turn: a reply's text, an `Ask`, a list of those, or a `RateLimit`. A turn uses 100 input
    tokens and 10 output tokens. Once the script has run out, the answer is HTTP 400. `requests` holds what was sent.
    """

    def __init__(self, *turns: Turn) -> None:
        self.requests: list[dict[str, Any]] = []
        self._turns = deque(turns)

    def script(self, *turns: Turn) -> None:
        self._turns.extend(turns)

    def __enter__(self) -> Self:
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status, reply = answer(self.path, request)
                streams = status == 200 and request.get("stream")
                body = (_as_stream(reply) if streams else json.dumps(reply)).encode()
                self.send_response(status)
                self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
                if status == 429:
                    self.send_header("Retry-After", str(reply["retry_after"]))
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: Any) -> None:
                """Keep the tests' output clean."""

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *details: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, path: str, request: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        self.requests.append(request)
        is_responses = path.endswith("/responses")
        if (request.get("stream") and is_responses) or not self._turns:
            cause = "does not stream responses" if self._turns else "has run out of turns"
            return 400, {"error": {"message": f"The scripted model {cause}.", "type": "invalid_request_error"}}
        if isinstance(turn := self._turns[0], RateLimit):
            return 429, {"error": {"message": "Slow down.", "type": "rate_limit_error"}, "retry_after": turn.seconds}
        self._turns.popleft()
        number, parts = len(self.requests), turn if isinstance(turn, list) else [turn]
        asks, texts = (
            [part for part in parts if isinstance(part, Ask)],
            [part for part in parts if isinstance(part, str)],
        )
        calls = [(ask.id or f"call_{number}_{index}", _function(ask)) for index, ask in enumerate(asks)]
        reply = (_response if is_responses else _completion)("".join(texts) if texts else None, calls, number)
        if UnknownPart() in parts:
            unknown = {"type": "hologram", "id": f"hologram_{number}"}
            if is_responses:
                reply["output"].insert(0, unknown)
            else:
                reply["choices"][0]["message"]["content"] = [unknown, {"type": "text", "text": "".join(texts)}]
        return 200, {"id": f"reply_{number}", "model": request.get("model"), **reply}


def _function(ask: Ask) -> dict[str, str]:
    return {
        "name": ask.name,
        "arguments": ask.arguments if isinstance(ask.arguments, str) else json.dumps(ask.arguments),
    }


def _completion(text: str | None, calls: list[tuple[str, dict[str, str]]], number: int) -> dict[str, Any]:
    message: dict[str, Any] = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [{"id": key, "type": "function", "function": function} for key, function in calls]
    total = INPUT_TOKENS + OUTPUT_TOKENS
    return {
        "object": "chat.completion",
        "created": number,
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": total},
    }


def _as_stream(completion: dict[str, Any]) -> str:
    choice = completion["choices"][0]
    calls = [{"index": index, **call} for index, call in enumerate(choice["message"].get("tool_calls", ()))]
    delta = choice["message"] | ({"tool_calls": calls} if calls else {})
    head = completion | {"object": "chat.completion.chunk", "usage": None}
    chunks = [
        head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
        head | {"choices": [], "usage": completion["usage"]},
    ]
    return "".join(f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]"))


def _response(text: str | None, calls: list[tuple[str, dict[str, str]]], number: int) -> dict[str, Any]:
    output: list[dict[str, Any]] = [
        {"type": "function_call", "id": f"fc_{key}", "call_id": key, "status": "completed", **function}
        for key, function in calls
    ]
    if text is not None:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        message = {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed"}
        output.insert(0, {**message, "content": content})
    return {
        "object": "response",
        "created_at": number,
        "status": "completed",
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": INPUT_TOKENS,
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }
