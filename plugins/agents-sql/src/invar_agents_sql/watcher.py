"""A branch of the database for each run, with the invariants checked on it as the agent goes."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import frozen

import invar_sql  # its engines load on first use, so a project with no invariants never pays for them
from invar_agents import Observation, ToolCall
from invar_agents_sql.blame import Moment, with_blame
from invar_core import Check, Context, Kernel, OperationError, Outcome, Report, UsageError

if TYPE_CHECKING:
    from invar_sql import Backend, DatabaseUrl, Invariant

_TABLE = "agents-sql"
_ESCAPE = (
    "The original database was used during a run, so the agent may have missed its branch. "
    "Read DATABASE_URL when the agent is made, not when its module is imported, and check the original's data."
)
# The projects whose original was written to. Each further run would do that again.
_escaped: set[str] = set()


@frozen(kw_only=True)
class Settings:
    enabled: bool = True
    branch: bool = True


def prepare(context: Context) -> dict[str, str] | None:
    """Only paths travel to the workers, so the database's password is in no job."""
    is_asked_for = context.has_settings(_TABLE)
    if not context.settings(_TABLE, Settings).enabled:
        return None
    if not invar_sql.load_invariants(context):
        if is_asked_for:
            raise UsageError(f"[tool.invar.{_TABLE}] is set, but there are no invariants.", "Write invariants.yaml.")
        return None
    try:
        invar_sql.load_backend(context)
    except UsageError as error:
        advice = (
            f"{error.next_step} To test agents without the invariants, set enabled = false in [tool.invar.{_TABLE}]."
        )
        raise UsageError(error.message, advice, code=error.code) from None
    return {"root": str(context.root), "base": str(context.base)}


@contextmanager
def watch(data: dict[str, str], observation: Observation) -> Iterator[Callable[[], Report]]:
    invariants, original, settings = _project(data["root"], data["base"])
    if data["root"] in _escaped:
        raise OperationError("The agent was not run again.", _ESCAPE)
    with original.branch() if settings.branch else nullcontext(original.url) as url, _as_database_url(url):
        mark = original.write_mark() if settings.branch else None
        checker = invar_sql.InvariantWatch(invariants, type(original)(url))
        moments, lock = [Moment(None, checker.check())], threading.Lock()

        def after(call: ToolCall | None) -> None:
            with lock:  # tools may run in parallel
                moments.append(Moment(call, checker.check()))

        def verdict() -> Report:
            after(None)
            report = with_blame(moments, sum(len(result.tool_calls) for result in observation.results))
            if settings.branch and original.write_mark() != mark:
                _escaped.add(data["root"])
                gap = Check("database", "invariant", Outcome.UNCHECKED, detail=_ESCAPE)
                return Report.combine([report, Report(checks=(gap,))])
            return report

        observation.listeners.append(after)
        try:
            yield verdict
        finally:
            observation.listeners.remove(after)


@cache
def _project(root: str, base: str) -> tuple[list[Invariant], Backend, Settings]:
    context = Context(kernel=Kernel(root), base=Path(base), confined=False)
    return invar_sql.load_invariants(context), invar_sql.load_backend(context), context.settings(_TABLE, Settings)


@contextmanager
def _as_database_url(url: DatabaseUrl) -> Iterator[None]:
    earlier = os.environ.get("DATABASE_URL")
    os.environ["DATABASE_URL"] = invar_sql.child_environment(url)["DATABASE_URL"]
    try:
        yield
    finally:
        os.environ.pop("DATABASE_URL", None)
        os.environ.update({} if earlier is None else {"DATABASE_URL": earlier})
