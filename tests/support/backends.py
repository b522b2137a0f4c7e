"""What the tests of the four backends share."""

import hashlib
import socket
import threading
from contextlib import contextmanager, suppress

import pytest

from invar_sql import DatabaseUrl, QueryFailed

ORDERS = "CREATE TABLE orders (id INT PRIMARY KEY, total INT); INSERT INTO orders VALUES (1, 10), (2, -5), (3, 7)"


def ask(snapshot, sql, *, timeout=30, max_rows=5, **parameters):
    return snapshot.query(sql, timeout=timeout, max_rows=max_rows, parameters=parameters or None)


def failure(snapshot, sql, **options):
    with pytest.raises(QueryFailed) as raised:
        ask(snapshot, sql, **options)
    return raised.value


def failure_to_open(backend):
    with pytest.raises(QueryFailed) as raised, backend.snapshot():
        pass
    return raised.value


def digests(folder):
    return {path: path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.rglob("*")}


@contextmanager
def relay(database):
    """A URL that reaches the test's server through a relay. A connection that carries "fall_silent" does so."""
    listener, sockets, silenced = socket.create_server(("127.0.0.1", 0)), [], set()

    def forward(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                if b"fall_silent" in data:
                    silenced.update((source, target))
                if source not in silenced:
                    target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)

    def accept():
        with suppress(OSError):
            while True:
                pair = listener.accept()[0], socket.create_connection(("127.0.0.1", database.server.port))
                sockets.extend(pair)
                for source, target in (pair, pair[::-1]):
                    threading.Thread(target=forward, args=(source, target), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    try:
        yield DatabaseUrl(database.url.replace(f":{database.server.port}/", f":{listener.getsockname()[1]}/"))
    finally:
        for each in (listener, *sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
