"""Landlock, for a kernel or container that allows no supervisor. It stops most effects, and names none."""

import os
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress

from invar_core.confinement.seccomp import forbid_new_privileges, libc

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_WRITE_FILE, _REMOVE_AND_MAKE, _REFER, _TRUNCATE = 1 << 1, 0x1FF0, 1 << 13, 1 << 14
_CONNECT_TCP = _SIGNALS = 1 << 1


def restrict_with_landlock(
    writable: Iterable[str], *, allows_network: bool = False, allows_signals: bool = False
) -> bool:
    """Let this thread and its descendants write only these files and folders. False if Landlock is missing.

    From Linux 6.7 they also make no TCP connection, and from 6.12 they signal no other process.
    """
    if sys.platform != "linux":
        return False
    try:
        version = libc("syscall", _CREATE_RULESET, 0, 0, _ASK_VERSION)
        of_file = _WRITE_FILE | _TRUNCATE * (version >= 3)
        of_folder = of_file | _REMOVE_AND_MAKE | _REFER * (version >= 2)
        network = _CONNECT_TCP * (version >= 4 and not allows_network)
        handled = struct.pack("3Q", of_folder, network, _SIGNALS * (version >= 6 and not allows_signals))
        ruleset = libc("syscall", _CREATE_RULESET, handled, len(handled), 0)
        for path in writable:
            with suppress(FileNotFoundError):
                place = os.open(path, os.O_PATH)
                rule = struct.pack("=Qi", of_folder if os.path.isdir(path) else of_file, place)  # noqa: PTH112
                libc("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
                os.close(place)
        forbid_new_privileges()
        libc("syscall", _RESTRICT_SELF, ruleset, 0)
    except OSError:
        return False
    os.close(ruleset)
    return True
