"""What users' code may do, and which of its reads a verdict rests on. The supervisor and the audit hook both ask."""

import os
import re
import sys
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from invar_core.confinement import Access, AccessKind
from invar_python.confinement.journal import Entry, Journal
from invar_python.confinement.ownership import is_installed, is_project_file, project_path
from invar_python.notes import EVERY_VARIABLE

_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", os.devnull)
# Where multiprocessing, joblib and OpenMP keep their semaphores and shared memory.
_OWN_MEMORY = ("/dev/shm/sem.", "/dev/shm/psm_", "/dev/shm/pym-", "/dev/shm/joblib_", "/dev/shm/__KMP_")
_MACHINE_STATE = ("/proc/", "/sys/", "/dev/", "/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/etc/ld.so.")
# doctest sets up a debugger, which reads these.
_TERMINAL_SETTINGS = ("/.pdbrc/", "inputrc/", "terminfo/")
# Whoever is refused these carries on without: Python's bytecode, a SQLite reader, git as it describes a checkout, and
# the C library's look-ups, log and UUIDs.
_BYTECODE = f"{os.sep}__pycache__"
_SQLITE_COMPANIONS = ("-wal", "-shm")
_UUID_CLOCK = "/var/lib/libuuid/clock.txt"
_GIT_INDEX_LOCK = r"/\.git/(.+/)?index\.lock$"
_LOCAL_SERVICES = (
    *("/run/nscd/", "/var/run/nscd/", "/run/systemd/userdb/", "/var/lib/sss/"),
    *("/run/systemd/journal/", "/dev/log", "/run/uuidd/", "/var/run/uuidd/"),
)
_OPENS = ("open", "openat", "creat", "write")


class Effect(NamedTuple):
    """`allowance` is the word in `allow_effects` that permits the `action`, if there is one."""

    action: str
    allowance: str

    def __str__(self) -> str:
        return f'{self.action}, which needs "{self.allowance}" in allow_effects' if self.allowance else self.action


class Policy:
    """`writable` are folders, with their links resolved."""

    def __init__(self, journal: Journal, writable: Collection[str], allowed: Collection[str]) -> None:
        self._journal, self._allowed = journal, allowed
        self._writable = tuple(folder + os.sep for folder in writable)
        self._own_code = _own_folders()
        self._known_folders = (
            *self._writable,
            *self._own_code,
            f"{os.path.realpath('.')}{os.sep}",
            sys.prefix + os.sep,
        )

    def __call__(self, access: Access) -> bool:
        """The answer to the kernel."""
        if access.kind in (AccessKind.READ, AccessKind.LOOK):
            self.note_input(access)
            return True
        if (effect := self.effect_of(access)) is None:
            return True
        if not is_dispensable(access):
            self._journal.add(Entry.STOPPED, f"{effect.allowance} {effect.action}")
        return False

    def effect_of(self, access: Access) -> Effect | None:
        """None if it may go ahead."""
        kind, target = access.kind, access.target
        if kind in (AccessKind.WRITE, AccessKind.CONNECT) and self.is_private(target):
            return None
        if kind == AccessKind.WRITE:
            verb = "write" if access.call in _OPENS else "change"
            effect = Effect(f"{verb} a file ({project_path(target)})", "files")
        elif kind in (AccessKind.CONNECT, AccessKind.LISTEN):
            address = target if access.port is None else f"{target}, port {access.port}"
            effect = Effect(f"open a socket ({'to' if kind == AccessKind.CONNECT else 'at'} {address})", "network")
        elif kind == AccessKind.SIGNAL:
            effect = Effect("signal another process", "processes")
        else:
            effect = Effect("run a program that cannot be watched", "processes")
        return self.unless_allowed(effect)

    def unless_allowed(self, effect: Effect) -> Effect | None:
        if effect.allowance not in self._allowed:
            return effect
        self._journal.add(Entry.UNNAMED)
        return None

    def is_private(self, path: str) -> bool:
        """Whether writing it changes nothing of the user's."""
        if (path + os.sep).startswith(self._writable) or path in _DEVICES or path.startswith(_OWN_MEMORY):
            return True
        is_own_entry = path.startswith("/proc/") and path[len("/proc/")].isdigit()
        return is_own_entry or (_BYTECODE in path and is_installed(path))

    def note_input(self, access: Access) -> None:
        if access.call.startswith("exec"):  # which variables another program reads cannot be seen
            self._journal.add(Entry.VARIABLE, EVERY_VARIABLE)
        folder = access.target.rstrip(os.sep) + os.sep
        if folder.startswith(self._writable) or any(name in folder for name in (_BYTECODE, *_TERMINAL_SETTINGS)):
            return
        if not is_project_file(folder) and (is_installed(folder) or folder.startswith(_MACHINE_STATE + self._own_code)):
            return
        if access.kind == AccessKind.READ:
            self._journal.add(Entry.READ, access.target)
        elif not any(known.startswith(folder) for known in self._known_folders):  # resolving a path looks at each
            self._journal.add(Entry.PROBED, access.target)


@cache
def _own_folders() -> tuple[str, ...]:
    """Found once, since looking at every module makes a forked process copy hundreds of pages."""
    packages = (sys.modules[name] for name in list(sys.modules) if name.startswith("invar_") and "." not in name)
    return tuple(folder + os.sep for package in packages for folder in getattr(package, "__path__", ()))


def is_dispensable(access: Access) -> bool:
    """Whether it is refused without making the check `unchecked`."""
    if access.kind == AccessKind.WRITE:
        return _BYTECODE in access.target or (access.call in _OPENS and _is_optional_file(access.target))
    return access.kind == AccessKind.CONNECT and access.target.startswith(_LOCAL_SERVICES)


def _is_optional_file(path: str) -> bool:
    if path.endswith(_SQLITE_COMPANIONS):
        return os.path.isfile(path.rpartition("-")[0])  # noqa: PTH113
    return path == _UUID_CLOCK or bool(re.search(_GIT_INDEX_LOCK, path))
