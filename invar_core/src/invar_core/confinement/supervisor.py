"""The process that answers for a policy. It is the parent, since only an ancestor may read a process's memory."""

import gc
import os
import select
import signal
import socket
import struct
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from errno import EACCES
from typing import NoReturn

from invar_core.confinement import seccomp
from invar_core.confinement.access import Access, AccessKind, Policy
from invar_core.confinement.decoding import StoppedCall
from invar_core.confinement.redirection import Redirect, RedirectedCall
from invar_core.confinement.syscalls import DESCRIPTOR_WRITES, SYSCALLS
from invar_core.workers.worker import carry_on_from

_RECEIVE, _SEND, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_NOTIFICATION, _RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_CONTINUE = _WAKE_ON_SAME_CPU = 1
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
# Pythons that are built for old systems, as conda's are, lack os.pidfd_open. Both architectures have this number.
_PIDFD_OPEN = 434
_exit = os._exit


def supervise(
    policy: Policy,
    kinds: Collection[AccessKind] = tuple(AccessKind),
    sealed: Mapping[int, Access] | None = None,
    *,
    redirect: Redirect | None = None,
) -> bool:
    """From now on, ask `policy` about each access of these `kinds` by this process or a descendant.

    The process forks. The call returns in the child, without the caller's other threads. The parent closes its
    descriptors, runs the policy, and ends as the child does. `sealed` is what `seal_descriptors` gave, so that the
    policy also hears of writes to those. `redirect` may give an allowed access another file or connection.

    False means that nothing is enforced: this is not Linux 5.5 on x86-64 or ARM64, or there is a supervisor already.
    An access costs some tens of microseconds, and a signal whose handler lacks SA_RESTART can fail it with EINTR.
    """
    if not seccomp.can_supervise():
        return False
    ours, theirs = socket.socketpair()
    if child := os.fork():
        try:
            theirs.close()
            _Supervisor(policy, kinds, sealed or {}, redirect).serve(child, ours)
        finally:
            _exit(1)
    ours.close()
    carry_on_from(os.getppid())
    seccomp.libc("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL)
    with theirs:
        if not theirs.recv(1):
            return False
        # The filter lets this descriptor send unasked for good, so it gets a number that is seldom used again.
        with socket.socket(fileno=_high_copy(theirs.fileno())) as handover:
            try:
                listener = seccomp.install(kinds, sealed or (), handover.fileno())
            except OSError:
                return False
            socket.send_fds(handover, [b"."], [listener])
    os.close(listener)
    return True


class _Supervisor:
    def __init__(
        self, policy: Policy, kinds: Collection[AccessKind], sealed: Mapping[int, Access], redirect: Redirect | None
    ) -> None:
        self._redirect = redirect
        self._policy, self._kinds = policy, {*kinds, AccessKind.UNKNOWN}
        self._syscalls = {call.numbers[seccomp.column()]: call for call in SYSCALLS}
        self._writes = DESCRIPTOR_WRITES[seccomp.column()]
        self._sealed = {(number, os.fstat(number).st_ino): access for number, access in sealed.items()}

    def serve(self, child: int, channel: socket.socket) -> NoReturn:
        _stand_aside(child, channel.fileno())
        listeners: list[int] = []
        with channel, suppress(OSError):
            os.close(os.open(f"/proc/{child}/mem", os.O_RDONLY))
            ending = seccomp.libc("syscall", _PIDFD_OPEN, child, 0)
            channel.send(b".")
            listeners = socket.recv_fds(channel, 1, 1)[1]
        if listeners:
            self._answer_until(ending, listeners[0])
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status < 0:
            with suppress(OSError):
                signal.signal(-status, signal.SIG_DFL)
            os.kill(os.getpid(), -status)
        _exit(status % 256)

    def _answer_until(self, ending: int, listener: int) -> None:
        from fcntl import ioctl

        with suppress(OSError):  # before Linux 6.6
            ioctl(listener, _SET_FLAGS, _WAKE_ON_SAME_CPU)
        events = select.poll()
        events.register(listener, select.POLLIN)
        events.register(ending, select.POLLIN)
        while events.poll() == [(listener, select.POLLIN)]:
            try:
                notification = ioctl(listener, _RECEIVE, bytes(_NOTIFICATION.size))
                identity, thread, _, number, _, _, *arguments = _NOTIFICATION.unpack(notification)
                accesses = self._allowed(number, thread, arguments)
                answer = (0, -EACCES, 0) if accesses is None else (0, 0, _CONTINUE)
                if accesses and self._redirect and accesses[0].kind != AccessKind.UNKNOWN:
                    call = RedirectedCall(listener, identity, thread, self._syscalls[number], arguments)
                    answer = call.answer(accesses, self._redirect) or answer
                ioctl(listener, _SEND, _RESPONSE.pack(identity, *answer))
            except (FileNotFoundError, InterruptedError):  # the caller was killed or interrupted meanwhile
                continue

    def _allowed(self, number: int, thread: int, arguments: Sequence[int]) -> list[Access] | None:
        """The call's accesses, or None if it is refused."""
        try:
            accesses = self._accesses(number, thread, arguments)
        except PermissionError:
            accesses = [Access(AccessKind.UNKNOWN, str(thread))]
        except (OSError, ValueError, OverflowError, IndexError, struct.error):
            return None
        try:
            return accesses if all(self._policy(access) for access in accesses) else None
        except Exception:
            if os.environ.get("INVAR_DEBUG"):
                sys.excepthook(*sys.exc_info())
            return None

    def _accesses(self, number: int, thread: int, arguments: Sequence[int]) -> list[Access]:
        if self._sealed and number in self._writes:
            inode = os.stat(f"/proc/{thread}/fd/{arguments[0]}").st_ino  # noqa: PTH116
            if access := self._sealed.get((arguments[0], inode)):
                return [access]
        if number not in self._syscalls:
            return []
        accesses = StoppedCall(self._syscalls[number], thread, arguments).accesses()
        return [access for access in accesses if access.kind in self._kinds]


def _stand_aside(child: int, channel: int) -> None:
    """Leave the descriptors and the signals to the child."""
    gc.disable()  # a collected file would close a number that is in use again
    seccomp.libc("prctl", _PR_SET_CHILD_SUBREAPER, 1)  # an orphan stays a descendant
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends it to the whole group
    for forwarded in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(forwarded, lambda number, _: os.kill(child, number))
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1):
        os.dup2(nowhere, stream)
    for number in map(int, os.listdir("/proc/self/fd")):  # noqa: PTH208
        if number > 2 and number != channel:
            with suppress(OSError):
                os.close(number)


def _high_copy(descriptor: int) -> int:
    from fcntl import F_DUPFD_CLOEXEC, fcntl

    return fcntl(descriptor, F_DUPFD_CLOEXEC, min(os.sysconf("SC_OPEN_MAX"), 1024) - 24)
