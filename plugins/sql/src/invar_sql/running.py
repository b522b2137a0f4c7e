"""Running invariants on one snapshot. Whatever happens to one of them, the others go on."""

import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from decimal import Decimal

from attrs import evolve, field, frozen

from invar_core import Context, InvarError, Severity, describe_exception
from invar_sql.backend import Backend, QueryFailed, Refusal, Rows, Snapshot
from invar_sql.backend_text import without_semicolon
from invar_sql.invariant import Invariant
from invar_sql.mask_scope import Masked, MaskScope
from invar_sql.masking import without_values
from invar_sql.planning import CAUSES, Plan, plans_for
from invar_sql.problems import Cause, Doubts, Problem
from invar_sql.settings import DEFAULT_WORKERS, InvariantSettings

_POLL_SECONDS = 0.1
_NULL_IN_LIST = "its subquery gives a NULL, and then NOT IN and ALL are true for no row; leave the NULLs out"


@frozen
class Observation:
    """`invariant` has the SQL that was run, also where it is a short form."""

    invariant: Invariant
    result: Rows | Problem
    seconds: float = 0.0
    masked: Masked = field(factory=Masked)
    note: str = ""
    measured: Decimal | None = None

    @property
    def value(self) -> int | Decimal:
        """What the thresholds judge."""
        if self.measured is not None:
            return self.measured
        return self.result.count if isinstance(self.result, Rows) else 0

    @property
    def severity(self) -> Severity | None:
        """None if it holds, or was not checked."""
        return self.invariant.severity_at(self.value) if isinstance(self.result, Rows) else None


def observe(
    invariants: Sequence[Invariant], backend: Backend, context: Context | None, *, at_least_rows: int = 0
) -> list[Observation]:
    """One observation for each invariant, in their order."""
    if not invariants:
        return []
    workers = context.settings("invariants", InvariantSettings).workers if context else DEFAULT_WORKERS
    try:
        with backend.snapshot(min(workers, len(invariants))) as snapshot:
            plans = plans_for(invariants, snapshot, backend, context)
            return _masked(_run_all(plans, snapshot, backend, context, at_least_rows), snapshot, backend.dialect)
    except QueryFailed as error:
        return unreachable(invariants, backend, error)


def observe_here(plans: Sequence[Plan], snapshot: Snapshot, backend: Backend, at_least_rows: int) -> list[Observation]:
    """In this thread, which a borrowed connection may be bound to."""
    seen = [_run(plan, snapshot, backend, max(plan.invariant.max_rows, at_least_rows)) for plan in plans]
    return _masked(seen, snapshot, backend.dialect)


def unreachable(invariants: Sequence[Invariant], backend: Backend, error: QueryFailed) -> list[Observation]:
    problem = Problem(Cause.UNREACHABLE, backend.url.redact(str(error)).strip())
    return [Observation(invariant, problem) for invariant in invariants]


def _masked(observations: list[Observation], snapshot: Snapshot, dialect: str) -> list[Observation]:
    found = [(seen, seen.result) for seen in observations if isinstance(seen.result, Rows)]
    if not any(seen.invariant.mask and rows.count for seen, rows in found):
        return observations
    aliases = frozenset(column.casefold() for _, rows in found for column in rows.columns)
    scope = MaskScope(snapshot.tables(), snapshot.definitions(), aliases, dialect)
    return [
        evolve(seen, masked=scope.masked(seen.result.columns, seen.invariant.mask, seen.invariant.sql))
        if seen.invariant.mask and isinstance(seen.result, Rows) and seen.result.count
        else seen
        for seen in observations
    ]


def _run_all(
    plans: list[Plan], snapshot: Snapshot, backend: Backend, context: Context | None, at_least_rows: int
) -> list[Observation]:
    def run(plan: Plan) -> Observation:
        start = time.perf_counter()
        seen = _run(plan, snapshot, backend, max(plan.invariant.max_rows, at_least_rows))
        return evolve(seen, seconds=round(time.perf_counter() - start, 4))

    # Threads even for one at a time: a driver that is waiting for its engine may not notice Ctrl-C.
    with ThreadPoolExecutor(snapshot.parallelism) as pool:
        futures: list[Future[Observation]] = []
        try:
            futures.extend(pool.submit(run, plan) for plan in plans)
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


