"""The seccomp filter that hands system calls to a supervisor. See seccomp(2) and seccomp_unotify(2)."""

import ctypes
import errno
import os
import re
import struct
import sys
from collections.abc import Collection, Iterator
from functools import cache

from invar_core.confinement import syscalls
from invar_core.confinement.access import UNWATCHED, AccessKind
from invar_core.confinement.syscalls import ARCHITECTURES, OPENS, SYSCALLS, Syscall

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_ALLOW, _ASK, _MISSING = 0x7FFF0000, 0x7FC00000, 0x00050000 | errno.ENOSYS
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_X32_CALLS = 0x40000000
_AT_EMPTY_PATH = 0x1000
_SET_MODE_FILTER, _SPEC_ALLOW, _NEW_LISTENER, _WAIT_KILLABLE = 1, 4, 8, 32
_PR_SET_NO_NEW_PRIVS = 38
# The first release in which a supervisor can let a call go on.
_OLDEST_LINUX = (5, 5)
_RELEASE = re.compile(r"(\d+)\.(\d+)")


def can_supervise() -> bool:
    """Whether this system should support `supervise`. A container may still forbid it."""
    if sys.platform != "linux" or sys.maxsize < 2**32:
        return False
    system = os.uname()
    release = _RELEASE.match(system.release)
    return system.machine in ARCHITECTURES and bool(release and tuple(map(int, release.groups())) >= _OLDEST_LINUX)


def column() -> int:
    return ARCHITECTURES[os.uname().machine][1]


def libc(function: str, *arguments: int | bytes | ctypes.Array[ctypes.c_char]) -> int:
    """Call a function of the C library, and raise `OSError` if it fails."""
    values = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    result: int = _c_library()[function](*values)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


@cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def forbid_new_privileges() -> None:
    libc("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def install(kinds: Collection[AccessKind], sealed: Collection[int], handover: int) -> int:
    """Filter this process's calls for good, and give the descriptor on which they arrive. Raises `OSError`."""
    code = b"".join(_program(kinds, sealed, handover))
    instructions = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(instructions))
    forbid_new_privileges()
    call, flags = syscalls.SECCOMP[column()], _NEW_LISTENER | _SPEC_ALLOW
    try:
        return libc("syscall", call, _SET_MODE_FILTER, flags | _WAIT_KILLABLE, program)
    except OSError:  # that flag came with Linux 5.19
        return libc("syscall", call, _SET_MODE_FILTER, flags, program)


def _program(kinds: Collection[AccessKind], sealed: Collection[int], handover: int) -> Iterator[bytes]:
    """Classic BPF: for each call of interest, a jump over its rules unless the number matches."""
    architecture, index = ARCHITECTURES[os.uname().machine]
    rules = {call.numbers[index]: _rules(call, kinds, handover) for call in SYSCALLS if _is_wanted(call, kinds)}
    rules |= {number: [_step(_RETURN, _MISSING)] for number in (syscalls.IO_URING_SETUP, syscalls.OPENAT2)}
    for write in syscalls.DESCRIPTOR_WRITES[index] if sealed else ():
        # A jump reaches 255 steps at most. A write to any further descriptor fails all the same, unnamed.
        asks = [step for descriptor in list(sealed)[:64] for step in _return_if(0, _IF_EQUAL, descriptor, _ASK)]
        rules[write] = [*asks, *rules.get(write, [_step(_RETURN, _ALLOW)])]
    yield from (_step(_LOAD, _ARCHITECTURE), _step(_IF_EQUAL, architecture, 1, 0), _step(_RETURN, _MISSING))
    yield from (_step(_LOAD, _NUMBER), _step(_IF_AT_LEAST, _X32_CALLS, 0, 1), _step(_RETURN, _MISSING))
    for number, steps in rules.items():
        if number is not None:
            yield _step(_IF_EQUAL, number, 0, len(steps))
            yield from steps
    yield _step(_RETURN, _ALLOW)


def _is_wanted(call: Syscall, kinds: Collection[AccessKind]) -> bool:
    return call.kind in kinds or (AccessKind.WRITE in kinds and (call in OPENS or call.name == "bind"))


def _rules(call: Syscall, kinds: Collection[AccessKind], handover: int) -> list[bytes]:
    steps = []
    if call.flags is not None and call in OPENS:
        steps += _return_if(call.flags, _IF_ANY_BIT, WRITING, _ASK if AccessKind.WRITE in kinds else _ALLOW)
        if AccessKind.READ not in kinds:
            return [*steps, _step(_RETURN, _ALLOW)]
    elif call.flags is not None and call.kind == AccessKind.LOOK:  # an fstat, as the C library spells it
        steps += _return_if(call.flags, _IF_ANY_BIT, _AT_EMPTY_PATH, _ALLOW)
    if call.kind in (AccessKind.READ, AccessKind.LOOK) and call.paths[0].folder is not None:
        steps += _return_if(0, _IF_EQUAL, UNWATCHED, _ALLOW)
    if call.name == "sendto":  # with no address, it goes where `connect` was allowed to
        steps += _return_if(5, _IF_EQUAL, 0, _ALLOW)
    if call.name == "sendmsg":  # the supervisor cannot answer before it has been sent the listener
        steps += _return_if(0, _IF_EQUAL, handover, _ALLOW)
    return [*steps, _step(_RETURN, _ASK)]


def _return_if(argument: int, test: int, value: int, action: int) -> list[bytes]:
    return [_step(_LOAD, _ARGUMENTS + 8 * argument), _step(test, value, 0, 1), _step(_RETURN, action)]


def _step(operation: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, value)
