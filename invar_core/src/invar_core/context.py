"""All that the host lends to a running operation."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import define, field

from invar_core.cache import Cache
from invar_core.errors import Interrupted, UsageError, nearest
from invar_core.lazy import resolve
from invar_core.masking import Masker
from invar_core.reporters.lines import printable

if TYPE_CHECKING:
    from invar_core.descriptors import ExecutorFactory
    from invar_core.kernel import Kernel
    from invar_core.shards import Shard
    from invar_core.watching import Watch
    from invar_core.workers.jobs import Executor

T = TypeVar("T")


@define(kw_only=True)
class Context:
    """Relative paths start at `base`. A context for a tool is `confined`: its paths cannot leave the project.

    `shard`, `watch`, `executor_name` and `scheduler` stand for the flags --shard, --watch, --executor and --scheduler.
    """

    kernel: Kernel
    base: Path
    confined: bool = True
    on_progress: Callable[[int, int, str], None] = lambda done, total, label: None
    on_warning: Callable[[str], None] = lambda message: print(message, file=sys.stderr)
    is_cancelled: Callable[[], bool] = lambda: False
    shard: Shard | None = None
    watch: Watch | None = None
    executor_name: str | None = None
    scheduler: str | None = None
    _warned: set[str] = field(init=False, factory=set)

    @property
    def root(self) -> Path:
        return self.kernel.root

    @cached_property
    def masker(self) -> Masker:
        return Masker.for_project(self.root)

    def settings(self, table: str, model: type[T]) -> T:
        """`[tool.invar.TABLE]` as an instance of `model`; its defaults where the table is absent."""
        return self.kernel.settings.read(table, model, self.kernel.registry)

    def has_settings(self, table: str) -> bool:
        return table in self.kernel.settings.tables

    def collect(self, hook: str) -> dict[str, Any]:
        """The descriptors that the plugins give to a hook, by name."""
        return self.kernel.registry.collect(hook)

    def rules(self, domain: str) -> dict[str, Any]:
        """The rules of one domain, by name. Plugins need not import their others."""
        offers = self.kernel.registry.offers("invar_rules", domain)
        return {offer.descriptor.name: offer.descriptor for offer in offers if offer.descriptor.domain == domain}

    def path(self, given: str) -> Path:
        """The absolute path for one that the caller gave, with symlinks resolved."""
        try:
            path = (self.base / given).resolve()
        except (OSError, RuntimeError, ValueError) as error:
            raise UsageError(f"{given!r} is not a usable path: {error}.", "Check it.", code="bad_path") from None
        if self.confined and not path.is_relative_to(self.root):
            advice = "Give a path inside the project."
            raise UsageError(f"{given} is outside the project root.", advice, code="outside_root")
        return path

    def relative(self, path: Path) -> str:
        """A path as reports give it: from the project root, with forward slashes."""
        return os.path.relpath(path, self.root).replace(os.sep, "/")

    def cache(self, namespace: str, *, enabled: bool = True) -> Cache:
        kind = _UnwrittenCache if self.kernel.read_only else Cache
        folder = self.root / self.kernel.settings.host.cache_dir / namespace if enabled else None
        return kind(folder, self.warn, self.masker)

    @contextmanager
    def executor(self, workers: int | None = None, *, name: str | None = None) -> Iterator[Executor]:
        """Somewhere to run jobs. No worker outlives the block. `workers` defaults to the usable cores.

        `name` overrides the user's choice, for jobs that have to stay on this machine.
        """
        factory = self.executor_factory(name)
        executor = resolve(factory.start)(self, workers or (None if factory.is_remote else usable_cores()))
        try:
            yield executor
        finally:
            executor.close()

    def executor_factory(self, name: str | None = None) -> ExecutorFactory:
        factories: dict[str, ExecutorFactory] = self.collect("invar_executors")
        name = name or self.executor_name or self.kernel.settings.host.executor
        if name not in factories:
            advice = nearest(name, factories) or f"Install its plugin, or choose one of: {', '.join(factories)}."
            raise UsageError(f"No plugin gives the executor {name!r}.", advice, code="plugin_missing")
        return factories[name]

    def progress(self, done: int, total: int, label: str = "") -> None:
        """Say how far the work is. A cancelled run ends here."""
        self.stop_if_cancelled()
        self.on_progress(done, total, label)

    def stop_if_cancelled(self) -> None:
        if self.is_cancelled():
            raise Interrupted

    def warn(self, message: str) -> None:
        """Log something that is no part of the result. Each message is given once."""
        if message not in self._warned:
            self._warned.add(message)
            self.on_warning(printable(self.masker.text(message)))


class _UnwrittenCache(Cache):
    def put(self, slot: str, key: str, value: Any) -> None:
        """A read-only kernel uses what other runs stored, and stores nothing."""

    def prepare(self) -> None:
        """Nor does it make the folder."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
