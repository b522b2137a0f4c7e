"""Making a stopped call on the caller's behalf, with another file or another connection than it asked for."""

import ctypes
import errno
import os
import re
import socket
import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

from invar_core.confinement import seccomp
from invar_core.confinement.access import Access, AccessKind
from invar_core.confinement.syscalls import OPENS, Syscall

Redirect: TypeAlias = Callable[[Access], str | socket.socket | None]
"""The absolute path to use instead, or a connected socket for a `connect`. None leaves the call as it is."""

_ADD_DESCRIPTOR, _REQUEST, _AT_GIVEN_NUMBER = 0x40182103, struct.Struct("QIIII"), 1
# The argument that points to a call's result, and that result's size on x86-64 and on ARM64.
_RESULTS = {"stat": (1, (144, 128)), "lstat": (1, (144, 128)), "newfstatat": (2, (144, 128)), "statx": (4, (256, 256))}
# Apart from their paths, these take only numbers.
_PLAIN = re.compile(r"f?access.*|unlink.*|rename.*|truncate|f?chmod.*|[fl]?chown.*")


class RedirectedCall:
    def __init__(self, listener: int, identity: int, thread: int, call: Syscall, arguments: Sequence[int]) -> None:
        self._listener, self._identity, self._thread = listener, identity, thread
        self._call, self._arguments = call, arguments

    def answer(self, accesses: Sequence[Access], redirect: Redirect) -> tuple[int, int, int] | None:
        """The value, the error and the flags for the kernel, or None if the call is not redirected."""
        try:
            value = self._make(accesses, redirect)
        except Exception as error:
            return 0, -(getattr(error, "errno", None) or errno.EACCES), 0
        return None if value is None else (value, 0, 0)

    def _make(self, accesses: Sequence[Access], redirect: Redirect) -> int | None:
        if self._call.name == "connect" and self._is_datagram():
            return None
        targets = [redirect(access) for access in accesses]
        if not any(targets):
            return None
        if isinstance(targets[0], socket.socket):
            return self._connect(targets[0])
        paths = [os.fsencode(str(target or access.target)) for target, access in zip(targets, accesses, strict=True)]
        return self._on_files(paths) if accesses[0].kind != AccessKind.CONNECT else None

    def _on_files(self, paths: Sequence[bytes]) -> int:
        call, column = self._call, seccomp.column()
        names = [argument.name for argument in call.paths if argument.name is not None]
        is_open = call in OPENS or call.name == "creat"
        if len(names) != len(paths) or not (is_open or call.name in _RESULTS or _PLAIN.fullmatch(call.name)):
            raise PermissionError(errno.EACCES, call.name)
        arguments: list[int | bytes | ctypes.Array[ctypes.c_char]] = [*self._arguments]
        for position, path in zip(names, paths, strict=True):
            arguments[position] = path  # absolute, so the folder's descriptor is ignored
        if call.name in _RESULTS:
            position, sizes = _RESULTS[call.name]
            arguments[position] = result = ctypes.create_string_buffer(sizes[column])
        returned = seccomp.libc("syscall", call.numbers[column] or 0, *arguments)
        if call.name in _RESULTS:
            with Path(f"/proc/{self._thread}/mem").open("r+b", buffering=0) as memory:
                os.pwrite(memory.fileno(), result.raw, self._arguments[position])
        if not is_open:
            return returned
        try:
            return self._hand_over(returned, 0 if call.flags is None else self._arguments[call.flags])
        finally:
            os.close(returned)

    def _is_datagram(self) -> bool:
        """The resolver connects one to learn its route."""
        return os.getxattr(f"/proc/{self._thread}/fd/{self._arguments[0]}", "system.sockprotoname").startswith(b"UDP")

    def _connect(self, connected: socket.socket) -> int:
        with connected:
            number = self._arguments[0]
            flags = int(Path(f"/proc/{self._thread}/fdinfo/{number}").read_text().partition("flags:")[2].split()[0], 8)
            connected.setblocking(not flags & os.O_NONBLOCK)
            self._hand_over(connected.fileno(), flags, number)
        return 0

    def _hand_over(self, descriptor: int, flags: int, number: int | None = None) -> int:
        """Gives the descriptor's number in the caller. This needs Linux 5.9."""
        how = 0 if number is None else _AT_GIVEN_NUMBER
        request = _REQUEST.pack(self._identity, how, descriptor, number or 0, flags & os.O_CLOEXEC)
        return seccomp.libc("ioctl", self._listener, _ADD_DESCRIPTOR, request)
