"""A connection to the server on which one database answers to another's name.

A client names its database once, in its first message. The relay rewrites that, and then only copies bytes. No way of
logging in depends on the database's name.
"""

import socket
import struct
import threading
from contextlib import suppress

_CONNECT_SECONDS = 10.0
_SSL_REQUEST, _GSS_REQUEST, _PROTOCOL_MAJOR = 80877103, 80877104, 3
_HEADER = struct.Struct("!II")
_MAX_STARTUP_BYTES = 10_000  # as in the server


def relayed(host: str, port: int | None, original: str, copy: str) -> socket.socket:
    """The client's end. Without a port, `host` is the path of a socket. Raises `OSError` as connecting would."""
    if port is None:
        server = socket.socket(socket.AF_UNIX)
        server.connect(host)
        theirs, ours = socket.socketpair()
    else:
        server = socket.create_connection((host, port), _CONNECT_SECONDS)
        server.settimeout(None)
        # A client sets TCP's options, which a socket pair would refuse.
        loopback = "::1" if server.family == socket.AF_INET6 else "127.0.0.1"
        with socket.create_server((loopback, 0), family=server.family) as door:
            theirs = socket.create_connection(door.getsockname()[:2])
            while (accepted := door.accept())[1] != theirs.getsockname():
                accepted[0].close()
            ours = accepted[0]
        for end in (server, ours, theirs):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    threading.Thread(target=_serve, args=(ours, server, original.encode(), copy.encode()), daemon=True).start()
    return theirs


def renamed(parameters: bytes, original: bytes, copy: bytes) -> bytes:
    r"""A startup message's parameters. With no database named, the server takes the user's name.

    >>> renamed(b"user\0shop\0\0", b"shop", b"copy")
    b'user\x00shop\x00database\x00copy\x00\x00'
    """
    words = parameters.split(b"\0")[:-2]
    values = dict(zip(words[::2], words[1::2], strict=False))
    if (values.get(b"database") or values.get(b"user")) != original:
        return parameters
    return b"".join(b"%b\0%b\0" % pair for pair in (values | {b"database": copy}).items()) + b"\0"


def _serve(client: socket.socket, server: socket.socket, original: bytes, copy: bytes) -> None:
    with client, server, suppress(OSError, struct.error):
        length, code = _HEADER.unpack(client.recv(_HEADER.size, socket.MSG_WAITALL))
        while code in (_SSL_REQUEST, _GSS_REQUEST):
            client.sendall(b"N")
            length, code = _HEADER.unpack(client.recv(_HEADER.size, socket.MSG_WAITALL))
        if not _HEADER.size <= length <= _MAX_STARTUP_BYTES:
            return
        body = client.recv(length - _HEADER.size, socket.MSG_WAITALL)
        if code >> 16 == _PROTOCOL_MAJOR:  # and not a request to cancel
            body = renamed(body, original, copy)
        server.sendall(_HEADER.pack(_HEADER.size + len(body), code) + body)
        answers = threading.Thread(target=_copy, args=(server, client), daemon=True)
        answers.start()
        _copy(client, server)
        answers.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(2**16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
