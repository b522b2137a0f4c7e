"""Letting run watchers act before a process imports the tests, since importing them runs the project's code."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import Any

from invar_agents.hookspecs import Mode, RunWatcher
from invar_agents.uninstalled import RECORDER
from invar_core import Context, InvarError, UsageError, reference_to, resolve


def watchers_for(context: Context, mode: Mode) -> dict[str, RunWatcher]:
    watchers = context.collect("invar_run_watchers")
    if mode != "live" and not any(watcher.mode == mode for watcher in watchers.values()):
        raise UsageError(f"No plugin can {mode} model traffic.", f"Install {RECORDER}.", code="plugin_missing")
    return {name: watcher for name, watcher in watchers.items() if watcher.mode in (None, mode)}


def prepare_protections(context: Context, mode: Mode = "live") -> list[dict[str, Any]]:
    """JSON data for `Protection.start`. It raises what the watchers' `prepare` raises."""
    return [
        {"enter": reference_to(watcher.before_import), "data": data}
        for watcher in watchers_for(context, mode).values()
        if watcher.before_import and (data := resolve(watcher.prepare)(context)) is not None
    ]


class Protection(ExitStack):
    """A process needs one, until it ends."""

    def __init__(self) -> None:
        super().__init__()
        self._checks: list[Callable[[], None]] | None = None
        self._failure: Exception | None = None

    def start(self, protections: Iterable[Mapping[str, Any]]) -> None:
        """Only the first call acts. If that raised, so does each later one: nothing may be imported."""
        if self._checks is None:
            self._checks = []
            try:
                for protection in protections:
                    self._checks.append(self.enter_context(resolve(protection["enter"])(protection["data"])))
            except Exception as error:
                self._failure = error
        if self._failure:
            raise self._failure

    def harm(self) -> str:
        """What went wrong since the start in spite of it, or ""."""
        try:
            for check in self._checks or ():
                check()
        except InvarError as error:
            return str(error)
        return ""
