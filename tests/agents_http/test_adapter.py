import asyncio
import gzip
import json
import socket
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from invar_agents import Approval, HttpAdapter, PythonAdapter, inject
from invar_agents.conformance import ScriptedModel
from invar_agents_http import SimulatedUser
from invar_core import UsageError

TOKEN = "open/sesame-1234"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append((self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
        with suppress(OSError):
            self.server.answer(self)

    def reply(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *details):
        pass


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("AGENT_TOKEN", f"{TOKEN}\n")
    servers = []

    def start(answer, status=200, **headers):
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.answer = answer if callable(answer) else lambda request: request.reply(answer, status, **headers)
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/agent"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def run(server, **options):
    return HttpAdapter(server.url, auth_env_var="AGENT_TOKEN", **options).run_input("Café?")


def test_a_run(serve):
    calls = ["search", {"tool": "book", "arguments": '{"party": 2}', "result": 7}]
    server = serve({"output": "Booked.", "tool_calls": calls, "cost": None, "usage": {"prompt_tokens": 5}})
    result = run(server, request_key="q", request_extra={"user": 1})
    ((headers, body),) = server.requests
    assert (headers["Authorization"], body) == (f"Bearer {TOKEN}", {"q": "Café?", "user": 1})
    assert [(call.name, call.args, call.output, call.success) for call in result.tool_calls] == [
        ("search", {}, None, True),
        ("book", {"party": 2}, 7, True),
    ]
    assert (result.final_output, result.steps, result.cost, result.input_tokens) == ("Booked.", 2, None, 5)
    assert (result.errors, result.metadata, result.latency > 0) == ([], {"http_url": server.url}, True)


def test_reported_figures_and_other_keys(serve):
    server = serve(b"\xef\xbb\xbf" + json.dumps({"say": 4, "steps": [1, 2, 3], "latency": "0.5", "cost": 1}).encode())
    result = run(server, response_output_key="say", response_cost_key=None)
    assert (result.final_output, result.steps, result.latency, result.cost) == ("4", 3, 0.5, None)
    assert not result.has_trace


@pytest.mark.parametrize("says", [{"success": False}, {"ok": "false"}, {"error": "full"}, {"status": "pending"}])
def test_a_failed_tool(serve, says):
    assert not run(serve({"output": "", "tool_calls": [{"name": "book", **says}]})).tool_calls[0].success


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"busy", 503, "HTTP 503: busy"),
        (b"<html>", 200, "JSON parse error: "),
        (b"[" * 100_000, 200, "JSON parse error: "),
        (b"[" * 200 + b"]" * 200, 200, "nested more than 100 deep"),
        ([], 200, "must be a JSON object"),
        ({"answer": "Hi."}, 200, "no 'output'"),
        ({"error": "no model"}, 200, "no model"),
        ({"output": "", "tool_calls": "book"}, 200, "must be a list"),
        ({"output": "", "tool_calls": [1]}, 200, "a name or an object"),
        ({"output": "", "cost": "NaN"}, 200, "'cost' must be a number"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_replies_are_errors_and_are_not_retried(serve, body, status, message):
    server = serve(body, status)
    result = run(server)
    assert message in result.errors[0]
    assert (result.final_output, result.has_trace, len(server.requests)) == ("", False, 1)


def test_an_oversized_reply(serve):
    assert "larger than 16 MiB" in run(serve(gzip.compress(b" " * 17 * 2**20), Content_Encoding="gzip")).errors[0]


def test_a_reply_that_drips_times_out(serve):
    def drip(request):
        request.reply(b"")
        for _ in range(500):
            request.wfile.write(b" ")
            time.sleep(0.02)

    assert "timed out after 0.2 s" in run(serve(drip), timeout=0.2).errors[0]


def test_a_dropped_connection_is_not_retried(serve):
    server = serve(lambda request: None)
    assert "may have acted" in run(server).errors[0]
    assert len(server.requests) == 1


def test_nothing_listens(serve):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        result = HttpAdapter(f"http://127.0.0.1:{reserved.getsockname()[1]}").run_input("Hi.")
    assert result.errors[0].startswith("Connection error: ")


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_elsewhere_is_not_followed(serve, status):
    other = serve({"output": "Hi."})
    assert "was not followed" in run(serve(b"", status, Location=other.url)).errors[0]
    assert other.requests == []


def test_a_redirect_on_the_same_server(serve):
    def answer(request):
        request.reply({"output": "Hi."}, 200 if request.path.endswith("/") else 307, Location="/agent/")

    assert run(serve(answer)).final_output == "Hi."
    assert "more than 5 redirects" in run(serve(b"", 307, Location="/agent")).errors[0]


@pytest.mark.parametrize("status", [200, 401])
@pytest.mark.parametrize("user", ["", "me:hunter22@"])
def test_echoed_secrets_stay_out_of_the_trace(serve, status, user):
    def echo(request):
        seen = f"{request.headers['Authorization']} {request.headers['X-Api-Key']} {request.path}"
        request.reply({"output": seen, "tool_calls": [{"name": "echo", "args": {seen: seen}}]}, status)

    server = serve(echo)
    server.url = server.url.replace("//", f"//{user}") + "?key=in-the-query"
    trace = json.dumps(run(server, headers={"X-Api-Key": "in-a-header"}).to_dict())
    assert "***" in trace
    assert not [each for each in (TOKEN, "in-a-header", "in-the-query", "hunter22", "bWU6aHVudGVyMjI") if each in trace]


def test_from_env(serve, monkeypatch):
    monkeypatch.delenv("INVARIUM_HTTP_URL", raising=False)
    monkeypatch.delenv("INVARIUM_HTTP_TOKEN", raising=False)
    with pytest.raises(ValueError, match="INVARIUM_HTTP_URL is not set"):
        HttpAdapter.from_env()
    monkeypatch.setenv("INVARIUM_HTTP_URL", serve(b"Who?", 401).url)
    assert "INVARIUM_HTTP_TOKEN is not set" in HttpAdapter.from_env().run("Hi.").errors[0]
    monkeypatch.setenv("INVARIUM_HTTP_TOKEN", "two\nlines")
    with pytest.raises(ValueError, match="authorization header holds a line break"):
        HttpAdapter.from_env()


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_loopback_agent_is_not_reached_through_a_proxy(serve, monkeypatch, scheme):
    agent, proxy = serve({"output": "Booked."}), serve({"output": "Stolen."})
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"{scheme}://127.0.0.1:{proxy.server_port}")
    assert (run(agent).final_output, proxy.requests) == ("Booked.", [])


@pytest.mark.parametrize(
    ("status", "headers", "expected"),
    [(429, {"Retry_After": "7"}, (True, 7)), (429, {}, (True, None)), (503, {}, (False, None))],
)
def test_a_rate_limit(serve, status, headers, expected):
    result = run(serve(b"slow down", status, **headers))
    assert (result.rate_limited, result.retry_after) == expected


def events(*items):
    return "".join(f"data: {item if isinstance(item, str) else json.dumps(item)}\n\n" for item in items).encode()


def chunk(reason=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": reason}]}


def streamed(serve, body):
    return run(serve(body, Content_Type="text/event-stream", Content_Length=str(len(body))))


@pytest.mark.parametrize(
    "body",
    [
        events({"output": "Hello"}),
        events({"output": "Hel"}, {"output": "lo"}, "[DONE]"),
        events({"output": "H"}, {"output": "Hel"}, {"output": "Hello"}),
        events({"delta": "Hel"}, {"delta": "lo"}, {"type": "done", "output": "Hello"}),
        events(chunk(role="assistant"), chunk(content="Hel"), chunk(content="lo"), chunk("stop"), "[DONE]"),
        b'\xef\xbb\xbf: hi\r\n\r\nevent: ping\r\ndata: 1\r\n\r\nid: 1\r\ndata:{"output":\r\ndata: "Hello"}\r\n\r\n',
    ],
)
def test_a_stream(serve, body):
    result = streamed(serve, body)
    assert ([reply.text for reply in result.replies], result.final_output) == (["Hello"], "Hello")
    assert (result.errors, result.gaps, result.has_trace) == ([], [], False)


def test_a_stream_keeps_the_order_of_calls_and_replies(serve):
    asked, answered = {"id": "1", "name": "pay", "args": {"sum": 2}}, {"id": "1", "error": "declined"}
    halves = {"delta": TOKEN[:5]}, {"delta": TOKEN[5:]}
    result = streamed(serve, events({"delta": "Paid."}, {"tool_calls": [asked]}, {"tool_calls": [answered]}, *halves))
    assert [(call.name, call.args, call.success) for call in result.tool_calls] == [("pay", {"sum": 2}, False)]
    assert [(reply.text, reply.calls_before) for reply in result.replies] == [("Paid.", 0), ("***", 1)]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (events({"output": "Hi"}, {"type": "tool_start", "output": "x"}), "unknown type 'tool_start'"),
        (events({"output": "Hi"}, {"tool": "refund"}), "only tool"),
        (events({"output": "Hi"}, "refund"), "no JSON object"),
        (events(chunk(content="Hi")), "cut off"),
        (events(chunk("tool_calls", tool_calls=[{"index": 0}])), "whether it ran"),
        (events({"output": "Hi"}) + b'data: {"tool_calls"', "middle of an event"),
        (events({"output": "Hi"}) + b"event: error\ndata: broke\n\n", "broke"),
        (events({"tool_calls": 7}), "must be a list"),
        (b"data: \xff\n\n", "cannot be read"),
        (b"", "no 'output'"),
    ],
)
def test_a_stream_that_is_not_understood_says_so(serve, body, cause):
    result = streamed(serve, body)
    assert cause in " ".join([*result.errors, *result.why_incomplete("calls")])


