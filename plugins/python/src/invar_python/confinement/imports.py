"""Making imports leave no bytecode in the project, and count among a verdict's inputs only for what they depend on."""

import os
import sys
from collections.abc import Callable, Sequence
from importlib import _bootstrap_external
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from invar_core.confinement import UNWATCHED, Access, AccessKind
from invar_python.confinement.ownership import is_installed, is_project_file
from invar_python.confinement.usage import USAGE


def watch_imports(note_input: Callable[[Access], None]) -> None:
    library_code, write_bytecode = SourceFileLoader.get_code, SourceFileLoader.set_data
    make_loader = SourceFileLoader.__init__

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if not is_project_file(path := os.path.abspath(loader.path)):  # noqa: PTH100
            note_input(Access(AccessKind.READ, path))
            return library_code(loader, name)
        # Bytecode is trusted by size and second, so it can outlive a quick edit.
        USAGE.watch(code := compile(loader.get_data(loader.path), loader.path, "exec", dont_inherit=True, optimize=0))
        return code

    def note_found(loader: SourceFileLoader, fullname: str, path: str) -> None:
        """`find_spec` may ask whether a module exists, and never read it."""
        make_loader(loader, fullname, path)
        if is_project_file(str(path)):
            note_input(Access(AccessKind.LOOK, str(path)))

    def set_data(loader: SourceFileLoader, path: str, data: bytes, **options: Any) -> None:
        if is_installed(path):
            write_bytecode(loader, path, data, **options)

    SourceFileLoader.__init__ = note_found  # type: ignore[assignment,method-assign]
    SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]
    SourceFileLoader.set_data = set_data  # type: ignore[assignment,method-assign]
    sys.meta_path.append(_MissingModules(note_input))


class _MissingModules:
    """The last finder. A module that was not found is an input too, since adding it may change the result."""

    def __init__(self, note_input: Callable[[Access], None]) -> None:
        self._note_input = note_input

    def find_spec(self, name: str, path: Sequence[str] | None, _target: object = None) -> None:
        for folder in path or [folder for folder in sys.path if is_project_file(f"{folder}{os.sep}")]:
            for ending in ("", ".py"):
                self._note_input(Access(AccessKind.LOOK, f"{folder}{os.sep}{name.rpartition('.')[2]}{ending}"))


def hide_import_searches() -> None:
    """Keep from the supervisor how Python searches its path, and reads libraries.

    Those are nearly all of a worker's file accesses, and each folder that is listed would count as an input.
    """
    read = SourceFileLoader.get_data

    def get_data(loader: SourceFileLoader, path: str) -> bytes:
        if not is_installed(str(path)):
            return read(loader, path)
        with open(path, "rb", opener=_open_unwatched) as file:
            return file.read()

    SourceFileLoader.get_data = get_data  # type: ignore[assignment,method-assign]
    vars(_bootstrap_external)["_os"] = _UnwatchedSystem()


class _UnwatchedSystem:
    """Stands in for `os` in the import machinery."""

    def __getattr__(self, name: str) -> Any:
        return getattr(os, name)

    def stat(self, path: str) -> os.stat_result:
        return os.stat(path, dir_fd=_folder_for(path))

    def listdir(self, path: str) -> list[str]:
        folder = _open_unwatched(path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            return os.listdir(folder)  # noqa: PTH208
        finally:
            os.close(folder)


def _open_unwatched(path: str, flags: int) -> int:
    return os.open(path, flags, dir_fd=_folder_for(path))


def _folder_for(path: str) -> int | None:
    return UNWATCHED if os.fspath(path).startswith("/") else None
