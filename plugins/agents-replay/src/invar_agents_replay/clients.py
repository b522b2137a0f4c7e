"""Taking model requests out of the HTTP clients that SDKs use.

A tool's request goes on untouched. That rules out vcrpy, which reads every httpx response to its end, even one that it
was told to ignore, and so hangs on an MCP server's event stream.
"""

import asyncio
import json
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from email.message import Message
from importlib import import_module
from importlib.util import find_spec
from io import BytesIO
from typing import Any, Protocol
from urllib.response import addinfourl

from invar_agents_replay.patching import patched
from invar_agents_replay.settings import Settings
from invar_agents_replay.traffic import Request, Response, is_for_model

# Set while a request that was already seen goes down through the layers below.
is_passing: ContextVar[bool] = ContextVar("is_passing", default=False)
_OF_THE_WIRE = ("content-encoding", "content-length", "transfer-encoding", "connection")


class Listener(Protocol):
    settings: Settings
    is_offline: bool

    def answer(self, request: Request) -> Response | None:
        """None sends the request to the network."""

    def keep(self, request: Request, response: Response) -> None:
        """What the network answered."""

    def bypassed(self, address: str) -> None:
        """A client that is not patched is making a model request. If `is_offline`, it is stopped."""


Patches = Iterator[tuple[object, str, Callable[..., Any]]]


@contextmanager
def patched_clients(current: Callable[[], Listener]) -> Iterator[None]:
    """Classes are patched, so clients that exist already are covered."""
    clients = {"httpx": _httpx, "httpx2": _httpx, "urllib3": _urllib3, "aiohttp": _aiohttp, "urllib": _urllib}
    with ExitStack() as stack:
        for name in filter(find_spec, clients):
            for owner, attribute, replacement in clients[name](import_module(name), current):
                stack.enter_context(patched(owner, attribute, replacement))
        yield


def _is_wanted(listener: Listener, method: str, url: str, body: bytes | None = None) -> bool:
    return not is_passing.get() and is_for_model(method, url, body, listener.settings)


@contextmanager
def _passing() -> Iterator[None]:
    token = is_passing.set(True)
    try:
        yield
    finally:
        is_passing.reset(token)


def _headers(headers: Mapping[Any, Any] | None) -> dict[str, str]:
    pairs = ((_text(name).lower(), _text(value)) for name, value in (headers or {}).items())
    return {name: value for name, value in pairs if name not in _OF_THE_WIRE}


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _bytes(body: object) -> bytes | None:
    """None for a body that can be read only once, which is left to the guard on the sockets."""
    if isinstance(body, str):
        return body.encode()
    return b"" if body is None else bytes(body) if isinstance(body, bytes | bytearray) else None


def _kept(listener: Listener, request: Request, status: int, headers: Any, body: bytes) -> Response:
    listener.keep(request, response := Response(status, _headers(headers), body))
    return response


def _httpx(httpx: Any, current: Callable[[], Listener]) -> Patches:
    """Above the transport, since SDKs bring transports of their own."""

    class Transport:
        def __init__(self, real: Any) -> None:
            self.real = real

        def handle_request(self, sent: Any) -> Any:
            listener, url = current(), str(sent.url)
            if not (_is_wanted(listener, sent.method, url) and _is_wanted(listener, sent.method, url, sent.read())):
                return self.real.handle_request(sent)
            request = Request(sent.method, url, _headers(sent.headers), sent.content)
            if (response := listener.answer(request)) is None:
                with _passing():
                    live = self.real.handle_request(sent)
                    try:
                        response = _kept(listener, request, live.status_code, live.headers, live.read())
                    finally:
                        live.close()
            return converted(response)

        async def handle_async_request(self, sent: Any) -> Any:
            listener, url = current(), str(sent.url)
            if not (
                _is_wanted(listener, sent.method, url) and _is_wanted(listener, sent.method, url, await sent.aread())
            ):
                return await self.real.handle_async_request(sent)
            request = Request(sent.method, url, _headers(sent.headers), sent.content)
            if (response := listener.answer(request)) is None:
                with _passing():
                    live = await self.real.handle_async_request(sent)
                    try:
                        response = _kept(listener, request, live.status_code, live.headers, await live.aread())
                    finally:
                        await live.aclose()
            return converted(response)

    def converted(response: Response) -> Any:
        headers = [(name.encode(), value.encode()) for name, value in response.headers.items()]
        return httpx.Response(response.status, headers=headers, stream=httpx.ByteStream(response.body))

    def choosing(original: Callable[..., Any]) -> Callable[..., Any]:
        def transport_for_url(client: Any, url: Any) -> Any:
            real = original(client, url)
            # An app in this process is code under test, whatever its paths look like.
            is_local = any(kind in type(real).__name__ for kind in ("ASGI", "WSGI", "TestClient", "MockTransport"))
            return real if is_local else Transport(real)

        return transport_for_url

    for client in (httpx.Client, httpx.AsyncClient):
        yield client, "_transport_for_url", choosing(client._transport_for_url)