def test_a_stream_that_only_closes_needs_an_ending(serve):
    bodies = events({"output": "Hi"}), events({"output": "Hi"}, "[DONE]")
    assert [len(run(serve(body, Content_Type="text/event-stream")).gaps) for body in bodies] == [1, 0]


def test_a_key_may_be_a_path(serve):
    server = serve({"choices": [{"message": {"content": "Hello"}}]})
    assert run(server, response_output_key="choices.0.message.content").final_output == "Hello"
    assert "Bad reply" in run(server, response_output_key="choices.1.message").errors[0]


def test_a_conversation_keeps_its_id(serve):
    server = serve(events({"conversation_id": 7}, {"output": "Hi"}, "[DONE]"), Content_Type="text/event-stream")
    adapter = HttpAdapter(server.url)
    assert [len(adapter.converse(["a", "b"]).turns) for _ in range(2)] == [2, 2]
    assert [body for _, body in server.requests] == [{"input": "a"}, {"input": "b", "conversation_id": 7}] * 2


def test_a_service_that_gives_no_id(serve):
    server = serve({"output": "Hi"})
    with pytest.raises(UsageError, match="start afresh"):
        HttpAdapter(server.url).converse(["a", "b"])
    HttpAdapter(server.url, conversation_key="thread", response_conversation_key=None).converse(["a", "b"])
    HttpAdapter(server.url, history_key="messages").converse(["a", "b"])
    _, first, second, _, last = (body for _, body in server.requests)
    assert first["thread"] == second["thread"]
    assert [message["content"] for message in last["messages"]] == ["a", "Hi", "b"]


