"""The server's side of the runners. The SDK has threads, so the server itself never forks or calls the kernel."""

import json
import os
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from invar_core import InvarError

Json = dict[str, Any]
OnProgress = Callable[[int, int, str], Awaitable[None]]

MAX_REPLY_BYTES = 512 * 2**20
_GRACE_SECONDS = 1.0
_START = "import sys; from invar_mcp.runner import main; main(*sys.argv[1:])"
_IS_POSIX = os.name == "posix"


class _Runner:
    def __init__(self, process: Process, lifeline: int) -> None:
        assert process.stdin and process.stdout
        self._process = process
        self._lifeline = lifeline
        self._requests = process.stdin
        self._replies = BufferedByteReceiveStream(process.stdout)

    @classmethod
    async def start(cls, root: Path, read_only: bool) -> Self:
        theirs, ours = os.pipe()
        # -P: a module of the project's must never be imported in place of one of ours.
        python = [sys.executable, "-P", *(["-B"] if read_only else [])]
        arguments = [str(root), "read-only" if read_only else "all", str(theirs) if _IS_POSIX else ""]
        try:
            with anyio.CancelScope(shield=True):
                process = await anyio.open_process(
                    [*python, "-c", _START, *arguments],
                    cwd=root,
                    stderr=None,
                    start_new_session=True,
                    pass_fds=[theirs] if _IS_POSIX else [],
                )
        except OSError as error:
            os.close(ours)
            raise InvarError(f"No process could be started in {root}: {error}.", "Restart the server.") from None
        finally:
            os.close(theirs)
        return cls(process, ours)

    @property
    def is_alive(self) -> bool:
        return self._process.returncode is None

    async def ask(self, request: Json, on_progress: OnProgress | None) -> Json:
        try:
            await self._requests.send(json.dumps(request).encode() + b"\n")
            while True:
                line = await self._replies.receive_until(b"\n", MAX_REPLY_BYTES)
                reply: Json = json.loads(line, parse_constant=lambda name: str(float(name)))
                if "progress" not in reply:
                    return reply
                if on_progress:
                    await on_progress(*reply["progress"])
        except anyio.DelimiterNotFound:
            raise InvarError("The result is larger than 512 MiB.", "Ask for less.") from None
        except (anyio.IncompleteRead, anyio.BrokenResourceError, OSError, ValueError):
            advice = "Nothing was checked. Call it again; the server's log may say why."
            raise InvarError("The process that ran this tool ended early.", advice, code="crashed") from None

    async def stop(self) -> None:
        with anyio.CancelScope(shield=True):
            self._signal(signal.SIGTERM)
            with anyio.move_on_after(_GRACE_SECONDS):
                await self._process.wait()
            os.close(self._lifeline)
            with anyio.move_on_after(_GRACE_SECONDS):  # for its guardian to end all that it started
                await self._process.wait()
            self._signal(getattr(signal, "SIGKILL", signal.SIGTERM))
            with anyio.move_on_after(_GRACE_SECONDS):
                await self._process.aclose()

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if _IS_POSIX:
                os.killpg(self._process.pid, number)
            else:
                self._process.kill()


class RunnerPool:
    """Up to `width` calls at once, each in a runner of its own. Further calls wait their turn."""

    def __init__(self, root: Path, *, read_only: bool, width: int) -> None:
        self._root = root
        self._read_only = read_only
        self._turns = anyio.Semaphore(width)
        self._idle: list[_Runner] = []

    async def warm_up(self) -> None:
        self._idle.append(await _Runner.start(self._root, self._read_only))

    async def call(self, name: str | None, arguments: Json, on_progress: OnProgress | None = None) -> Json:
        """A tool's output. Cancelling this ends the runner, and with it every worker of the call."""
        async with self._turns:
            reply: Json = {"stale": True}
            while "stale" in reply:
                is_first = not self._idle
                runner = await _Runner.start(self._root, self._read_only) if is_first else self._idle.pop()
                try:
                    if is_first or runner.is_alive:
                        request = {"name": name, "arguments": arguments, "is_first": is_first}
                        reply = await runner.ask(request, on_progress)
                finally:
                    if "stale" in reply:
                        await runner.stop()
                    else:
                        self._idle.append(runner)
        if "error" in reply:
            message, next_step, code = reply["error"]
            raise InvarError(message, next_step, code=code)
        output: Json = reply["output"]
        return output

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().stop()