def _run(plan: Plan, snapshot: Snapshot, backend: Backend, max_rows: int) -> Observation:
    invariant = plan.invariant
    if plan.problem:
        return Observation(invariant, plan.problem)
    deadline = time.monotonic() + invariant.timeout

    def ask(sql: str) -> Rows:
        return snapshot.query(sql, timeout=max(deadline - time.monotonic(), 0.001), max_rows=max(max_rows, 1))

    try:
        rows = ask(invariant.sql)
        if rows.count and not invariant.measure and snapshot.always_returns_a_row(invariant.sql):
            return Observation(invariant, Problem.never_holds())
        if (seen := _judged(invariant, rows, ask, backend.dialect)).severity:
            return seen
        return _if_it_could_fail(plan, rows, ask, backend.dialect) or seen
    except QueryFailed as error:
        cause, message = CAUSES[error.refusal], str(error)
    except InvarError as error:
        cause, message = Cause.ERROR, str(error)
    except Exception as error:
        cause, message = Cause.ERROR, f"the backend crashed: {describe_exception(error)}"
    if cause == Cause.TIMEOUT:
        return Observation(invariant, Problem(cause, f"no answer within {invariant.timeout:g} s"))
    message = backend.url.redact(message).strip()
    return Observation(invariant, Problem(cause, without_values(message, invariant.sql) if invariant.mask else message))


def _judged(invariant: Invariant, rows: Rows, ask: Callable[[str], Rows], dialect: str) -> Observation:
    if not invariant.measure:
        return Observation(invariant, rows)
    answer = ask(f"SELECT {invariant.measure}\nFROM ({without_semicolon(invariant.sql, dialect)}) AS measured_rows")
    if answer.count != 1 or len(answer.columns) != 1:
        raise QueryFailed(Refusal.SQL_ERROR, "its `measure` must be one aggregate, such as sum(amount)")
    value = 0 if answer.rows[0][0] is None and not rows.count else answer.rows[0][0]
    if not isinstance(value, int | float | Decimal) or not (number := Decimal(str(value + 0))).is_finite():
        raise QueryFailed(Refusal.SQL_ERROR, f"its `measure` gives {'NULL' if value is None else 'no number'}")
    return Observation(invariant, rows, measured=number)


def _if_it_could_fail(plan: Plan, rows: Rows, ask: Callable[[str], Rows], dialect: str) -> Observation | None:
    """Few enough `rows` are a pass only if nothing kept the statement from finding more. None if nothing did."""
    invariant, doubts = plan.invariant, plan.doubts
    if rows.doubt:
        raise QueryFailed(Refusal.SQL_ERROR, rows.doubt)
    # A measure may judge one row that a limit picks, and a limit is harmless where it is too few rows that fail.
    wants_few_rows = not (invariant.measure or invariant.severity_at(0))
    if wants_few_rows and _stops_at(rows.count, invariant.sql, dialect):
        message = f"with its limit of {rows.count} it can never fail; remove the limit"
        return Observation(invariant, Problem(Cause.ERROR, message))
    if doubts.mistake:
        return Observation(invariant, Problem(Cause.ERROR, doubts.mistake))
    gives_null = {_has_a_row(probe, ask) for probe in doubts.null_probes}
    if gives_null - {False}:
        meant = _judged(evolve(invariant, sql=doubts.without_nulls), ask(doubts.without_nulls), ask, dialect)
        if meant.severity:
            return evolve(meant, note="A NULL in its subquery hid these rows, so it was run without the NULLs.")
    if True in gives_null:
        return Observation(invariant, Problem(Cause.ERROR, _NULL_IN_LIST, doubts.without_nulls))
    for name, view in plan.views:
        if mistake := _mistake_in_view(view, ask):
            return Observation(invariant, Problem(Cause.ERROR, f"in the view {name}, {mistake}"))
    return None


def _mistake_in_view(view: Doubts, ask: Callable[[str], Rows]) -> str:
    if view.mistake:
        return view.mistake
    gives_null = {_has_a_row(probe, ask) for probe in view.null_probes}
    if True in gives_null or (None in gives_null and ask(view.without_nulls).count != ask(view.as_written).count):
        return _NULL_IN_LIST
    return ""


def _has_a_row(probe: str, ask: Callable[[str], Rows]) -> bool | None:
    """None if the probe does not settle it: one that reads the outer row cannot run alone."""
    try:
        return bool(ask(probe).count) if probe else None
    except QueryFailed as error:
        if error.refusal != Refusal.SQL_ERROR:
            raise
        return None


def _stops_at(count: int, sql: str, dialect: str) -> bool:
    """Whether the statement's own limit is `count`. The search saves most runs from importing the parser."""
    if not re.search(rf"(?i)\b(?:limit|first|next)\s+(?:\d+\s*,\s*)?{count}\b", sql):
        return False
    from invar_sql.statements import row_limit

    return row_limit(sql, dialect) == str(count)
