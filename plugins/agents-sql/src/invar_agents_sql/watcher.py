"""A branch of the database for each run, with the invariants checked on it as the agent goes."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path

from attrs import frozen

from invar_agents import Observation, ToolCall
from invar_agents_sql.blame import Moment, with_blame
from invar_core import Check, Context, Kernel, Outcome, Report, UsageError
from invar_sql import Backend, DatabaseUrl, Invariant, InvariantWatch, child_environment, load_backend, load_invariants

_TABLE = "agents-sql"


@frozen(kw_only=True)
class Settings:
    enabled: bool = True
    branch: bool = True


def prepare(context: Context) -> dict[str, str] | None:
    """Only paths travel to the workers, so the database's password is in no job."""
    is_asked_for = context.has_settings(_TABLE)
    if not context.settings(_TABLE, Settings).enabled:
        return None
    if not load_invariants(context):
        if is_asked_for:
            raise UsageError(f"[tool.invar.{_TABLE}] is set, but there are no invariants.", "Write invariants.yaml.")
        return None
    try:
        load_backend(context)
    except UsageError as error:
        advice = (
            f"{error.next_step} To test agents without the invariants, set enabled = false in [tool.invar.{_TABLE}]."
        )
        raise UsageError(error.message, advice, code=error.code) from None
    return {"root": str(context.root), "base": str(context.base)}


@contextmanager
def watch(data: dict[str, str], observation: Observation) -> Iterator[Callable[[], Report]]:
    invariants, original, settings = _project(data["root"], data["base"])
    with original.branch() if settings.branch else nullcontext(original.url) as url, _as_database_url(url):
        state = _file_state(original.url)
        checker = InvariantWatch(invariants, type(original)(url))
        moments, lock = [Moment(None, checker.check())], threading.Lock()

        def after(call: ToolCall | None) -> None:
            with lock:  # tools may run in parallel
                moments.append(Moment(call, checker.check()))

        def verdict() -> Report:
            after(None)
            report = with_blame(moments, sum(len(result.tool_calls) for result in observation.results))
            if settings.branch and _file_state(original.url) != state:
                return Report.combine([report, _WROTE_THE_ORIGINAL])
            return report

        observation.listeners.append(after)
        try:
            yield verdict
        finally:
            observation.listeners.remove(after)


_WROTE_THE_ORIGINAL = Report(
    checks=(
        Check(
            "database",
            "invariant",
            Outcome.UNCHECKED,
            detail="the original database changed during the run, so the agent may not have used its branch. "
            "Read DATABASE_URL when the agent is made, not when its module is imported",
        ),
    )
)


@cache
def _project(root: str, base: str) -> tuple[list[Invariant], Backend, Settings]:
    context = Context(kernel=Kernel(root), base=Path(base), confined=False)
    return load_invariants(context), load_backend(context), context.settings(_TABLE, Settings)


@contextmanager
def _as_database_url(url: DatabaseUrl) -> Iterator[None]:
    earlier = os.environ.get("DATABASE_URL")
    os.environ["DATABASE_URL"] = child_environment(url)["DATABASE_URL"]
    try:
        yield
    finally:
        os.environ.pop("DATABASE_URL", None)
        os.environ.update({} if earlier is None else {"DATABASE_URL": earlier})


def _file_state(url: DatabaseUrl) -> list[tuple[int, int]]:
    """Changes when a file database is written to. A server has no such sign."""
    files = [Path(f"{url.file}{suffix}") for suffix in ("", "-wal", ".wal")] if ":///" in url.secret else []
    found = [file.stat() for file in files if file.is_file()]
    return [(each.st_size, each.st_mtime_ns) for each in found if each.st_size]
