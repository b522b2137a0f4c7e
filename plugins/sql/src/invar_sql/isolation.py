"""A branch that stands in for the original, for a program that does not know of it."""

import json
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from invar_core import OperationError, Report, environment_with, reference_to
from invar_core.confinement import supervise
from invar_sql.backend import Backend
from invar_sql.databases import child_environment
from invar_sql.detours import Detour
from invar_sql.invariant import Invariant
from invar_sql.urls import DatabaseUrl

_ENV_FILES = (".env", ".env.local")


class IsolatedBranch:
    """A copy of the database in the care of another process. It goes with `close`, or when this process ends.

    Raises `QueryFailed` if the original cannot be reached, and `InvarError` if it cannot be copied.
    """

    def __init__(self, original: Backend) -> None:
        self._keeper = subprocess.Popen(
            python_calling("invar_sql.keeper"), stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        self._errands: ThreadPoolExecutor | None = None
        try:
            self.detour: Detour = self._exchange("open", reference_to(type(original)), original.url)
        except BaseException as error:
            if not isinstance(error, Exception):
                self._keeper.terminate()  # a large copy takes long
            self.close()
            raise

    def variables(self, folders: Sequence[Path]) -> dict[str, str]:
        """What to set in the environment of a program that starts in the first of these folders.

        A variable that is set outranks a `.env` file, so those in the files that name the original are set too.
        """
        known = {name: value for folder in folders for name, value in _env_files(folder)} | dict(os.environ)
        copy = child_environment(self.detour.copy)["DATABASE_URL"]
        return self.detour.variables(known, folders[0]) | {"DATABASE_URL": copy}

    @contextmanager
    def diverting(self, folders: Sequence[Path], *, may_fork: bool = False) -> Iterator[None]:
        """Lead this process to the copy. If it `may_fork`, the kernel does so too: for good, and for descendants."""
        if may_fork and len(sys._current_frames()) == 1:  # a fork loses the other threads
            redirect_for_good(self.detour)
        with ExitStack() as stack:
            stack.enter_context(environment_with(self.variables(folders)))
            self.detour.wrap_drivers(stack)
            yield

    def harm(self) -> str:
        """Why the original cannot be called unchanged since it was copied, or ""."""
        return str(self._ask("harm"))

    def begin_run(self, invariants: Sequence[Invariant]) -> DatabaseUrl:
        """The URL for a run, whose writes `end_run` undoes."""
        url: DatabaseUrl = self._ask("begin_run", list(invariants))
        return url

    def check(self) -> Report:
        """As `InvariantWatch.check`, on the run's data."""
        report: Report = self._ask("check")
        return report

    def gap(self) -> str:
        """Why the run cannot pass, or ""."""
        return str(self._ask("gap"))

    def end_run(self) -> bool:
        """False if a further run needs a new process, as this one holds a connection to data that has changed."""
        return bool(self._ask("end_run"))

    def close(self) -> None:
        """Returns once the copy is gone."""
        if self._errands:
            self._errands.shutdown()
        assert self._keeper.stdin
        with suppress(OSError), self._keeper.stdin:
            pickle.dump(None, self._keeper.stdin)  # a forked process may hold the pipe open
        with self._keeper, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self._receive()

    def _ask(self, name: str, *arguments: object) -> Any:
        """In one thread, so that tools may call in parallel, and a time limit's signal cuts no message in two."""
        self._errands = self._errands or ThreadPoolExecutor(1)
        return self._errands.submit(self._exchange, name, *arguments).result()

    def _exchange(self, name: str, *arguments: object) -> Any:
        assert self._keeper.stdin
        try:
            pickle.dump((name, arguments), self._keeper.stdin)
            self._keeper.stdin.flush()
            return self._receive()
        except (EOFError, OSError, pickle.UnpicklingError):
            raise OperationError("The process that kept the database's branch has ended.", "Run again.") from None

    def _receive(self) -> Any:
        assert self._keeper.stdout
        value, error = pickle.load(self._keeper.stdout)
        if error:
            kind, arguments, options = error
            raise kind(*arguments, **options)
        return value


def redirect_for_good(detour: Detour) -> None:
    if detour.kinds:
        supervise(lambda _: True, detour.kinds, redirect=detour.redirect)


def python_calling(module: str) -> list[str]:
    """A command that calls the module's `main`, and finds modules where this process does."""
    start = f"import json, sys; sys.path[:] = json.loads(sys.argv.pop(1)); from {module} import main; main()"
    return [sys.executable, "-P", "-c", start, json.dumps([str(folder) for folder in sys.path])]


def _env_files(folder: Path) -> Iterator[tuple[str, str]]:
    for file in (folder / name for name in _ENV_FILES if (folder / name).is_file()):
        from dotenv import dotenv_values

        with suppress(OSError, UnicodeError):  # nor will the program read it
            yield from ((name, value) for name, value in dotenv_values(file, encoding="utf-8-sig").items() if value)
