"""Running invariants on one snapshot. Whatever happens to one of them, the others go on."""

import re
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

from attrs import astuple, evolve, frozen

from invar_core import Context, InvarError, describe_exception, digest
from invar_sql.backend import Backend, QueryFailed, Refusal, Rows, Snapshot
from invar_sql.invariant import Invariant
from invar_sql.masking import without_values
from invar_sql.problems import Cause, Problem
from invar_sql.settings import DEFAULT_WORKERS, InvariantSettings
from invar_sql.stored import NAMESPACE, code_key

_CAUSES = {
    Refusal.NOT_READ_ONLY: Cause.NOT_READ_ONLY,
    Refusal.TIMEOUT: Cause.TIMEOUT,
    Refusal.SQL_ERROR: Cause.ERROR,
    Refusal.CONNECTION: Cause.UNREACHABLE,
}
_POLL_SECONDS = 0.1


@frozen
class Observation:
    """`invariant` has the SQL that was run, also where it is a short form."""

    invariant: Invariant
    result: Rows | Problem
    seconds: float = 0.0


def observe(
    invariants: Sequence[Invariant], backend: Backend, context: Context | None, *, at_least_rows: int = 0
) -> list[Observation]:
    """One observation for each invariant, in their order."""
    if not invariants:
        return []
    workers = context.settings("invariants", InvariantSettings).workers if context else DEFAULT_WORKERS
    try:
        with backend.snapshot(min(workers, len(invariants))) as snapshot:
            plans = _screened(_with_sql(invariants, snapshot, backend), backend.dialect, context)
            return _run_all(plans, snapshot, backend, context, at_least_rows)
    except QueryFailed as error:
        return unreachable(invariants, backend, error)


def unreachable(invariants: Sequence[Invariant], backend: Backend, error: QueryFailed) -> list[Observation]:
    problem = Problem(Cause.UNREACHABLE, backend.url.redact(str(error)).strip())
    return [Observation(invariant, problem) for invariant in invariants]


_Plan = tuple[Invariant, Problem | None]


def _with_sql(invariants: Sequence[Invariant], snapshot: Snapshot, backend: Backend) -> list[_Plan]:
    plans: list[_Plan] = []
    tables = None
    for invariant in invariants:
        try:
            if invariant.short_form and not invariant.sql:
                from invar_sql.short_forms import write_sql

                tables = snapshot.tables() if tables is None else tables
                invariant = evolve(invariant, sql=write_sql(invariant.short_form, tables, backend.dialect))
            plans.append((invariant, None))
        except QueryFailed as error:
            plans.append((invariant, Problem(_CAUSES[error.refusal], backend.url.redact(str(error)))))
    return plans


def _screened(plans: list[_Plan], dialect: str, context: Context | None) -> list[_Plan]:
    """Adds what the text of each statement shows, from the cache where it can."""
    cache = context.cache(NAMESPACE) if context else None
    key = code_key() if cache else ""
    known = (cache.get(dialect, key) if cache else None) or {}
    statements = {digest(invariant.sql): invariant.sql for invariant, problem in plans if not problem}
    if new := statements.keys() - known.keys():
        from invar_sql.statements import screen

        known = {each: known[each] for each in statements.keys() - new}
        known |= {each: (found := screen(statements[each], dialect)) and astuple(found) for each in new}
        if cache:
            cache.put(dialect, key, known)
    verdicts = {sql: Problem(*known[each]) if known[each] else None for each, sql in statements.items()}
    return [(invariant, problem or verdicts[invariant.sql]) for invariant, problem in plans]


def _run_all(
    plans: list[_Plan], snapshot: Snapshot, backend: Backend, context: Context | None, at_least_rows: int
) -> list[Observation]:
    def run(invariant: Invariant, problem: Problem | None) -> Observation:
        start = time.perf_counter()
        result = problem or _run(invariant, snapshot, backend, max(invariant.max_rows, at_least_rows))
        return Observation(invariant, result, round(time.perf_counter() - start, 4))

    # Threads even for one at a time: a driver that is waiting for its engine may not notice Ctrl-C.
    with ThreadPoolExecutor(snapshot.parallelism) as pool:
        futures: list[Future[Observation]] = []
        try:
            futures.extend(pool.submit(run, *plan) for plan in plans)
            while waiting := wait(futures, _POLL_SECONDS).not_done:
                if context:
                    context.progress(len(futures) - len(waiting), len(futures), "invariants")
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            while running := [future for future in futures if future.running()]:
                snapshot.cancel()
                wait(running, _POLL_SECONDS)
            raise
    return [future.result() for future in futures]


def _run(invariant: Invariant, snapshot: Snapshot, backend: Backend, max_rows: int) -> Rows | Problem:
    try:
        rows = snapshot.query(invariant.sql, timeout=invariant.timeout, max_rows=max_rows)
        if rows.count and snapshot.always_returns_a_row(invariant.sql):
            return Problem.never_holds()
        if rows.count <= invariant.tolerate and rows.doubt:
            raise QueryFailed(Refusal.SQL_ERROR, rows.doubt)
        if rows.count <= invariant.tolerate and _stops_at(rows.count, invariant.sql, backend.dialect):
            return Problem(Cause.ERROR, f"with its limit of {rows.count} it can never fail; remove the limit")
        return rows
    except QueryFailed as error:
        cause, message = _CAUSES[error.refusal], str(error)
    except InvarError as error:
        cause, message = Cause.ERROR, str(error)
    except Exception as error:
        cause, message = Cause.ERROR, f"the backend crashed: {describe_exception(error)}"
    if cause == Cause.TIMEOUT:
        return Problem(cause, f"no answer within {invariant.timeout:g} s")
    message = backend.url.redact(message).strip()
    return Problem(cause, without_values(message, invariant.sql) if invariant.mask else message)


def _stops_at(count: int, sql: str, dialect: str) -> bool:
    """Whether the statement's own limit is `count`. The search saves most runs from importing the parser."""
    if not re.search(rf"(?i)\b(?:limit|first|next)\s+(?:\d+\s*,\s*)?{count}\b", sql):
        return False
    from invar_sql.statements import row_limit

    return row_limit(sql, dialect) == str(count)