def _urllib3(urllib3: Any, current: Callable[[], Listener]) -> Patches:
    """Under requests and boto3."""
    original = urllib3.HTTPConnectionPool.urlopen

    def urlopen(pool: Any, method: str, url: str, body: Any = None, headers: Any = None, *more: Any, **how: Any) -> Any:
        listener, content = current(), _bytes(body)
        port = "" if pool.port in (None, 80, 443) else f":{pool.port}"
        host = f"[{pool.host}]" if ":" in pool.host else pool.host
        address = f"{pool.scheme}://{host}{port}{url}" if url.startswith("/") else url
        if content is None or not _is_wanted(listener, method, address, content):
            return original(pool, method, url, body, headers, *more, **how)
        request = Request(method, address, _headers(headers), content)
        if (response := listener.answer(request)) is None:
            with _passing():
                whole = how | {"preload_content": True, "decode_content": True}
                live = original(pool, method, url, body, headers, *more, **whole)
            live.release_conn()
            response = _kept(listener, request, live.status, live.headers, live.data)
        is_preloaded = how.get("preload_content", True)
        return urllib3.HTTPResponse(
            BytesIO(response.body), response.headers, response.status, preload_content=is_preloaded
        )

    yield urllib3.HTTPConnectionPool, "urlopen", urlopen


def _urllib(_: object, current: Callable[[], Listener]) -> Patches:
    original = urllib.request.AbstractHTTPHandler.do_open

    def do_open(handler: Any, connection: Any, sent: Any, **how: Any) -> Any:
        listener, content = current(), _bytes(sent.data)
        if content is None or not _is_wanted(listener, sent.get_method(), sent.full_url, content):
            return original(handler, connection, sent, **how)
        request = Request(sent.get_method(), sent.full_url, _headers(dict(sent.header_items())), content)
        if (response := listener.answer(request)) is None:
            with _passing(), original(handler, connection, sent, **how) as live:
                response = _kept(listener, request, live.status, live.headers, live.read())
        headers = Message()
        for name, value in response.headers.items():
            headers[name] = value
        opened: Any = addinfourl(BytesIO(response.body), headers, sent.full_url, response.status)
        opened.msg = opened.reason = ""
        return opened

    yield urllib.request.AbstractHTTPHandler, "do_open", do_open


def _aiohttp(aiohttp: Any, current: Callable[[], Listener]) -> Patches:
    """Only a connection can make one of its responses, so each is served once, on the loopback interface."""
    original = aiohttp.ClientSession._request

    async def send(session: Any, method: str, url: Any, **how: Any) -> Any:
        listener, address = current(), str(session._build_url(url).extend_query(how.get("params") or {}))
        content: bytes | None = None
        if _is_wanted(listener, method, address):
            content = _bytes(how.get("data") if how.get("json") is None else json.dumps(how["json"], default=str))
        if content is None or not _is_wanted(listener, method, address, content):
            return await original(session, method, url, **how)
        request = Request(
            method, address, _headers(session.headers) | _headers(dict(how.get("headers") or {})), content
        )
        with _passing():
            if (response := listener.answer(request)) is None:
                async with await original(session, method, url, **how | {"raise_for_status": False}) as live:
                    response = _kept(listener, request, live.status, live.headers, await live.read())
            served = await served_once(response)
        if (check := how.get("raise_for_status")) is None:
            check = session.raise_for_status
        if callable(check):
            await check(served)
        elif check:
            served.raise_for_status()
        return served

    async def served_once(response: Response) -> Any:
        async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            await reader.readuntil(b"\r\n\r\n")
            headers = response.headers | {"content-length": str(len(response.body)), "connection": "close"}
            lines = [f"HTTP/1.1 {response.status} ", *(f"{name}: {value}" for name, value in headers.items())]
            writer.write("\r\n".join([*lines, "", ""]).encode() + response.body)
            writer.close()

        # With room for the whole body, it has all arrived before the connection is closed.
        async with (
            await asyncio.start_server(serve, "127.0.0.1", 0) as server,
            aiohttp.ClientSession(read_bufsize=max(len(response.body), 2**16)) as local,
        ):
            address = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            served = await original(local, "GET", address, allow_redirects=False)
            await served.content.wait_eof()
            return served

    yield aiohttp.ClientSession, "_request", send
