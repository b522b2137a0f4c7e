"""Confining a worker before it runs users' code, and knowing afterwards what that code read or was stopped from doing.

One `Policy` is enforced twice. The kernel asks it about every system call of the worker and its descendants, and a call
that it refuses fails with EACCES. An audit hook asks it first, about what Python itself does, because the hook can end
the call on the spot and sees who made it. Where there is no supervisor, the hook also stops what it cannot see into:
other programs, `ctypes` and native database drivers. Both write to one `Journal`.

This guards against accidents. It is no defence against hostile code.
"""

import errno
import os
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Any, NoReturn

from invar_core.confinement import Access, AccessKind, drop_privileges, restrict_with_landlock
from invar_core.workers import confine_worker, private_folder
from invar_python.confinement import audit_events, libraries
from invar_python.confinement.imports import hide_import_searches, watch_imports
from invar_python.confinement.journal import Entry, Journal
from invar_python.confinement.ownership import callers, is_importing_library, is_project_file, is_standard_library
from invar_python.confinement.policy import Effect, Policy, is_dispensable
from invar_python.confinement.usage import USAGE
from invar_python.notes import EVERY_VARIABLE

_PACKAGE_METADATA = ("importlib.metadata", "importlib_metadata")
_IMPORT_MACHINERY = ("importlib._bootstrap", "_frozen_importlib", *_PACKAGE_METADATA)
_FOREIGN_CALLS = ("ctypes.dlopen", "ctypes.dlsym")
_TEMPORARY_VARIABLES = ("TMPDIR", "TEMP", "TMP", "HYPOTHESIS_STORAGE_DIRECTORY", "NUMBA_CACHE_DIR")


class Protection(StrEnum):
    SECCOMP = "seccomp"
    LANDLOCK = "Landlock and Python's audit hooks"
    AUDIT_HOOKS = "Python's audit hooks alone"


class SideEffect(BaseException):
    """Not an `Exception`, so that `except Exception` in users' code lets it through."""


