"""A runner: a warm process with one thread, which makes the server's kernel calls and from which workers fork.

It reads one JSON request a line: {"name", "arguments"}, where no name asks for the list of tools. It answers with any
number of {"progress"} lines and then {"output"} or {"error"}; or with {"stale"}, and exits.
"""

import gc
import json
import os
import signal
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from invar_core import (
    Context,
    Effect,
    InvarError,
    Kernel,
    LoadedCode,
    as_invar_error,
    log_traceback,
    resolve,
    unstructure,
)
from invar_core.workers import fork_guardian

_PROGRESS_SECONDS = 0.05


class Runner:
    def __init__(self, root: Path, read_only: bool, replies: BinaryIO) -> None:
        self._root = root
        self._read_only = read_only
        self._replies = replies
        self._code = LoadedCode()
        self._kernel: Kernel | None = None
        self._last_progress = 0.0
        self._is_spent = False

    def serve(self, requests: BinaryIO) -> None:
        self._import_operations()
        self._code.warm_up(set())
        for line in requests:
            request = json.loads(line)
            if self._is_spent or (self._code.has_changed() and not request["is_first"]):
                self._send({"stale": True})
                return
            kernel = self._current_kernel()
            if not self._loads_project_code(kernel):
                self._send(self._answer(kernel, request))
                self._code.warm_up(kernel.job_modules)
            elif sys.platform == "linux":
                self._code.warm_up(self._answer_in_child(kernel, request))
            else:
                self._send(self._answer(kernel, request))
                self._is_spent = True

    def _import_operations(self) -> None:
        with suppress(InvarError):  # the first call meets the same failure and reports it
            # A read-only kernel knows every installed operation, and loads none of the project's code.
            kernel = Kernel(self._root, read_only=True)
            for operation in kernel.operations.values():
                with suppress(Exception):
                    resolve(operation.run)
            kernel.call("version")

    def _current_kernel(self) -> Kernel:
        """Finding the plugins costs more than a quick call, so a kernel stays until the settings change."""
        fresh = Kernel(self._root, read_only=self._read_only)
        with suppress(InvarError):
            if self._kernel and self._kernel.settings == fresh.settings:
                return self._kernel
        self._kernel = None
        with suppress(InvarError):
            _ = fresh.settings
            self._kernel = fresh
        return fresh

    def _loads_project_code(self, kernel: Kernel) -> bool:
        return kernel is self._kernel and not self._read_only and bool(kernel.settings.host.local_plugins)

    def _answer_in_child(self, kernel: Kernel, request: dict[str, Any]) -> set[str]:
        """Local plugins, and whatever they import, live for one call. Gives the modules of the call's jobs."""
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            try:
                sys.dont_write_bytecode = True  # bytecode hides an edit of the same size in the same second
                reply = self._answer(kernel, request)
                with os.fdopen(writer, "wb") as pipe:
                    pipe.write(_encoded({**reply, "modules": sorted(kernel.job_modules)}))
                sys.stdout.flush()
            finally:
                os._exit(0)
        os.close(writer)
        try:
            with os.fdopen(reader, "rb") as pipe:
                line = pipe.readline()
        finally:
            os.waitpid(child, 0)  # after a cancellation too: the child is ending its workers
        if not line.endswith(b"\n"):
            sys.exit(1)
        reply = json.loads(line)
        modules = set(reply.pop("modules"))
        self._send(reply)
        return modules

    def _answer(self, kernel: Kernel, request: dict[str, Any]) -> dict[str, Any]:
        try:
            if request["name"] is None:
                offered = _offered(kernel) if request["arguments"].get("offered") else []
                listing = {"tools": kernel.get_available_tools(), "withheld": _withheld(kernel), "offered": offered}
                return {"output": listing}
            operation, asked = kernel.prepare_call(request["name"], request["arguments"])
            output = kernel.run(operation, asked, Context(kernel=kernel, base=kernel.root, on_progress=self._progress))
            return {"output": {"data": unstructure(output), "text": kernel.text_of(operation, asked, output)}}
        except Exception as raised:
            log_traceback(raised)
            error = as_invar_error(raised)
            return {"error": [error.message, error.next_step, error.code]}

    def _progress(self, done: int, total: int, label: str) -> None:
        if done == total or time.monotonic() > self._last_progress + _PROGRESS_SECONDS:
            self._last_progress = time.monotonic()
            self._send({"progress": [done, total, label]})

    def _send(self, message: dict[str, Any]) -> None:
        self._replies.write(_encoded(message))
        self._replies.flush()


def _offered(kernel: Kernel) -> list[str]:
    """The tools to list unasked. One whose part is set up wrongly is among them, since calling it names the cause."""
    context = Context(kernel=kernel, base=kernel.root)

    @cache
    def holds(condition: Any) -> bool:
        try:
            return condition if isinstance(condition, bool) else bool(resolve(condition)(context))
        except InvarError:
            return True

    return [operation.tool_name for operation in kernel.operations.values() if holds(operation.is_offered)]


def _withheld(kernel: Kernel) -> dict[str, list[str]]:
    """The kernel's refusal of each operation that is no tool here."""
    refusals = {}
    for operation in kernel.operations.values():
        if operation.people_only or (kernel.read_only and operation.effect != Effect.READ):
            try:
                kernel.prepare_call(operation.tool_name, {})
            except InvarError as error:
                refusals[operation.tool_name] = [error.message, error.next_step, error.code]
    return refusals


def _encoded(message: dict[str, Any]) -> bytes:
    # A lone surrogate, as in a counterexample or a file's name, cannot be sent. It is spelt out as Python would.
    text = json.dumps(message, ensure_ascii=False, default=str)
    try:
        return text.encode() + b"\n"
    except UnicodeEncodeError:
        return "".join(f"\\\\u{ord(c):04x}" if "\ud800" <= c <= "\udfff" else c for c in text).encode() + b"\n"


def main(root: str, mode: str, lifeline: str) -> None:
    gc.set_threshold(50_000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwinding removes the call's temporary files
    if lifeline:
        from multiprocessing.connection import Connection

        held = Connection(int(lifeline), writable=False)
        fork_guardian(held)
    # The standard streams are left to plugins and their children: nothing to read, and output goes to the log.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with suppress(KeyboardInterrupt, BrokenPipeError):
        Runner(Path(root), mode == "read-only", replies).serve(requests)
    os._exit(0)  # a thread that a plugin left behind must not keep the process
