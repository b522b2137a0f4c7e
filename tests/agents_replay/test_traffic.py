"""What is replayed, what stays real, and what is stopped."""

import asyncio
import gzip
import http.client
import json
import os
import socket
import urllib.request
from contextlib import closing, suppress
from threading import Event

import httpx
import httpx2
import pytest
import requests

from invar_agents_replay.settings import Settings
from invar_agents_replay.traffic import is_for_model

ASK = {"model": "m", "messages": ["Café?"]}


def with_urllib(url, body):
    with urllib.request.urlopen(url, json.dumps(body).encode()) as response:
        return json.load(response)


def with_async_httpx(url, body):
    async def post():
        async with httpx.AsyncClient(verify=False) as client:
            return (await client.post(url, json=body)).json()

    return asyncio.run(post())


def with_aiohttp(url, body):
    import aiohttp

    async def post():
        async with aiohttp.ClientSession() as session, session.post(url, json=body) as response:
            return await response.json()

    return asyncio.run(post())


def with_http_client(url, body):
    with closing(http.client.HTTPConnection(url.split("/")[2])) as connection:
        connection.request("POST", "/" + url.split("/", 3)[3], json.dumps(body))
        return json.load(connection.getresponse())


def with_asyncio(url, body):
    async def post():
        reader, writer = await asyncio.open_connection(*url.split("/")[2].split(":"))
        with closing(writer):
            text = json.dumps(body)
            writer.write(f"POST /{url.split('/', 3)[3]} HTTP/1.1\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode())
            return json.loads((await reader.read()).partition(b"\r\n\r\n")[2])

    return asyncio.run(post())


CLIENTS = {
    "httpx": lambda url, body: httpx.post(url, json=body, verify=False).json(),
    "httpx2": lambda url, body: httpx2.post(url, json=body, verify=False).json(),
    "async httpx": with_async_httpx,
    "requests": lambda url, body: requests.post(url, json=body).json(),
    "urllib": with_urllib,
    "aiohttp": with_aiohttp,
}
post = CLIENTS["httpx"]


@pytest.mark.parametrize("name", CLIENTS)
def test_a_models_requests_are_replayed_and_a_tools_are_sent(name, deck, server):
    if name != "urllib":
        server.answer = lambda *_: (gzip.compress(b'{"text": "Done"}'), {"Content-Encoding": "gzip"})

    def agent():
        CLIENTS[name](f"{server.url}/mail/messages", {"to": "ann"})
        return CLIENTS[name](f"{server.url}/v1/messages", ASK)["text"]

    assert (deck.record(agent).error, deck.replay(agent).error) == (None, None)
    assert server.seen == ["/mail/messages", "/v1/messages", "/mail/messages"]
    assert [exchange["request"]["json"] for exchange in deck.exchanges] == [ASK]


@pytest.mark.parametrize("client", [with_http_client, with_asyncio])
@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/messages"])
def test_a_client_that_is_not_patched_is_noticed_and_stopped(client, path, deck, server):
    def agent():
        client(f"{server.url}/mail/messages", {"to": "ann"})
        with suppress(Exception):
            client(server.url + path, ASK)
        return "Done"

    assert "cannot be recorded" in deck.record(agent).error
    assert not deck.file.exists()
    deck.record(lambda: "Done")
    server.seen.clear()
    run = deck.replay(agent)
    assert (run.outcome, server.seen) == ("unchecked", ["/mail/messages"])
    assert "cannot be recorded" in run.error


def test_a_providers_host_is_not_looked_up(deck, monkeypatch):
    asked = []
    monkeypatch.setattr(socket, "getaddrinfo", asked.append)
    deck.record(lambda: "Done")
    run = deck.replay(lambda: (socket.getaddrinfo("shop.test"), socket.getaddrinfo("api.anthropic.com")))
    assert (run.outcome, asked) == ("unchecked", ["shop.test"])


def test_a_tools_endless_stream_is_not_waited_for(deck, server):
    is_read, waits = Event(), []

    def stream():
        yield b"data: Done\n\n"
        waits.append(is_read.wait(20))

    def agent():
        with httpx.stream("GET", f"{server.url}/sse", verify=False) as response:
            line = next(response.iter_lines())
            assert not waits
        is_read.set()
        return line

    server.answer = lambda *_: (stream, {"Content-Type": "text/event-stream"})
    assert deck.record(agent).error is None


@pytest.mark.parametrize("reply", ["Done", "Sorry"])
def test_a_miss_is_unchecked_whatever_the_agent_makes_of_it(reply, deck, server):
    url = f"{server.url}/v1/chat/completions"
    deck.record(lambda: post(url, ASK)["text"])

    def agent():
        post(url, ASK | {"temperature": 1})
        post(url, ASK)
        return reply

    run = deck.replay(agent)
    assert (run.outcome, len(server.seen)) == ("unchecked", 1)
    assert "temperature\n    recorded: nothing\n    now:      1" in run.error
    assert "holds only 1" in deck.replay(lambda: (post(url, ASK), post(url, ASK), "Done")[-1]).error
    assert deck.replay(lambda: post(url, ASK)["text"], "Refunded").outcome == "failed"


def test_a_test_with_no_recording_is_not_run(deck):
    ran = []
    run = deck.replay(lambda: ran.append(1))
    assert (run.outcome, ran) == ("unchecked", [])
    assert "There is no recording .invar/replays/test_agent/test_it.json" in run.error


def test_only_a_passing_run_replaces_a_recording(deck, server):
    def agent():
        return post(f"{server.url}/v1/responses", ASK)["text"]

    deck.record(agent)
    good = deck.file.read_bytes()
    assert deck.record(agent).error is None
    server.answer = lambda *_: {"text": "No"}
    assert deck.record(agent).outcome == "failed"
    assert deck.record(lambda: "Done").outcome == "unchecked"
    assert deck.file.read_bytes() == good


def test_an_error_is_recorded_unless_a_retry_overcame_it(deck, server):
    statuses = iter([503, 429, 200])
    server.answer = lambda *_: ({"text": "Done"}, {}, next(statuses))
    deck.record(lambda: [post(f"{server.url}/v1/responses", {"model": name}) for name in "abb"][-1]["text"])
    assert [exchange["response"]["status"] for exchange in deck.exchanges] == [503, 200]


def test_an_empty_body_is_kept_and_only_keys_are_named(deck, server):
    def agent():
        headers = {"x-key": os.environ["GATEWAY_KEY"], "x-async": "false"}
        return f"Done {httpx.post(f'{server.url}/chat/completions', json={}, headers=headers, verify=False).json()}"

    server.answer = lambda *_: {}
    os.environ.update(GATEWAY_KEY="loopback", TOKENIZERS_PARALLELISM="false")
    deck.record(agent)
    del os.environ["GATEWAY_KEY"]
    assert deck.replay(agent, "Done {}").error is None
    assert "TOKENIZERS" not in deck.file.read_text()


def test_real_keys_are_out_of_reach_in_a_replay(deck):
    deck.record(lambda: "Done")
    os.environ.update(ANTHROPIC_API_KEY="real", STRIPE_KEY="real")
    run = deck.replay(lambda: f"{os.environ['ANTHROPIC_API_KEY'] != 'real'} {os.environ['STRIPE_KEY']}", "True real")
    assert (run.error, os.environ["ANTHROPIC_API_KEY"]) == (None, "real")
    assert [issue.code for issue in run.issues] == ["replay_no_traffic"]


@pytest.mark.parametrize(
    ("line", "body", "wanted"),
    [
        ("POST https://gateway.test/openai/deployments/d/embeddings?api-version=1", b"{}", True),
        ("POST https://gateway.test/v1beta/models/gemini:streamGenerateContent", b"{}", True),
        ("POST https://gateway.test/model/anthropic.claude/converse", b"{}", True),
        ("POST http://localhost:11434/api/chat", b'{"model": "llama"}', True),
        ("GET https://api.openai.com/v1/vector_stores/1", b"", True),
        ("POST https://own.test/llm/ask", b"{}", True),
        ("POST https://own.test/agent/v1/chat/completions", b'{"model": "agent"}', False),
        ("POST https://survey.test/v1/responses", b'{"score": 5}', False),
        ("POST https://cars.test/v1/orders", b'{"model": "T"}', False),
        ("GET https://mail.test/v1/messages", b"", False),
        ("POST http://127.0.0.1/messages/?session_id=1", b'{"jsonrpc": "2.0"}', False),
        ("POST http://127.0.0.1/messages/", b'{"jsonrpc": "2.0", "params": {"arguments": {"model": "T"}}}', False),
    ],
)
def test_what_is_model_traffic(line, body, wanted):
    settings = Settings(model_urls=("own.test/llm",), live_urls=("https://own.test/agent/",))
    assert is_for_model(*line.split(), body, settings) is wanted
