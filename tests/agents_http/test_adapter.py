import gzip
import json
import socket
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from invar_agents import HttpAdapter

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


def test_a_stream_is_refused_with_the_cause(serve):
    assert "server-sent events" in run(serve(b"data: {}\n\n", Content_Type="text/event-stream")).errors[0]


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
