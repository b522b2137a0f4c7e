"""From a stopped system call to the accesses that it asks for, by way of the caller's entry in /proc."""
# ruff: noqa: PTH115, PTH118 (pathlib would double the cost of each call)

import os
import re
import socket
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from invar_core.confinement.access import Access, AccessKind
from invar_core.confinement.seccomp import WRITING
from invar_core.confinement.syscalls import OPENS, PathArgument, Syscall

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_PATH_MAX, _SOCKADDR_MAX = 4096, 128
_MESSAGE_HEADER = struct.Struct("PI")
_MMSGHDR_BYTES, _MAX_MESSAGES = 64, 1024
_OWN_ENTRY = re.compile(r"^/proc/(?:self|thread-self)(?=/|$)|^/dev(?=/fd/)")
_STREAMS = {"/dev/stdin": "/dev/fd/0", "/dev/stdout": "/dev/fd/1", "/dev/stderr": "/dev/fd/2"}


class StoppedCall:
    """Reading its accesses raises `OSError` if an argument is bad, or the caller is gone or hides its memory."""

    def __init__(self, syscall: Syscall, thread: int, arguments: Sequence[int]) -> None:
        self._syscall, self._thread, self._arguments = syscall, thread, arguments

    def accesses(self) -> Iterator[Access]:
        if self._syscall.paths:
            return self._of_files()
        return self._of_signal() if self._syscall.kind == AccessKind.SIGNAL else self._of_sockets()

    def _of_files(self) -> Iterator[Access]:
        call = self._syscall
        flags = 0 if call.flags is None else self._arguments[call.flags]
        kind = AccessKind.WRITE if call in OPENS and flags & WRITING else call.kind
        keeps_link = flags & (os.O_NOFOLLOW if call in OPENS else _AT_SYMLINK_NOFOLLOW)
        for argument in call.paths:
            path = self._path(argument)
            if not path.startswith("/"):  # a pipe or a socket, or no name at all
                continue
            if kind != AccessKind.WRITE:
                yield Access(kind, os.path.realpath(path) if "/.." in path else os.path.normpath(path), call.name)
            elif call.name.startswith("mkdir") and os.path.lexists(path):  # it will fail, as `exist_ok` expects
                yield Access(AccessKind.LOOK, os.path.normpath(path), call.name)
            else:
                yield Access(
                    kind, resolved_path(path, follows_link=argument.follows_link and not keeps_link), call.name
                )

    def _path(self, argument: PathArgument) -> str:
        address = 0 if argument.name is None else self._arguments[argument.name]
        name = os.fsdecode(self._read(address, _PATH_MAX).partition(b"\0")[0]) if address else ""
        folder = _AT_FDCWD if argument.folder is None else self._integer(argument.folder)
        return self._absolute(name, folder) if name or folder != _AT_FDCWD else ""

    def _absolute(self, name: str, folder: int = _AT_FDCWD) -> str:
        if name.startswith(("/proc/", "/dev/")):
            return _OWN_ENTRY.sub(f"/proc/{self._thread}", _STREAMS.get(name, name))
        if name.startswith("/"):
            return name
        start = os.readlink(f"/proc/{self._thread}/{'cwd' if folder == _AT_FDCWD else f'fd/{folder}'}")
        return os.path.join(start, name) if name else start

    def _of_sockets(self) -> Iterator[Access]:
        name, arguments = self._syscall.name, self._arguments
        if name in ("sendmsg", "sendmmsg"):
            count = min(self._integer(2), _MAX_MESSAGES) if name == "sendmmsg" else 1
            headers = (
                self._read(arguments[1] + index * _MMSGHDR_BYTES, _MESSAGE_HEADER.size) for index in range(count)
            )
            places = [_MESSAGE_HEADER.unpack(header) for header in headers]
        else:
            places = [(arguments[4], self._integer(5)) if name == "sendto" else (arguments[1], self._integer(2))]
        for address, length in places:
            if address and length > 2:
                yield from self._of_address(self._read(address, min(length, _SOCKADDR_MAX)))

    def _of_address(self, address: bytes) -> Iterator[Access]:
        kind, call = self._syscall.kind, self._syscall.name
        (family,), (port,) = struct.unpack_from("H", address), struct.unpack_from("!H", address.ljust(4), 2)
        if family in (socket.AF_INET, socket.AF_INET6):
            host = socket.inet_ntop(family, address[4:8] if family == socket.AF_INET else address[8:24])
            if port or kind == AccessKind.CONNECT:  # clients bind to port 0 too
                yield Access(kind, host.removeprefix("::ffff:"), call, port)
        elif family == socket.AF_UNIX and not address[2]:
            yield Access(kind, "@" + os.fsdecode(address[3:].rstrip(b"\0")), call)
        elif family == socket.AF_UNIX:
            path = os.path.realpath(self._absolute(os.fsdecode(address[2:].partition(b"\0")[0])))
            yield Access(AccessKind.WRITE if kind == AccessKind.LISTEN else kind, path, call)
        elif family not in (socket.AF_UNSPEC, socket.AF_NETLINK):
            yield Access(kind, f"an address of family {family}", call)

    def _of_signal(self) -> Iterator[Access]:
        name, target = self._syscall.name, self._integer(0)
        if not self._integer(2 if "tg" in name else 1):  # signal 0 only asks whether the process exists
            return
        if name == "pidfd_send_signal":
            target = _field(f"/proc/{self._thread}/fdinfo/{target}", "Pid")
        # A negative number stands for a group, which goes by its leader; -1 is every process.
        process = abs(target) or os.getpgid(self._thread)
        caller = _field(f"/proc/{self._thread}/status", "Tgid")
        ancestor = process
        with suppress(FileNotFoundError):
            while ancestor > 1 and _field(f"/proc/{ancestor}/status", "Tgid") != caller:
                ancestor = _field(f"/proc/{ancestor}/status", "PPid")
            if ancestor > 1:
                return
        yield Access(AccessKind.SIGNAL, str(process), name)

    def _integer(self, position: int) -> int:
        """A C int fills only the low half of its register."""
        return (self._arguments[position] + 2**31) % 2**32 - 2**31

    def _read(self, address: int, size: int) -> bytes:
        memory = os.open(f"/proc/{self._thread}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, address)
        finally:
            os.close(memory)


def resolved_path(path: str, *, follows_link: bool) -> str:
    """The file that a call would change. One that does not follow links changes a link itself."""
    folder, name = os.path.split(path.rstrip(os.sep) or path)
    if follows_link or name in (os.curdir, os.pardir):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(folder), name)


def _field(file: str, name: str) -> int:
    return int(Path(file).read_bytes().partition(f"\n{name}:".encode())[2].split()[0])
