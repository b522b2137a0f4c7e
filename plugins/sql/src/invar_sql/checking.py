"""Checking invariants: once, or again and again as the data changes."""

from collections.abc import Iterable

from invar_core import Context, Report
from invar_sql.backend import Backend
from invar_sql.changes import MAX_COMPARED_ROWS, Earlier
from invar_sql.invariant import Invariant
from invar_sql.problems import Problem
from invar_sql.reporting import report_of
from invar_sql.running import observe


def check_invariants(invariants: Iterable[Invariant], backend: Backend, context: Context | None = None) -> Report:
    """A check for each invariant, in order, all on one snapshot. What goes wrong is in the report, not raised.

    A context adds progress, cancelling, the `workers` setting and the cache.
    """
    return report_of(observe(list(invariants), backend, context))


class InvariantWatch:
    """Each `check` after the first also says which rows have become bad since the one before, in `change`."""

    def __init__(self, invariants: Iterable[Invariant], backend: Backend, context: Context | None = None) -> None:
        self._invariants = list(invariants)
        self._backend = backend
        self._context = context
        self._earlier: list[Earlier | Problem] | None = None

    def check(self) -> Report:
        seen = observe(self._invariants, self._backend, self._context, at_least_rows=MAX_COMPARED_ROWS)
        report = report_of(seen, self._earlier)
        self._earlier = [
            observation.result if isinstance(observation.result, Problem) else Earlier.of(observation.result)
            for observation in seen
        ]
        return report