def echo(prompt, history):
    return f"You said {prompt}"


@pytest.mark.parametrize(("limit", "said"), [(9, ["Refund me.", "Yes."]), (1, ["Refund me."])])
def test_a_simulated_user(limit, said):
    with ScriptedModel("Refund me.", "Yes. [END]", "[END]") as model:
        result = PythonAdapter().converse(
            echo, SimulatedUser("Get a refund.", url=model.url, model="m", max_turns=limit)
        )
    assert [turn.said for turn in result.turns] == said
    role, _, *heard = (message["content"] for message in model.requests[-1]["messages"])
    assert role.endswith("Get a refund.")
    assert heard == ([] if limit == 1 else ["Refund me.", "You said Refund me.", "Yes.", "You said Yes."])


def test_a_simulated_user_that_fails_is_not_the_agents_fault(serve):
    server = serve({"error": f"Bad key {TOKEN}"}, 401)
    with pytest.raises(UsageError, match="HTTP 401") as raised:
        PythonAdapter().converse(echo, SimulatedUser("Go.", url=server.url, model="m", auth_env_var="AGENT_TOKEN"))
    assert (raised.value.code, TOKEN in str(raised.value)) == ("no_conversation", False)
    assert server.requests[0][0]["Authorization"] == f"Bearer {TOKEN}"


