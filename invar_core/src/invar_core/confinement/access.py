"""What a policy is asked about."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple, TypeAlias


class AccessKind(StrEnum):
    LOOK = "look"
    """Asking whether a path exists, or what it is."""
    READ = "read"
    """Opening a file or a folder to read it, or running a program."""
    WRITE = "write"
    """Opening a file to write it, or making, removing, renaming, linking or changing the attributes of one."""
    CONNECT = "connect"
    """Connecting to an address, or sending a datagram to one."""
    LISTEN = "listen"
    """Taking a fixed network address, as a server does."""
    SIGNAL = "signal"
    """Signalling a process that is neither the caller nor one of its descendants."""
    UNKNOWN = "unknown"
    """A call of a process that hides its memory, so that its arguments cannot be read."""


class Access(NamedTuple):
    """`target` is an absolute path, an IP address with its `port`, "@name" for an abstract socket, or a process id.

    Links are resolved in the path of a `WRITE` or a `CONNECT`, and not in that of a `READ` or a `LOOK`. `call` names
    the system call.
    """

    kind: AccessKind
    target: str
    call: str = ""
    port: int | None = None


Policy: TypeAlias = Callable[[Access], bool]
"""Whether to allow the access. A policy that raises refuses it."""

UNWATCHED = 0x7FFF_1A7A
"""A `dir_fd` with which a read or a look of an absolute path skips the policy, at no cost."""
