"""Stopping a call before it writes a file, starts a process or opens a socket, and noting what it reads.

This guards against accidents with generated inputs. It is no defence against hostile code.
"""

import os
import signal
import sys
import traceback
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any, NoReturn

from invar_python.harness.ownership import is_project_file

_FILE_EVENTS = "chflags chmod chown link mkdir remove removexattr rename rmdir setxattr symlink truncate utime"
_PROCESS_EVENTS = "exec fork forkpty posix_spawn spawn startfile system"
_SOCKET_EVENTS = "__new__ bind connect getaddrinfo gethostbyaddr gethostbyname sendmsg sendto"
_EFFECTS = {
    **{f"os.{name}": "change a file" for name in _FILE_EVENTS.split()},
    **{f"os.{name}": "start a process" for name in _PROCESS_EVENTS.split()},
    **{f"socket.{name}": "open a socket" for name in _SOCKET_EVENTS.split()},
    **dict.fromkeys(("shutil.rmtree", "shutil.move", "shutil.copyfile", "shutil.copytree"), "change a file"),
    **dict.fromkeys(("subprocess.Popen", "webbrowser.open"), "start a process"),
    **dict.fromkeys(("os.kill", "os.killpg"), "signal a process"),
    "sqlite3.connect": "open a database",
    "open": "write a file",
}
_LISTINGS = ("os.listdir", "os.scandir")
_IMPORT_MACHINERY = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata", "importlib_metadata")
_MAX_MISSING = 200
_MAX_VARIABLES = 2000
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND


class SideEffect(BaseException):
    """Not an `Exception`, so that `except Exception` in users' code lets it through."""


class _Sandbox:
    """Effects are stopped while it `is_closed`. `attempted` outlives a bare `except:` in users' code.

    `culprits` has the ids of the code that was running at that attempt.
    """

    def __init__(self) -> None:
        self.is_closed = False
        self.attempted = ""
        self.culprits: frozenset[int] = frozenset()
        self.files_read: set[str] = set()
        self.variables_read: set[str] = set()

    def install(self) -> None:
        # A closure, since the hook runs at each of very many unrelated events.
        def hook(event: str, arguments: tuple[Any, ...], watched: Container[str] = {*_EFFECTS, *_LISTINGS}) -> None:
            if event in watched:
                self._on_event(event, arguments)

        sys.addaudithook(hook)
        self._watch_stat()
        self._watch_environment()

    def _watch_stat(self) -> None:
        """Asking whether a file exists raises no audit event."""
        original = os.stat

        @wraps(original)
        def stat(path: Any, **options: Any) -> os.stat_result:
            self._note_read(path, is_only_asked=True)
            return original(path, **options)

        for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            able.update([stat] if original in able else [])
        os.stat = stat

    def _watch_environment(self) -> None:
        """`os.getenv`, `get`, `in` and a copy all end in `__getitem__`."""
        original, names = type(os.environ).__getitem__, self.variables_read

        def get_item(environment: Any, name: Any) -> Any:
            # `intern` refuses a name in bytes, and one that the solver made up.
            with suppress(TypeError):
                if sys.intern(name) not in names and len(names) < _MAX_VARIABLES and _project_asks():
                    names.add(name)
            return original(environment, name)

        type(os.environ).__getitem__ = get_item  # type: ignore[method-assign]

    def _note_read(self, given: Any, *, is_only_asked: bool = False) -> None:
        with suppress(OSError, TypeError, ValueError):
            path = os.path.abspath(os.fsdecode(given))  # noqa: PTH100
            if path in self.files_read or not is_project_file(path + os.sep) or (is_only_asked and not _project_asks()):
                return
            # A missing file counts too, since creating it may change the result. Generated names are endless.
            if len(self.files_read) < _MAX_MISSING or os.access(path, os.F_OK):
                self.files_read.add(path)

    @contextmanager
    def prepared(self) -> Iterator[None]:
        """Covers what raises no audit event, such as a write to a file that was opened at import."""
        replaced = {
            (os, "_exit"): sys.exit,
            (os, "mkfifo"): self._refusal("write a file"),
            (os, "mknod"): self._refusal("write a file"),
            (sys.modules.get("_posixsubprocess"), "fork_exec"): self._refusal("start a process"),
        }
        originals = {place: getattr(*place) for place in replaced if hasattr(*place)}
        sys.dont_write_bytecode = True
        try:
            for place in originals:
                setattr(*place, replaced[place])
            with self._no_file_growth():
                yield
        finally:
            self.is_closed = False
            for place, original in originals.items():
                setattr(*place, original)

    @contextmanager
    def _no_file_growth(self) -> Iterator[None]:
        if sys.platform == "win32":
            yield
            return
        import resource

        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        handler = signal.signal(signal.SIGXFSZ, lambda *_: self._stop("write a file") if self.is_closed else None)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            signal.signal(signal.SIGXFSZ, handler or signal.SIG_IGN)

    def _refusal(self, effect: str) -> Any:
        return lambda *_, **__: self._stop(effect)

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not arguments[2] & _WRITING:
            self._note_read(arguments[0])
        elif event in _LISTINGS:
            self._note_read(arguments[0] or ".", is_only_asked=True)
        elif event in ("open", "sqlite3.connect") and arguments[0] in (os.devnull, ":memory:"):
            return
        elif self.is_closed:
            self._stop(f"{_EFFECTS[event]} ({event})")
        elif event == "sqlite3.connect":
            self._note_read(os.fsdecode(arguments[0]).removeprefix("file:").partition("?")[0])

    def _stop(self, effect: str) -> NoReturn:
        if not self.attempted:
            self.attempted = effect
            self.culprits = frozenset(id(frame.f_code) for frame, _ in traceback.walk_stack(None))
        raise SideEffect(effect)


def _project_asks() -> bool:
    """Python itself looks through the project's folders for every import, which says nothing about a verdict."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        file = frame.f_code.co_filename
        if frame.f_globals.get("__name__", "").startswith(_IMPORT_MACHINERY):
            return False
        if is_project_file(file) or file.startswith("<doctest"):
            return True
    return False


SANDBOX = _Sandbox()
