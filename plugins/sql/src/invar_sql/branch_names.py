"""A branch's name says who made it, so that one left by a killed process can be told from one in use."""

import hashlib
import os
import re
import secrets
import socket
import sys
import uuid
from pathlib import Path

_PREFIX = re.compile(r"invar_branch_[0-9a-f]{16}")


def branch_name(original: str) -> str:
    """A new name for a copy of the database that `original` identifies. It needs no quoting in SQL or in a path."""
    return f"{_prefix(original)}_{os.getpid()}_{secrets.token_hex(6)}"


def is_branch(file: Path) -> bool:
    return bool(_PREFIX.match(file.parent.name))


def is_abandoned(name: str, original: str) -> bool:
    """Whether `branch_name(original)` gave this name in a process that has ended. In doubt the answer is no."""
    found = re.fullmatch(rf"{_prefix(original)}_([1-9][0-9]{{0,8}})_[0-9a-f]{{12}}", name)
    if not found or sys.platform == "win32":  # there, signal 0 is Ctrl-C
        return False
    try:
        os.kill(int(found[1]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _prefix(original: str) -> str:
    """A copy of a copy is cleared away with the copies of the first original."""
    if found := _PREFIX.search(original):
        return found[0]
    return f"invar_branch_{hashlib.sha256(repr((_process_table(), original)).encode()).hexdigest()[:16]}"


def _process_table() -> tuple[object, ...]:
    """Where this process's id means something. Other machines and containers may share a server or a folder."""
    if sys.platform != "linux":
        return socket.gethostname(), uuid.getnode()
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        return socket.gethostname(), boot, Path("/proc/self/ns/pid").readlink()
    except OSError:
        return (secrets.token_hex(),)
