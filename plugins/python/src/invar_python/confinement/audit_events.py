"""Python's audit events, in the terms in which the kernel reports system calls."""
# ruff: noqa: PTH118 (this runs at each open)

import ipaddress
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from invar_core.confinement import Access, AccessKind, resolved_path
from invar_python.confinement.ownership import callers

# For each file that an event changes: the positions of its path and of its `dir_fd`, and whether a link is followed.
_CHANGES: dict[str, tuple[tuple[int, int | None, bool], ...]] = {
    **dict.fromkeys(("os.chflags", "os.removexattr", "os.setxattr", "os.truncate"), ((0, None, True),)),
    **dict.fromkeys(("os.chown", "os.utime"), ((0, 3, True),)),
    **dict.fromkeys(("os.link", "os.rename"), ((0, 2, False), (1, 3, False))),
    **dict.fromkeys(("os.remove", "os.rmdir"), ((0, 1, False),)),
    "os.chmod": ((0, 2, True),),
    "os.mkdir": ((0, 2, False),),
    "os.symlink": ((1, 2, False),),
    "_winapi.CopyFile2": ((1, None, True),),
}
_SOCKETS = ("socket.bind", "socket.connect", "socket.sendmsg", "socket.sendto")
_LOOK_UPS = ("socket.getaddrinfo", "socket.gethostbyaddr", "socket.gethostbyname")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND

EFFECTS = frozenset({"open", *_CHANGES, *_SOCKETS, *_LOOK_UPS})
SIGNALS = frozenset({"os.kill", "os.killpg"})
LISTINGS = frozenset({"os.listdir", "os.scandir"})
FORKS = frozenset({"os.fork", "os.forkpty"})
PROGRAMS = frozenset(
    {"os.exec", "os.posix_spawn", "os.spawn", "os.startfile", "os.system", "subprocess.Popen", "_winapi.CreateProcess"}
)


def is_read(event: str, arguments: tuple[Any, ...]) -> bool:
    return event in LISTINGS or (event == "open" and not arguments[2] & _WRITING)


def accesses_of(event: str, arguments: tuple[Any, ...]) -> Iterator[Access]:
    """For one of `EFFECTS` or `SIGNALS` that is no read."""
    if event in _CHANGES:
        for position, folder, follows_link in _CHANGES[event]:
            path = _path(arguments[position], -1 if folder is None else arguments[folder])
            if event != "os.mkdir" or not os.path.lexists(path):
                yield Access(AccessKind.WRITE, resolved_path(path, follows_link=follows_link), event)
    elif event == "open":
        if not isinstance(arguments[0], int) and (name := os.fsdecode(arguments[0])) not in ("", os.devnull):
            # A standard stream may lead to a pipe, which has no path.
            yield Access(AccessKind.WRITE, os.devnull if name.startswith("/dev/std") else os.path.realpath(name), event)
    elif event in _SOCKETS:
        yield from _of_socket(event, arguments[1])
    elif event in _LOOK_UPS:
        if _asks_name_server(host := os.fsdecode(arguments[0] or "")):
            yield Access(AccessKind.CONNECT, host, event)
    elif arguments[1] and not _is_own(arguments[0]):
        yield Access(AccessKind.SIGNAL, str(arguments[0]), event)


def _path(given: Any, folder: int) -> str:
    if isinstance(given, int):
        return _path_of_descriptor(given)
    return os.path.join(_path_of_descriptor(folder) if folder >= 0 else os.curdir, os.fsdecode(given))


def _path_of_descriptor(descriptor: int) -> str:
    if sys.platform == "win32":  # it has no `dir_fd`, and a file that is open for writing was allowed
        return os.devnull
    import fcntl

    if hasattr(fcntl, "F_GETPATH"):
        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    path = os.path.realpath(f"/dev/fd/{descriptor}")
    return os.devnull if path.startswith("/memfd:") else path


def _of_socket(event: str, address: Any) -> Iterator[Access]:
    is_server = event == "socket.bind"
    if isinstance(address, tuple):
        # Windows makes a pair of sockets by connecting them.
        is_pair = any(frame.f_code.co_name.endswith("socketpair") for frame in callers())
        if not is_pair and (address[1] or not is_server):
            yield Access(AccessKind.LISTEN if is_server else AccessKind.CONNECT, str(address[0]), event, address[1])
    elif address:
        yield Access(
            AccessKind.WRITE if is_server else AccessKind.CONNECT, os.path.realpath(os.fsdecode(address)), event
        )


def _asks_name_server(host: str) -> bool:
    with suppress(ValueError):
        return not ipaddress.ip_address(host)
    return host not in ("", "localhost", socket.gethostname())


def _is_own(process: int) -> bool:
    with suppress(AttributeError, OSError):
        os.waitid(os.P_PID, process, os.WEXITED | os.WNOHANG | os.WNOWAIT)  # it raises unless that is a child
        return True
    return process == os.getpid()
