"""One POST, within a time and a size."""

import asyncio
import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from ipaddress import IPv6Address, ip_address
from time import perf_counter
from typing import Any
from urllib.parse import urlsplit

import httpx
from attrs import define, field

from invar_core import describe_exception

MAX_BYTES = 16 * 2**20
MAX_REDIRECTS = 5
_NOT_REPEATED = "The agent may have acted, so the request was not repeated."


@define
class Reply:
    status: int = 0
    reason: str = ""
    body: bytes = b""
    error: str = ""
    seconds: float = 0.0
    headers: Mapping[str, str] = field(factory=dict)


async def post(url: str, payload: Any, headers: Mapping[str, str], timeout: float) -> Reply:
    try:
        # httpx's own limits are for each read, which a reply that drips never reaches.
        client = httpx.AsyncClient(headers=headers, timeout=None, verify=_tls(), trust_env=not is_loopback(url))
    except (ImportError, ValueError, httpx.InvalidURL) as error:
        advice = "Correct or unset HTTP_PROXY, HTTPS_PROXY and ALL_PROXY. A SOCKS proxy needs httpx[socks]."
        return Reply(error=f"Connection error: the proxy cannot be used ({type(error).__name__}). {advice}")
    async with client:
        began = perf_counter()
        try:
            async with asyncio.timeout(timeout):
                reply = await _follow(client, client.build_request("POST", url, json=payload))
        except TimeoutError:
            reply = Reply(error=f"Connection error: timed out after {timeout:g} s. {_NOT_REPEATED} Raise `timeout`.")
        except (httpx.ConnectError, httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
            reply = Reply(error=f"Connection error: {error}. Check the URL, and that the agent is running.")
        except httpx.HTTPError as error:
            reply = Reply(error=f"Connection error: {describe_exception(error).rstrip('.')}. {_NOT_REPEATED}")
        reply.seconds = perf_counter() - began
    return reply


def is_loopback(url: str) -> bool:
    """Whether the address is this machine's own. A proxy could not reach it, and would get the credentials.

    >>> [is_loopback(f"http://{host}/") for host in ("LocalHost.", "127.1:80", "[::1]", "0.0.0.0", "localhost.test")]
    [True, True, True, True, False]
    """
    host = (urlsplit(url).hostname or "").rstrip(".")
    with suppress(OSError, ValueError):
        host = socket.inet_ntoa(socket.inet_aton(host))  # the short and the hexadecimal forms
    try:
        address = ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    address = (isinstance(address, IPv6Address) and address.ipv4_mapped) or address
    return address.is_loopback or address.is_unspecified


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


async def _follow(client: httpx.AsyncClient, request: httpx.Request) -> Reply:
    for _ in range(MAX_REDIRECTS + 1):
        response = await client.send(request, stream=True)
        try:
            if (following := response.next_request) is None:
                return await _read(response)
        finally:
            await response.aclose()
        # Only 307 and 308 say that the request was not acted on.
        if response.status_code not in (307, 308) or _origin(following.url) != _origin(request.url):
            target = following.url.copy_with(userinfo=b"", query=None, fragment=None)
            advice = "If that is the agent, use it as the URL."
            return Reply(error=f"HTTP {response.status_code}: the redirect to {target} was not followed. {advice}")
        request = following
    return Reply(error=f"HTTP {response.status_code}: more than {MAX_REDIRECTS} redirects. Check the URL.")


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


async def _read(response: httpx.Response) -> Reply:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_BYTES:
            return Reply(error=f"Bad reply: it is larger than {MAX_BYTES // 2**20} MiB. Have the agent send less.")
    return Reply(response.status_code, response.reason_phrase, bytes(body), headers=response.headers)
