"""The guard below the clients: it notices a model request from a client that is not patched.

It watches look-ups of the providers' hosts, and reads the head of each HTTP/1 request before it is encrypted and sent.
"""

import re
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from invar_agents_replay.clients import Listener, is_passing
from invar_agents_replay.patching import patched
from invar_agents_replay.traffic import is_for_model, is_provider

_WRITES = (
    (socket.socket, "send"),
    (socket.socket, "sendall"),
    (socket.socket, "sendmsg"),
    (ssl.SSLSocket, "send"),
    (ssl.SSLSocket, "write"),
    (ssl.SSLObject, "write"),
)
_HEAD = re.compile(rb"([A-Z]{3,7}) (\S+) HTTP/1\.[01]\r\n")
_HOST = re.compile(rb"(?i)\r\nhost: *([\w.:-]+)")
_WEBSOCKET = re.compile(rb"(?i)\r\nupgrade: *websocket")
_MODEL_WEBSOCKETS = ("/v1/responses", "/v1/realtime")
_REFUSAL = "Invar is replaying, and lets no model request reach the network"


@contextmanager
def guarded_sockets(current: Callable[[], Listener]) -> Iterator[None]:
    # Requests whose head has gone out, and whose body will tell.
    undecided: WeakKeyDictionary[object, tuple[str, str]] = WeakKeyDictionary()
    look_up = socket.getaddrinfo

    def getaddrinfo(host: Any, *more: Any, **how: Any) -> Any:
        name, listener = host.decode() if isinstance(host, bytes) else str(host), current()
        # In a recording, asyncio looks hosts up for the patched clients too, in a thread that lacks `is_passing`.
        if is_provider(name, listener.settings) and listener.is_offline:
            listener.bypassed(name)
            raise ConnectionRefusedError(_REFUSAL)
        return look_up(host, *more, **how)

    def inspect(connection: object, data: bytes) -> None:
        listener, is_websocket = current(), False
        if head := _HEAD.match(data):
            method, url = head[1].decode(), head[2].decode("latin-1")
            if "://" not in url:
                scheme = "https" if isinstance(connection, ssl.SSLSocket | ssl.SSLObject) else "http"
                url = f"{scheme}://{host[1].decode() if (host := _HOST.search(data)) else ''}/{url.lstrip('/')}"
            is_websocket = bool(_WEBSOCKET.search(data)) and urlsplit(url).path.endswith(_MODEL_WEBSOCKETS)
            undecided.pop(connection, None)
        elif connection in undecided:
            method, url = undecided[connection]
        else:
            return
        if is_websocket or is_for_model(method, url, data, listener.settings):
            parts = urlsplit(url)
            listener.bypassed(f"{parts.hostname}{parts.path}")
            if listener.is_offline:
                raise ConnectionRefusedError(_REFUSAL)
        elif is_for_model(method, url, None, listener.settings):
            undecided[connection] = method, url

    def guarding(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
        def write(connection: object, data: Any, *more: Any, **how: Any) -> Any:
            pieces = (data := list(data)) if name == "sendmsg" else [data]
            for piece in () if is_passing.get() else pieces:
                if connection in undecided or bytes(memoryview(piece)[:3]).isupper():
                    inspect(connection, bytes(piece))
            return original(connection, data, *more, **how)

        return write

    with ExitStack() as stack:
        stack.enter_context(patched(socket, "getaddrinfo", getaddrinfo))
        for owner, name in _WRITES:
            if hasattr(owner, name):
                stack.enter_context(patched(owner, name, guarding(name, getattr(owner, name))))
        yield
