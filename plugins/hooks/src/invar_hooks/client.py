"""Getting an answer from the warm process, and starting that process when there is none."""

import hashlib
import json
import os
import socket
import stat
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from invar_hooks.agents import Answer, Moment

ACCEPTED = b"accepted\n"
_GRACE_SECONDS = 5
_MAX_ADDRESS_BYTES = 100
# These differ from one hook to the next, and nothing reads them while it is imported.
_PASSING = ("CLAUDE_", "CURSOR_", "CODEX_", "_", "PWD", "OLDPWD", "SHLVL")


class Request(NamedTuple):
    moment: Moment
    session: str
    files: list[str]
    repeats_notices: bool
    seconds: float
    environment: dict[str, str]


def ask(root: Path, request: Request) -> Answer:
    line = json.dumps(request._asdict()).encode() + b"\n"
    seconds = request.seconds + _GRACE_SECONDS  # the check ends itself at the limit
    try:
        if address := _address(root):
            reply = _ask_warm(root, address, line, seconds)
        else:
            reply = subprocess.run(_python("once"), cwd=root, input=line, capture_output=True, timeout=seconds).stdout
    except (TimeoutError, subprocess.TimeoutExpired):
        reply = b'{"timeout": true}\n'
    if not reply.endswith(b"\n"):
        raise ChildProcessError("the process that ran the check ended early")
    fields = json.loads(reply)
    if "timeout" in fields:
        raise TimeoutError(f"it timed out after {request.seconds:g} s")
    if "error" in fields:
        raise ChildProcessError(fields["error"])
    return Answer(**fields)


def _address(root: Path) -> Path | None:
    """One for each project, interpreter and environment. None where no process can be kept, or kept private."""
    if sys.platform != "linux":
        return None
    folder = Path(os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir(), f"invar-hooks-{os.getuid()}")
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError:
        return None
    status = folder.lstat()
    is_private = stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077
    variables = sorted(item for item in os.environ.items() if not item[0].startswith(_PASSING))
    identity = repr((root, root.stat().st_ino, sys.executable, sys.version, sys.path, variables))
    address = folder / hashlib.sha256(identity.encode()).hexdigest()[:20]
    return address if is_private and len(bytes(address)) <= _MAX_ADDRESS_BYTES else None


def _ask_warm(root: Path, address: Path, line: bytes, seconds: float) -> bytes:
    for _ in range(3):  # a process that is stale, or was just ending, hangs up before it accepts
        with suppress(ConnectionError), _connect(root, address) as connection, connection.makefile("rb") as replies:
            connection.settimeout(seconds)
            connection.sendall(line)
            if replies.readline() == ACCEPTED:
                return replies.readline()
    return b""


def _connect(root: Path, address: Path) -> socket.socket:
    import fcntl

    connection = socket.socket(socket.AF_UNIX)
    with address.with_name("lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if connection.connect_ex(str(address)):
            address.unlink(missing_ok=True)
            # Listening before the process starts lets this request, and any beside it, simply wait in the queue.
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(str(address))
                listener.listen()
                connection.connect(str(address))
                subprocess.Popen(
                    [*_python("serve"), str(listener.fileno())],
                    cwd=root,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    pass_fds=[listener.fileno()],
                    start_new_session=True,
                )
    return connection


def _python(function: str) -> list[str]:
    # -P: a module of the project's must never be imported in place of one of ours.
    return [sys.executable, "-P", "-c", f"from invar_hooks.server import {function}; {function}()"]
