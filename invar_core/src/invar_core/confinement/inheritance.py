"""Giving up what a process has inherited and no policy is asked about: open descriptors, and root's privileges."""

import ctypes
import os
import stat
import struct
import sys
from collections.abc import Container
from contextlib import suppress

from invar_core.confinement.access import Access, AccessKind
from invar_core.confinement.seccomp import forbid_new_privileges, libc

_CAPABILITY_VERSION = 0x20080522
# CHOWN, DAC_OVERRIDE, DAC_READ_SEARCH, FOWNER and FSETID, which only bear on files.
_FILE_CAPABILITIES = 0b11111


def seal_descriptors(keep: Container[int]) -> dict[int, Access]:
    """Make every socket, and every file that is open for writing, useless. Gives what a write to each would have been.

    The standard streams and those in `keep` stay. Windows has none to seal, since it starts processes afresh.
    """
    if sys.platform == "win32":
        return {}
    from fcntl import F_GETFL, fcntl

    sealed = {}
    for number in map(int, os.listdir("/dev/fd")):  # noqa: PTH208
        with suppress(OSError):
            if number <= 2 or number in keep:
                continue
            status = os.fstat(number)
            if stat.S_ISSOCK(status.st_mode):
                sealed[number] = Access(AccessKind.CONNECT, "a socket that was opened earlier", "send")
            elif stat.S_ISREG(status.st_mode) and status.st_nlink and fcntl(number, F_GETFL) & os.O_ACCMODE:
                sealed[number] = Access(AccessKind.WRITE, os.path.realpath(f"/dev/fd/{number}"), "write")
    # Closing them would free their numbers, and their owners would then write to whatever is opened next.
    dead_end, writer = os.pipe()
    for number in sealed:
        os.dup2(dead_end, number, inheritable=False)
    os.close(dead_end)
    os.close(writer)
    return sealed


def drop_privileges() -> None:
    """On Linux, root keeps its access to files, and can no longer mount, reboot, or set the clock or the network."""
    if sys.platform == "linux":
        with suppress(OSError):
            header, sets = struct.pack("Ii", _CAPABILITY_VERSION, 0), ctypes.create_string_buffer(24)
            libc("capget", header, sets)
            kept = [capabilities & _FILE_CAPABILITIES for capabilities in struct.unpack_from("3I", sets.raw)]
            forbid_new_privileges()  # or the next program would get them back
            libc("capset", header, struct.pack("6I", *kept, 0, 0, 0))