class _Sandbox:
    """It `is_closed` during a call with generated inputs, which may not even start a confined process.

    `culprits` has the ids of the code that was running when the audit hook stopped what was `attempted`.
    """

    def __init__(self) -> None:
        self.is_closed = False
        self.culprits: frozenset[int] = frozenset()
        self.protection: Protection | None = None
        self._attempted: Effect | None = None
        self._is_lifted = False
        self._journal = Journal("")
        self._inputs: dict[Entry, set[str]] = {entry: set() for entry in Entry}
        self._policy = Policy(self._journal, (), ())

    def install(self, writable: Collection[str], allowed: Collection[str], *, uses_kernel: bool) -> None:
        """Confine this process for good. It may write to a new temporary folder, and to the `writable` ones."""
        home = Path(private_folder() or tempfile.mkdtemp(prefix="invar-")).resolve()
        tempfile.tempdir, journal = str(home / "tmp"), str(home / "journal")
        os.environ.update(dict.fromkeys(_TEMPORARY_VARIABLES, tempfile.tempdir))
        for folder in (tempfile.tempdir, *writable):
            with suppress(OSError):  # a read-only project keeps nothing
                Path(folder).mkdir(parents=True, exist_ok=True)
        folders = [str(home), *map(os.path.realpath, writable)]
        is_supervised = confine_worker(Policy(Journal(journal), folders, allowed) if uses_kernel else None)
        self._journal = Journal(journal)
        self._journal.open()
        self._policy = Policy(self._journal, folders, allowed)
        if is_supervised:
            self.protection = Protection.SECCOMP
            hide_import_searches()
        else:
            open_to = ["/"] if "files" in allowed else [*folders, "/dev"]
            allows_network, allows_signals = "network" in allowed or "native" in allowed, "processes" in allowed
            has_landlock = uses_kernel and restrict_with_landlock(
                open_to, allows_network=allows_network, allows_signals=allows_signals
            )
            self.protection = Protection.LANDLOCK if has_landlock else Protection.AUDIT_HOOKS
            self._watch_stat()
            if "native" not in allowed:
                libraries.stop_native_drivers(self._stop)
        if uses_kernel:
            drop_privileges()
        if "files" not in allowed:
            libraries.divert_log_files(self._policy.is_private)
            libraries.open_sqlite_read_only(self._policy.is_private, self._note_read, self._note_database_write)
        USAGE.install()
        watch_imports(self._policy.note_input)
        self._watch_environment()
        self._watch_events()

    @property
    def attempted(self) -> Effect | None:
        """The first effect that was stopped since `forget_attempt`, whether or not the code carried on."""
        self.catch_up()
        return self._attempted

    def forget_attempt(self) -> None:
        self.catch_up()
        self._attempted, self.culprits = None, frozenset()

    def inputs(self, entry: Entry) -> set[str]:
        self.catch_up()
        return self._inputs[entry]

    def skip_recorded(self) -> None:
        """Leave out of this process's findings what has been recorded since it last caught up."""
        self._journal.skip()

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """For Invar's own work, such as running git. The kernel still confines it, but it is no input."""
        self.catch_up()
        self._is_lifted = True
        try:
            yield
        finally:
            self._is_lifted = False
            self.skip_recorded()

    @contextmanager
    def prepared(self) -> Iterator[None]:
        """Around calls with generated inputs, which must not end the worker."""
        original, os._exit = os._exit, sys.exit  # type: ignore[assignment]
        try:
            yield
        finally:
            self.is_closed, os._exit = False, original

    def catch_up(self) -> None:
        for entry, text in self._journal.news():
            if entry == Entry.READ and text in self._inputs[Entry.SEARCHED]:
                self._inputs[Entry.SEARCHED].remove(text)
            elif entry != Entry.STOPPED:
                self._inputs[entry].add(text)
            elif self._attempted is None:
                allowance, _, action = text.partition(" ")
                self._attempted = Effect(action, allowance)

    def _watch_events(self) -> None:
        watched = {*audit_events.EFFECTS, *audit_events.LISTINGS, *audit_events.PROGRAMS, *audit_events.FORKS}
        if self.protection != Protection.SECCOMP:
            watched |= {*audit_events.SIGNALS, *_FOREIGN_CALLS, "sqlite3.connect", "import"}

        # A closure, since the hook runs at each of very many unrelated events.
        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in watched and not self._is_lifted:
                self._on_event(event, arguments)
            elif event == "object.__getattr__" and arguments[1] == "__code__":
                USAGE.note_inspection(arguments[0], sys._getframe(1))

        sys.addaudithook(hook)
        if sys.platform != "win32":  # multiprocessing starts programs with it, which raises no event of its own
            import _posixsubprocess

            _posixsubprocess.fork_exec = _preceded(_posixsubprocess.fork_exec, lambda *_: hook("os.spawn", ()))

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        is_supervised = self.protection == Protection.SECCOMP
        if audit_events.is_read(event, arguments):
            USAGE.note_opened(arguments[0], sys._getframe(2))
            if not is_supervised and (event == "open" or _project_asks()):
                self._note_read(arguments[0] or os.curdir)
            elif is_supervised and event != "open" and _lists_packages():
                self._journal.add(Entry.SEARCHED, os.path.abspath(arguments[0]))  # noqa: PTH100
        elif event == "import":
            if arguments[1] and not is_standard_library(arguments[1]):  # a C extension, whose reads are not seen
                self._journal.add(Entry.UNNAMED)
        elif event in audit_events.PROGRAMS or event in audit_events.FORKS:
            if _project_asks():
                USAGE.lose_track()
            if self.is_closed or not (is_supervised or event in audit_events.FORKS):
                self._stop_unless_importing(Effect("start a process", "processes"))
        elif event in _FOREIGN_CALLS:
            if _project_asks():
                self._stop_unless_importing(Effect("call C code through ctypes", "native"))
        elif event == "sqlite3.connect":
            if path := libraries.sqlite_file_to_write(arguments[0]):
                self._judge(Access(AccessKind.WRITE, path, "open"))
        # The event of `os.open` leaves out its `dir_fd`, which the kernel knows.
        elif not (is_supervised and event == "open" and arguments[1] is None and not Path(arguments[0]).is_absolute()):
            with suppress(ValueError, TypeError):  # the call itself will refuse these arguments
                for access in audit_events.accesses_of(event, arguments):
                    self._judge(access)

    def _judge(self, access: Access) -> None:
        if effect := self._policy.effect_of(access):
            # A library that writes a cache as it is imported, as matplotlib does, expects that it may be refused.
            if is_dispensable(access) or is_importing_library(callers()):
                raise PermissionError(errno.EACCES, f"Invar stopped it as it tried to {effect}")
            self._stop(effect)

    def _stop_unless_importing(self, effect: Effect) -> None:
        if not is_importing_library(callers()) and self._policy.unless_allowed(effect):
            self._stop(effect)

    def _stop(self, effect: Effect) -> NoReturn:
        self._record(effect)
        raise SideEffect(str(effect))

    def _record(self, effect: Effect) -> None:
        if self.attempted is None:
            self.culprits = frozenset(id(frame.f_code) for frame in callers())
        self._journal.add(Entry.STOPPED, f"{effect.allowance} {effect.action}")

    def _note_database_write(self, path: str) -> None:
        if effect := self._policy.effect_of(Access(AccessKind.WRITE, path, "open")):
            self._record(effect)

    def _note_read(self, given: Any, kind: AccessKind = AccessKind.READ) -> None:
        with suppress(TypeError, ValueError):
            self._policy.note_input(Access(kind, os.path.abspath(os.fsdecode(given))))  # noqa: PTH100

    def _watch_stat(self) -> None:
        """Asking whether a file exists raises no audit event."""

        def note(path: Any = None, *_: Any) -> None:
            if _project_asks():
                self._note_read(path, AccessKind.LOOK)

        for name in ("stat", "lstat", "access"):
            original = getattr(os, name)
            setattr(os, name, _preceded(original, note))
            for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
                able.update([getattr(os, name)] if original in able else [])

    def _watch_environment(self) -> None:
        """`os.getenv`, `get` and `in` all end in `__getitem__`, and a copy starts with `__iter__`."""
        known = self._inputs[Entry.VARIABLE]

        def note(_: object, name: Any = EVERY_VARIABLE) -> None:
            # `intern` refuses a name that the solver made up.
            with suppress(TypeError, ValueError):
                name = sys.intern(os.fsdecode(name) if type(name) is bytes else name)
                if name not in known and name not in _TEMPORARY_VARIABLES and _project_asks():
                    self._journal.add(Entry.VARIABLE, name)
                    known.add(name)

        for method in ("__getitem__", "__iter__"):
            setattr(type(os.environ), method, _preceded(getattr(type(os.environ), method), note))


def _preceded(function: Callable[..., Any], before: Callable[..., None]) -> Callable[..., Any]:
    @wraps(function)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        before(*arguments)
        return function(*arguments, **options)

    return wrapper


def _lists_packages() -> bool:
    names = (frame.f_globals.get("__name__", "") for frame in callers())
    return next((name for name in names if not name.startswith("invar_")), "") in _PACKAGE_METADATA


def _project_asks() -> bool:
    """Python itself looks through the project's folders for every import, which says nothing about a verdict."""
    for frame in callers():
        file = frame.f_code.co_filename
        if frame.f_globals.get("__name__", "").startswith(_IMPORT_MACHINERY):
            return False
        if is_project_file(file) or file.startswith("<doctest"):
            return True
    return False


SANDBOX = _Sandbox()


def stop_call(action: str) -> NoReturn:
    """End users' code at something that it cannot do here. Its check says "it was stopped as it tried to" `action`."""
    SANDBOX._stop(Effect(action, ""))
