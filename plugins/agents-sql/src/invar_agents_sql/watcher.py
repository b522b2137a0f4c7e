"""A branch of the database in place of the original, with the invariants checked on it as the agent goes."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import frozen

import invar_sql  # its engines load on first use, so a project with no invariants never pays for them
from invar_agents import Observation, ToolCall
from invar_agents_sql.blame import Checkpoint, with_blame
from invar_core import Check, Context, InvarError, Kernel, OperationError, Outcome, Report, UsageError
from invar_core.workers import retire_worker

if TYPE_CHECKING:
    from invar_sql import Backend, DatabaseUrl, Invariant, IsolatedBranch

_TABLE = "agents-sql"
_TO_DO_WITHOUT = f"To let agents change the original, set branch = false in [tool.invar.{_TABLE}]."
# The branch that has stood in for the original since before this process imported the tests.
_standing: list[IsolatedBranch] = []


@frozen(kw_only=True)
class Settings:
    enabled: bool = True
    branch: bool = True


def prepare(context: Context) -> dict[str, Any] | None:
    """Only paths travel to the workers, so the database's password is in no job."""
    settings = context.settings(_TABLE, Settings)
    data = {"root": str(context.root), "base": str(context.base), "branch": settings.branch}
    if not settings.enabled or not invar_sql.load_invariants(context):
        if settings.enabled and settings.branch and context.has_settings(_TABLE):
            raise UsageError(f"[tool.invar.{_TABLE}] is set, but there are no invariants.", "Write invariants.yaml.")
        return data | {"checks": False} if settings.branch and _has_database_to_spare(context) else None
    try:
        invar_sql.load_backend(context)
    except UsageError as error:
        advice = (
            f"{error.next_step} To test agents without the invariants, set enabled = false in [tool.invar.{_TABLE}]."
        )
        raise UsageError(error.message, advice, code=error.code) from None
    return data | {"checks": True}


def _has_database_to_spare(context: Context) -> bool:
    """With no invariants to check, a database that the agent could reach is still branched."""
    try:
        with invar_sql.load_backend(context).snapshot():
            return True
    except invar_sql.QueryFailed:
        return False
    except UsageError as error:
        if error.code != "plugin_missing":
            return False
        raise UsageError(error.message, f"{error.next_step} {_TO_DO_WITHOUT}", code=error.code) from None


@contextmanager
def before_import(data: dict[str, Any]) -> Iterator[Callable[[], None]]:
    original = invar_sql.load_backend(_context(data["root"], data["base"]))
    if not data["branch"] or (original.is_file and not original.url.file.exists()):  # the import may make it
        yield lambda: None
        return
    with _branch_of(original, data, may_fork=True) as branch:
        _standing.append(branch)
        try:
            yield lambda: _refuse_if_harmed(branch)
        finally:
            _standing.remove(branch)


@contextmanager
def watch(data: dict[str, Any], observation: Observation) -> Iterator[Callable[[], Report]]:
    invariants = _invariants(data["root"], data["base"]) if data["checks"] else []
    original = invar_sql.load_backend(_context(data["root"], data["base"]))
    with ExitStack() as stack:
        branch = None
        if data["branch"]:
            # Importing the tests may have made the database, or named another.
            branch = _standing_for(original.url) or stack.enter_context(_branch_of(original, data))
            _refuse_if_harmed(branch)
            url, check = branch.begin_run(invariants), branch.check
            stack.callback(_end_run, branch)
        else:
            url, check = original.url, invar_sql.InvariantWatch(invariants, original).check
        stack.enter_context(invar_sql.environment_with({"DATABASE_URL": _address(url)}))
        checkpoints: list[Checkpoint] = []
        lock = threading.Lock()

        def after(call: ToolCall | None) -> None:
            with lock:  # tools may run in parallel
                checkpoints.append(Checkpoint(call, check() if invariants else Report(files_checked=1)))

        def verdict() -> Report:
            after(None)
            calls_made = sum(len(result.tool_calls) for result in observation.results)
            report = with_blame(checkpoints, calls_made) if invariants else checkpoints[-1].report
            if branch and (gap := branch.gap()):
                unchecked = Check("database", "invariant", Outcome.UNCHECKED, detail=gap)
                return Report.combine([report, Report(checks=(unchecked,))])
            return report

        after(None)
        observation.listeners.append(after)
        stack.callback(observation.listeners.remove, after)
        yield verdict


@contextmanager
def _branch_of(original: Backend, data: dict[str, Any], *, may_fork: bool = False) -> Iterator[IsolatedBranch]:
    try:
        branch = invar_sql.IsolatedBranch(original)
    except invar_sql.QueryFailed as error:
        message = f"Could not reach {original.url} to copy it: {error}."
        raise OperationError(message, "Check the URL, and that the database is up.", code="unreachable") from None
    except InvarError as error:
        raise OperationError(error.message, f"{error.next_step} {_TO_DO_WITHOUT}", code=error.code) from None
    with closing(branch), branch.diverting([Path.cwd(), Path(data["root"]), Path(data["base"])], may_fork=may_fork):
        yield branch


def _standing_for(url: DatabaseUrl) -> IsolatedBranch | None:
    for branch in _standing:
        if _address(url) in map(_address, (branch.detour.original, branch.detour.copy)):
            return branch
    return None


def _refuse_if_harmed(branch: IsolatedBranch) -> None:
    """Each further run might do it again."""
    if harm := branch.harm():
        raise OperationError(harm, code="original_changed")


def _end_run(branch: IsolatedBranch) -> None:
    if not branch.end_run() and branch in _standing and not branch.harm():
        retire_worker()


def _address(url: DatabaseUrl) -> str:
    return invar_sql.child_environment(url)["DATABASE_URL"]


@cache
def _context(root: str, base: str) -> Context:
    return Context(kernel=Kernel(root), base=Path(base), confined=False)


@cache
def _invariants(root: str, base: str) -> list[Invariant]:
    return invar_sql.load_invariants(_context(root, base))
