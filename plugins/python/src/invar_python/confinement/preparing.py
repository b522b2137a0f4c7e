"""Running the project's own set-up in a confined worker: before a module is imported, after, and for each doctest."""

import os
import runpy
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from invar_core import Masker, describe_exception, log_traceback, resolve
from invar_python.confinement.ownership import is_project_file
from invar_python.confinement.sandbox import SANDBOX
from invar_python.confinement.watchdog import OutOfTime, time_limit
from invar_python.jobs import ModuleAddress, Preparation

Enter = Callable[[ModuleType, str | None, dict[str, Any]], None]


class LeftOut(BaseException):
    """Raised by a set-up for a doctest that the project skips. The text says why."""


class Prepared:
    """One version's set-up. The code runs without the parts that had `problems`, unless it `is_barred`."""

    def __init__(self) -> None:
        self.problems: list[str] = []
        self.is_barred = self.was_late = False
        self._entries: list[tuple[Preparation, Enter]] = []
        self._started: list[Preparation] = []
        self._seconds = 0.0

    def start(self, address: ModuleAddress) -> None:
        self._seconds = address.seconds
        for preparation in address.preparations:
            if preparation.start and preparation not in self._started:
                self._started.append(preparation)
                earlier = set(sys.modules)
                if enter := self._attempt(preparation, partial(resolve(preparation.start), preparation.data)):
                    self._entries.append((preparation, enter))
                if SANDBOX.attempted:  # a module may have carried on, and must be stopped again when it is checked
                    _forget_project_modules(set(sys.modules) - earlier)
                    SANDBOX.forget_attempt()

    def enter(self, module: ModuleType, owner: str | None, names: dict[str, Any]) -> None:
        _versions[id(module)] = self
        for preparation, enter in self._entries:
            self._attempt(preparation, partial(enter, module, owner, names))
            SANDBOX.forget_attempt()

    def _attempt(self, preparation: Preparation, step: Callable[[], Any]) -> Any:
        SANDBOX.forget_attempt()
        value, cause = None, ""
        try:
            with time_limit(self._seconds):
                value = step()
        except LeftOut:
            raise
        except OutOfTime:
            self.was_late = True
            cause = f"took over timeout_import ({self._seconds:g} s)"
        except BaseException as error:
            log_traceback(error)
            cause = f"failed: {describe_exception(error)}"
        if effect := SANDBOX.attempted:
            cause = f"was stopped as it tried to {effect}"
        if cause:
            with SANDBOX.lifted():
                problem = Masker.for_project(Path.cwd()).text(f"the set-up in {preparation.name} {cause}", any_url=True)
            self.problems += [problem] if problem not in self.problems else []
            self.is_barred |= preparation.is_required
        return value


PREPARED = Prepared()
_versions: dict[int, Prepared] = {}  # by the id of a module that was loaded in it


@contextmanager
def folder_kept() -> Iterator[None]:
    """A set-up may change the working folder, and Invar's paths start at the project root."""
    folder = Path.cwd()
    try:
        yield
    finally:
        os.chdir(folder)


@contextmanager
def doctest_globals(module: ModuleType, owner: str = "") -> Iterator[dict[str, Any]]:
    """What the examples in the docstring of `owner` see, in a module of either version. Raises `LeftOut`."""
    names = dict(vars(module))
    with folder_kept():
        _versions.get(id(module), PREPARED).enter(module, owner, names)
        yield names


def setup_problems() -> list[str]:
    """Why parts of the project's set-up are missing in this worker."""
    return list(PREPARED.problems)


def start_named(data: Mapping[str, str]) -> Enter | None:
    """The `setup` setting: a file or a module, and after a colon a function, which may return names for doctests."""
    place, _, function = data["named"].partition(":")
    defined = runpy.run_path(place) if place.endswith(".py") else vars(resolve_name(f"{place}:"))
    if function and function not in defined:
        raise AttributeError(f"{place} has no function {function}")
    added = defined[function]() if function else None
    return (lambda _module, _owner, names: names.update(added)) if isinstance(added, Mapping) else None


def _forget_project_modules(names: set[str]) -> None:
    for name in names:
        if is_project_file(getattr(sys.modules[name], "__file__", None) or ""):
            del sys.modules[name]
