"""The warm process.

It holds imported code and nothing else. Each request is answered by a fresh fork, which takes the hook's environment
and reads the settings, the plugins and the project anew. The fork then names the modules that it used, so that the
next starts with them. When that code is no longer what is installed, the process ends, and the hook starts another.
"""

import gc
import json
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from invar_core import Kernel, LoadedCode, Masker, as_invar_error
from invar_hooks.checks import answer
from invar_hooks.client import ACCEPTED, Request
from invar_hooks.settings import usable_settings

_POLL_SECONDS = 1.0


class _Server:
    def __init__(self, listener: socket.socket) -> None:
        self._listener = listener
        self._address = Path(listener.getsockname())
        self._root = Path.cwd()
        self._code = LoadedCode()
        self._forks: dict[int, int] = {}  # the pipe from each, and its process id
        self._idle_seconds = usable_settings(Kernel(self._root, read_only=True)).idle_seconds

    def serve(self) -> None:
        self._code.warm_up(set())
        is_first, last_used = True, time.monotonic()
        while self._address.exists() and self._root.exists():
            ready = select.select([self._listener.fileno(), *self._forks], [], [], _POLL_SECONDS)[0]
            for pipe in set(ready) & self._forks.keys():
                self._collect(pipe)
            if self._listener.fileno() in ready:
                if not is_first and self._code.has_changed():
                    break
                self._fork()
                is_first = False
            if ready or self._forks:
                last_used = time.monotonic()
            elif time.monotonic() > last_used + self._idle_seconds:
                break
        self._address.unlink(missing_ok=True)

    def _fork(self) -> None:
        reader, writer = os.pipe()
        with self._listener.accept()[0] as connection:
            if (child := os.fork()) == 0:
                self._listener.close()
                self._answer(connection, writer)
        os.close(writer)
        self._forks[reader] = child

    def _answer(self, connection: socket.socket, pipe: int) -> NoReturn:
        try:
            line = connection.makefile("rb").readline()
            connection.sendall(ACCEPTED)
            kernel = Kernel(self._root)
            connection.sendall(_reply(kernel, line))
            learnt = [[*kernel.job_modules, *sys.modules], usable_settings(kernel).idle_seconds]
            with os.fdopen(pipe, "w") as stream:
                print(json.dumps(learnt), file=stream)
        finally:
            os._exit(0)

    def _collect(self, pipe: int) -> None:
        with os.fdopen(pipe) as stream, suppress(ValueError):
            modules, self._idle_seconds = json.loads(stream.readline())
            self._code.warm_up(set(modules))
        os.waitpid(self._forks.pop(pipe), 0)


def serve() -> None:
    gc.set_threshold(50_000)
    _Server(socket.socket(fileno=int(sys.argv[1]))).serve()
    os._exit(0)


def once() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a plugin may print
    with replies:
        replies.write(_reply(Kernel(), sys.stdin.buffer.readline()))


def _reply(kernel: Kernel, line: bytes) -> bytes:
    request = Request(**json.loads(line))
    os.environ.clear()
    os.environ.update(request.environment)
    sys.dont_write_bytecode = True  # bytecode hides an edit of the same size in the same second
    fields: dict[str, Any]
    deadline = time.monotonic() + request.seconds
    try:
        _interrupt_after(request.seconds)
        fields = answer(kernel, request)._asdict()
        _interrupt_after(0)
    except (Exception, KeyboardInterrupt) as error:
        _interrupt_after(0)
        cause = Masker.for_project(kernel.root).text(as_invar_error(error).message.rstrip("."))
        fields = {"timeout": True} if time.monotonic() >= deadline else {"error": cause}
    return json.dumps(fields).encode() + b"\n"


def _interrupt_after(seconds: float) -> None:
    """As Ctrl-C does, since unwinding is what ends the workers and removes temporary copies."""
    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, seconds)
