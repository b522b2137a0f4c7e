"""One POST, within a time and a size."""

import asyncio
import ssl
from collections.abc import Mapping
from functools import cache
from time import perf_counter
from typing import Any

import httpx
from attrs import define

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


async def post(url: str, payload: Any, headers: Mapping[str, str], timeout: float) -> Reply:
    # httpx's own limits are for each read, which a reply that drips never reaches.
    async with httpx.AsyncClient(headers=headers, timeout=None, verify=_tls()) as client:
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
    return Reply(response.status_code, response.reason_phrase, bytes(body))