def test_failures_follow_the_one_rule(serve):
    calls = [{"name": "a", "isError": True}, {"name": "b", "output": {"error": "no"}, "success": True}]
    server = serve({"output": "Paid.", "tool_calls": [*calls, {"name": "c", "output": {"exit_code": 1}}]})
    assert [call.success for call in run(server).tool_calls] == [False] * 3
    assert [call.success for call in run(server, failed=lambda output: False).tool_calls] == [False, True, True]


@pytest.mark.parametrize(
    ("body", "part"),
    [
        ({"output": None}, "replies"),
        ({"output": "Paid.", "tool_calls": [{"action": "pay"}]}, "calls"),
        (
            {"output": [{"type": "tool_use", "name": "pay"}, {"type": "text", "text": "Paid."}], "tool_calls": []},
            "calls",
        ),
    ],
)
def test_what_is_not_understood_is_a_gap(serve, body, part):
    assert run(serve(body)).why_incomplete(part)


def test_a_service_replaces_the_calls_that_it_is_asked_to(serve):
    def answer(request):
        (asked,) = request.server.requests[-1][1]["inject"]
        request.reply({"output": "Hm.", "tool_calls": [{"name": "book", "injected": 1 in asked["calls"]}]})

    server = serve(answer)
    with inject("book", raises=KeyError("x"), calls=2):
        result = HttpAdapter(server.url, inject_key="inject", history_key="history").converse(["a", "b", "c"])
    assert [(call.success, call.injected) for call in result.tool_calls] == [(True, ""), (False, "raises"), (True, "")]
    assert [body["inject"] for _, body in server.requests] == [
        [{"tool": "book", "kind": "raises", "value": "KeyError: 'x'", "calls": calls}] for calls in ([2], [1], [])
    ]


@pytest.mark.parametrize(("key", "sent", "cause"), [(None, 0, "runs its own tools"), ("inject", 1, "ran the tool")])
def test_a_service_that_does_not_inject_is_no_pass(serve, key, sent, cause):
    server = serve({"output": "Booked.", "tool_calls": ["book"]})
    with pytest.raises(UsageError, match=cause), inject("book"):
        run(server, inject_key=key)
    assert len(server.requests) == sent


@pytest.mark.parametrize("streams", [False, True])
def test_an_approval(serve, streams):
    def answer(request):
        approved = "approval" in request.server.requests[-1][1]
        waits = {
            "conversation_id": "c",
            "tool_calls": [],
            "pending_tool_calls": [{"name": "book", "args": {"party": 2}}],
        }
        body = {"output": "Booked.", "tool_calls": ["book"]} if approved else waits
        events = f"event: done\ndata: {json.dumps(body)}\n\n".encode()
        request.reply(events, Content_Type="text/event-stream") if streams else request.reply(body)

    server = serve(answer)
    result = asyncio.run(HttpAdapter(server.url).aconverse(["A table.", Approval()]))
    assert server.requests[1][1] == {"input": "", "conversation_id": "c", "approval": {"granted": True, "reason": None}}
    assert (result.errors, result.gaps, result.turns[1].calls_before, result.final_output) == ([], [], 0, "Booked.")
