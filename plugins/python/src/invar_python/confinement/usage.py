"""Which of the project's functions a job has used, so that its verdict can outlive an edit of any other.

A function is used once it has run, however it was reached, or once its code has been looked at, as a search does to
find constants. Neither may slow down a call. Python 3.12 reports the first start of a code object and then falls
silent. Python 3.11 counts the starts in the code object itself, to know when to specialise it.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType, FrameType, FunctionType

from invar_python.confinement.ownership import callers, is_project_file, is_standard_library, project_path
from invar_python.uninstalled import CONTRACT_LIBRARIES

Lines = dict[str, list[int]]
"""By file, a line of each piece of code that was used."""

_MONITORING_ID = 5
_WARMUP_OFFSET = object.__basicsize__ + 4 * ctypes.sizeof(ctypes.c_void_p) + 4  # of co_warmup, in cpython/code.h
# These run as a module is imported, and hold nothing of a function's body.
_HEADERS = ("<module>", "__annotate__", "<generic parameters")
_SOURCE_READERS = ("getfile", "findsource")


class _Usage:
    def __init__(self) -> None:
        self._is_complete = sys.implementation.name == "cpython"
        self._is_paused = self._is_installed = False
        self._lines: dict[str, set[int]] = {}
        self._read_whole: set[str] = set()
        self._inspected: set[FunctionType] = set()
        self._unstarted: list[tuple[CodeType, ctypes.c_short, int]] = []
        self.preloaded: list[str] = []

    def install(self) -> None:
        """What the project has among the modules that are loaded already, such as a local plugin, cannot be watched."""
        self._is_installed = True
        self.preloaded = [project_path(file) for file in _loaded_files().split("\0") if file and is_project_file(file)]
        if sys.version_info >= (3, 12) and sys.monitoring.get_tool(_MONITORING_ID) is None:
            sys.monitoring.use_tool_id(_MONITORING_ID, "invar")
            sys.monitoring.register_callback(_MONITORING_ID, sys.monitoring.events.PY_START, self._on_start)
        else:
            self._is_complete &= sys.version_info < (3, 12) and self._is_complete and _are_starts_counted()

    def before_fork(self) -> None:
        if not self._is_installed:
            _loaded_files()

    def watch(self, module: CodeType) -> None:
        """Call it before that code runs."""
        self._lines.setdefault(project_path(module.co_filename), set())
        codes = [module] if self._is_complete else []
        for code in codes:
            codes += (constant for constant in code.co_consts if isinstance(constant, CodeType))
            if code.co_name.startswith(_HEADERS):
                continue
            if sys.version_info >= (3, 12):
                sys.monitoring.set_local_events(_MONITORING_ID, code, sys.monitoring.events.PY_START)
            else:
                self._unstarted.append((code, counter := _warmup_of(code), counter.value))

    def note_inspection(self, function: object, reader: FrameType) -> None:
        """`reader` has asked for the `__code__` of `function`."""
        if self._is_paused or type(function) is not FunctionType or function in self._inspected:
            return
        with self.paused():
            code = function.__code__
            if not is_project_file(code.co_filename) or code.co_name.startswith(_HEADERS):
                self._inspected.add(function)
            elif not _only_reads_header(reader):
                self._inspected.add(function)
                self._add(code)

    def note_opened(self, file: object, opener: FrameType) -> None:
        """Source that users' code reads as data counts as a whole."""
        if not (isinstance(file, str | bytes | os.PathLike) and (path := os.fsdecode(file)).endswith(".py")):
            return
        frames = (frame for frame in callers(opener) if not _is_pythons_own(frame.f_code.co_filename))
        reader = _package_of(next(frames, opener))
        if not (reader.startswith("invar_") or reader in CONTRACT_LIBRARIES):
            self._read_whole.add(project_path(os.path.realpath(path)))

    def lose_track(self) -> None:
        self._is_complete = False

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For a look at every function, on which no verdict rests."""
        was_paused, self._is_paused = self._is_paused, True
        try:
            yield
        finally:
            self._is_paused = was_paused

    def lines(self) -> Lines | None:
        """None if code may have run unseen."""
        for code, counter, initial in self._unstarted:
            if counter.value != initial:
                self._add(code)
        lines = {path: sorted(lines) for path, lines in self._lines.items() if path not in self._read_whole}
        return lines if self._is_complete else None

    def merge(self, lines: Lines | None) -> None:
        """Take over what a copy of this process has used."""
        if lines is None:
            self.lose_track()
            return
        self._read_whole |= self._lines.keys() - lines.keys()
        for path, used in lines.items():
            self._lines.setdefault(path, set()).update(used)

    def _add(self, code: CodeType) -> None:
        if (path := project_path(code.co_filename)) in self._lines:
            self._lines[path].add(code.co_firstlineno)

    if sys.version_info >= (3, 12):

        def _on_start(self, code: CodeType, _: int) -> object:
            self._add(code)
            return sys.monitoring.DISABLE


def _loaded_files() -> str:
    return _files_of_modules(len(sys.modules), next(reversed(sys.modules)))


@lru_cache(maxsize=1)
def _files_of_modules(_count: int, _newest: str) -> str:
    """One text, made before a worker is forked. To look at every module, the worker would copy a thousand pages."""
    files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    return "\0".join(file for file in files if isinstance(file, str))


def _only_reads_header(reader: FrameType) -> bool:
    """A signature is read from the code too. So is a predicate, but only for the function that it decorates."""
    while _package_of(reader) == "dis" and reader.f_back:
        reader = reader.f_back
    package = _package_of(reader)
    return package in CONTRACT_LIBRARIES or (package == "inspect" and reader.f_code.co_name not in _SOURCE_READERS)


def _is_pythons_own(file: str) -> bool:
    return file.startswith("<frozen ") or is_standard_library(file)


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def _warmup_of(code: CodeType) -> ctypes.c_short:
    return ctypes.c_short.from_address(id(code) + _WARMUP_OFFSET)


def _are_starts_counted() -> bool:
    probe = compile("None", "<probe>", "eval")
    initial = _warmup_of(probe).value
    eval(probe)
    return _warmup_of(probe).value == initial + 1


USAGE = _Usage()
unwatched = USAGE.paused
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=USAGE.before_fork)
