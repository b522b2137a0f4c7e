"""`--watch`: a checking command again after each save, from a process that keeps the engines loaded."""

import os
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import watchfiles
from attrs import evolve

from invar_core.cli.invocation import Invocation
from invar_core.cli.output import Destination, deliver_report
from invar_core.context import Context
from invar_core.errors import Interrupted, InvarError
from invar_core.freshness import LoadedCode
from invar_core.report import Report
from invar_core.watching import Watch

_RESTARTED = "INVAR_WATCH_RESTARTED"
_POLL_MILLISECONDS = 100
_SETTINGS_FILES = {"pyproject.toml", "invar.toml"}


class Watcher:
    def __init__(
        self, run: Callable[[Context], Report], context: Context, invocation: Invocation, outputs: list[Destination]
    ) -> None:
        self._run, self._context, self._invocation, self._destinations = run, context, invocation, outputs
        self._root = context.root
        own = (self._root / ".invar", self._root / context.kernel.settings.host.cache_dir)
        self._ignored = [path.resolve() for path in (*own, *(output.file for output in outputs if output.file))]
        self._filter = watchfiles.DefaultFilter(ignore_entity_patterns=_unwatched_names())
        self._code = LoadedCode()
        self._watch = Watch(runs_costly=not os.environ.pop(_RESTARTED, ""))
        self._last: Report | InvarError | None = None
        self._has_keyboard = True
        self._owes_reports = invocation.owes_reports

    def serve(self) -> int:
        """Gives the last run's exit code."""
        saves = self._saves()
        next(saves)  # watching starts here, so that no save during the first run is missed
        self._check(is_first=True)
        for saved in saves:
            if (typed := self._typed()) == "q":
                break
            if saved or typed is not None:
                self._watch.saved, self._watch.runs_costly = saved if typed is None else None, typed == "a"
                self._refresh(saved)
                self._check()
        return self._last.exit_code if self._last else 0

    def _saves(self) -> Iterator[tuple[str, ...]]:
        try:
            for changes in watchfiles.watch(
                self._root,
                watch_filter=None,
                rust_timeout=_POLL_MILLISECONDS,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                paths = {Path(path) for change, path in changes if self._matters(change, Path(path))}
                added = {Path(path) for change, path in changes if change == watchfiles.Change.added}
                yield tuple(sorted(self._name(path, is_added=path in added) for path in paths))
        except OSError as error:
            advice = "Set WATCHFILES_FORCE_POLLING=1, or raise the system's limit on watched folders."
            raise InvarError(f"The project cannot be watched: {error}.", advice, code="unreadable") from None

    def _name(self, path: Path, *, is_added: bool) -> str:
        # What is gone may have been a folder, unless it also came just now, as an editor's scratch file does.
        may_be_folder = os.path.isdir(path) if is_added else not os.path.lexists(path)  # noqa: PTH112
        return path.relative_to(self._root).as_posix() + "/" * may_be_folder

    def _matters(self, change: Any, path: Path) -> bool:
        if not path.is_relative_to(self._root) or any(path.is_relative_to(ignored) for ignored in self._ignored):
            return False
        with suppress(OSError):
            if any(os.path.samestat(path.stat(), os.fstat(stream)) for stream in (1, 2)):
                return False
        return self._filter(change, str(path.relative_to(self._root)))

    def _refresh(self, saved: tuple[str, ...]) -> None:
        if self._code.has_changed():  # a local plugin, or an installed package
            os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {_RESTARTED: "1"})
        if _SETTINGS_FILES.intersection(path.rstrip("/") for path in saved) or isinstance(self._last, InvarError):
            self._context.kernel, self._watch.saved = self._invocation.kernel_at(self._root), None

    def _check(self, *, is_first: bool = False) -> None:
        result: Report | InvarError
        self._invocation.owes_reports = self._owes_reports
        try:
            result = self._run(evolve(self._context, watch=self._watch))
            self._invocation.owes_reports = False  # Ctrl-C between runs leaves the last report as it is
        except InvarError as error:
            if is_first or isinstance(error, Interrupted):
                raise
            result = error
        # Showing the same again could feed itself, through a log that is written into the project.
        if self._watch.saved is None or _gist(result) != _gist(self._last):
            if isinstance(result, Report):
                deliver_report(result, self._destinations, self._context)
            else:
                self._invocation.show_error(result)
            sys.stdout.flush()
            costly = ", a and Enter also what costs money" if self._watch.has_costly else ""
            print(f"\nWatching for changes. Enter runs it again{costly}; q and Enter quits.\n", file=sys.stderr)
        elif sys.stderr.isatty():
            print("No check is affected by that change.", file=sys.stderr)
        self._last = result
        self._code.warm_up(self._context.kernel.job_modules)

    def _typed(self) -> str | None:
        """A line from the keyboard, if there is one. It is polled, since workers cannot be forked beside a thread."""
        with suppress(OSError):
            if self._has_keyboard and select.select([0], [], [], 0)[0]:
                self._has_keyboard = bool(line := os.read(0, 4096))
                return line.decode(errors="replace").strip().lower()[-1:] if line else None
        return None


def _unwatched_names() -> list[str]:
    """Editors' scratch files, and those that appear beside an SQLite database as it is read."""
    return [*watchfiles.DefaultFilter.ignore_entity_patterns, r"-(shm|journal)$", r"\.tmp$"]


def _gist(result: Report | InvarError | None) -> object:
    if not isinstance(result, Report):
        return str(result)
    return evolve(result, checks=tuple(evolve(check, cached=False) for check in result.checks))
