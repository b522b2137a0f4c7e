"""Leading a program that asks for the original database to its branch.

There are three layers, since none is everywhere. Addresses in the environment are rewritten. The Python drivers in this
process are wrapped. On Linux the kernel redirects what remains, in any language and in child processes.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial, wraps
from importlib import import_module
from pathlib import Path
from socket import socket
from typing import Any, ClassVar
from urllib.parse import quote, unquote

from invar_core.confinement import Access, AccessKind
from invar_sql.urls import DatabaseUrl

_FILE_ADDRESS = re.compile(r"(?is)((?:sqlite3?|duckdb)[\w+]*:///|file:(?://)?|jdbc:\w+:|)([^?]+)(\?.*)?")
_COMPANIONS = re.compile(r"-journal|-wal|-shm|\.wal(\.\w+)?|")


class Detour:
    """This one knows the original only by its very URL. A backend's subclass must survive pickling."""

    kinds: ClassVar[tuple[AccessKind, ...]] = ()
    """The accesses that `redirect` is asked about."""

    def __init__(self, original: DatabaseUrl, copy: DatabaseUrl) -> None:
        self.original, self.copy = original, copy

    def address(self, text: str, folder: Path) -> str:
        """If `text` names the original when read in `folder`, the copy's address in the same form. Else `text`."""
        return self.copy.secret if text.strip() == self.original.secret else text

    def variables(self, environment: Mapping[str, str], folder: Path) -> dict[str, str]:
        """New values for the variables that name the original."""
        return {name: new for name, old in environment.items() if (new := self.address(old, folder)) != old}

    def wrap_drivers(self, stack: ExitStack) -> None:
        """Have this process's drivers connect to the copy, until the stack is closed."""

    def redirect(self, access: Access) -> str | socket | None:
        """See `invar_core.confinement.supervise`."""
        return None


class FileDetour(Detour):
    """`drivers` names the modules whose `connect` takes a path as `database`."""

    kinds = (AccessKind.LOOK, AccessKind.READ, AccessKind.WRITE)

    def __init__(self, original: DatabaseUrl, copy: DatabaseUrl, drivers: tuple[str, ...] = ()) -> None:
        super().__init__(original, copy)
        self._drivers = drivers
        # These differ if the file is a link.
        self._paths = {original.file.resolve(), original.file.parent.resolve() / original.file.name}

    def address(self, text: str, folder: Path) -> str:
        if found := _FILE_ADDRESS.fullmatch(text):
            start, path, options = found.groups("")
            if "\0" not in path and Path(os.path.realpath(folder / (unquote(path) if start else path))) in self._paths:
                copy = self.copy.file.as_posix()
                return f"{start}{quote(copy) if start else copy}{options}"
        return text

    def wrap_drivers(self, stack: ExitStack) -> None:
        for driver in self._drivers:
            stack.enter_context(wrapped(import_module(driver), "connect", self._connect))

    def redirect(self, access: Access) -> str | None:
        folder, _, name = access.target.rpartition("/")
        if name.startswith(self._names):
            for path in self._paths:
                is_ours = name.startswith(path.name) and _COMPANIONS.fullmatch(name, len(path.name))
                if is_ours and Path(folder or "/").resolve() == path.parent:
                    return f"{self.copy.file}{name.removeprefix(path.name)}"
        return None

    @cached_property
    def _names(self) -> tuple[str, ...]:
        return tuple(path.name for path in self._paths)

    def _connect(self, connect: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        if "database" in options:
            arguments = (options.pop("database"), *arguments)
        if arguments and isinstance(arguments[0], str | bytes | os.PathLike):
            arguments = (self.address(os.fsdecode(arguments[0]), Path()), *arguments[1:])
        return connect(*arguments, **options)


@contextmanager
def wrapped(owner: Any, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """In the block, calling the owner's function calls `wrapper(function, ...)`."""
    earlier, function = vars(owner)[name], getattr(owner, name)
    replacement = wraps(function)(partial(wrapper, function))
    setattr(owner, name, staticmethod(replacement) if isinstance(owner, type) else replacement)
    try:
        yield
    finally:
        setattr(owner, name, earlier)
