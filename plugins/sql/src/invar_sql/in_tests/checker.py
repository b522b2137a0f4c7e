"""Running a project's invariants on borrowed connections, many times over."""

from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Sequence
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any

from attrs import evolve

from invar_core import Context, InvariantBackend, Issue, Kernel, Report, UsageError, describe_exception, resolve
from invar_sql.alarms import shared_alarms
from invar_sql.backend import Backend, QueryFailed, Refusal, Snapshot
from invar_sql.changes import MAX_COMPARED_ROWS
from invar_sql.in_tests.absence import is_about, unlisted_tables
from invar_sql.planning import Plan, plans_for
from invar_sql.problems import Cause, Problem
from invar_sql.project import load_invariants
from invar_sql.running import Observation, observe_here
from invar_sql.selection import is_selected
from invar_sql.urls import DatabaseUrl

# What one connection showed, by the invariant's name. Those whose tables it does not have are left out.
Sight = dict[str, Observation]
Wait = Callable[[Awaitable[Any]], Any]

_MAX_TIMEOUTS = 3
_KNOWN_DRIVERS = ("psycopg", "psycopg2", "pymysql", "duckdb", "_duckdb", "MySQLdb", "asyncpg", "aiosqlite")


class Checker:
    """Raises `UsageError`. `absent` says why an invariant was left out of a sight."""

    def __init__(self, root: Path, selection: str) -> None:
        self._context = Context(kernel=Kernel(root, read_only=True), base=root, confined=False)
        self.invariants = load_invariants(self._context)
        self.names = {invariant.name for invariant in self.invariants}
        if selection:
            self.invariants = [invariant for invariant in self.invariants if is_selected(invariant, selection)]
        if not self.invariants:
            advice = "Change invar_invariants_select." if self.names else f"Write invariants.yaml in {root}."
            raise UsageError("There is no invariant to check.", advice)
        installed: list[InvariantBackend] = list(self._context.collect("invar_invariant_backends").values())
        self._by_driver = {driver: backend for backend in installed for driver in backend.drivers}
        self._plans: dict[Hashable, list[tuple[Plan, list[str]]]] = {}
        self._timeouts: Counter[str] = Counter()
        self.absent: dict[str, str] = {}

    def is_connection(self, value: object) -> bool:
        """Also one that no installed backend can borrow, so that it is not passed over in silence."""
        return any(package in self._by_driver or package in _KNOWN_DRIVERS for package in _drivers(type(value)))  # type: ignore[arg-type]

    def look(self, connection: object, wait: Wait | None = None) -> Sight:
        """Raises `QueryFailed`."""
        backend = self._backend(connection)
        try:
            # While a check waits for its loop, another may begin in this thread, and end later.
            with nullcontext() if wait else shared_alarms(), backend.borrow(connection, wait) as snapshot:
                planned = self._planned(snapshot, backend)
                plans = [self._unless_given_up(plan) for plan, _ in planned]
                observations = observe_here(plans, snapshot, backend, MAX_COMPARED_ROWS)
        except QueryFailed:
            raise
        except Exception as error:
            raise QueryFailed(Refusal.CONNECTION, self._context.masker.text(describe_exception(error))) from None
        sight = {}
        for seen, (_, unlisted) in zip(observations, planned, strict=True):
            name, problem = seen.invariant.name, seen.result if isinstance(seen.result, Problem) else None
            if problem and is_about(problem, unlisted, seen.invariant):
                self.absent[name] = problem.message.partition("\n")[0]
            else:
                sight[name] = seen
                self._timeouts[name] = self._timeouts[name] + 1 if problem and problem.cause == Cause.TIMEOUT else 0
        return sight

    def text_of(self, issues: Sequence[Issue]) -> str:
        """As `invar invariants` prints them, less its verdict."""
        render = resolve(self._context.collect("invar_reporters")["text"].render)
        return str(render(Report(issues=tuple(issues)), self._context.root)).rpartition("\n\n")[0]

    def _backend(self, connection: object) -> Backend:
        for package in _drivers(type(connection)):  # type: ignore[arg-type]
            if descriptor := self._by_driver.get(package):
                # The test may have removed the current folder, or faked the file system.
                url = DatabaseUrl(f"{descriptor.schemes[0]}://", self._context.root)
                backend: Backend = resolve(descriptor.load)(url)
                return backend
        driver = type(connection).__module__.partition(".")[0]
        known = ", ".join(sorted(name for name in self._by_driver if not name.startswith("_")))
        cause = f"no installed backend takes a connection of {driver}"
        raise QueryFailed(Refusal.CONNECTION, f"{cause}. Install its engine's extra, or use one of {known}")

    def _planned(self, snapshot: Snapshot, backend: Backend) -> list[tuple[Plan, list[str]]]:
        """Each plan, with its tables that may not be there. Planning costs far more than most statements."""
        key = backend.dialect, snapshot.schema_mark()
        if key not in self._plans:
            tables = snapshot.tables()
            self._plans[key] = [
                (plan, unlisted_tables(plan.invariant, tables, backend.dialect))
                for plan in plans_for(self.invariants, snapshot, backend, None)
            ]
        return self._plans[key]

    def _unless_given_up(self, plan: Plan) -> Plan:
        if self._timeouts[plan.invariant.name] < _MAX_TIMEOUTS:
            return plan
        return evolve(plan, problem=Problem(Cause.TIMEOUT, f"it ran out of time {_MAX_TIMEOUTS} times in a row"))


@lru_cache(maxsize=1024)
def _drivers(kind: type) -> tuple[str, ...]:
    """The packages of a connection's class and of its bases. Only the type is asked, since a value may be lazy."""
    connections = (base for base in kind.__mro__ if base.__name__.lower().endswith("connection"))
    return tuple(str(base.__module__).partition(".")[0] for base in connections)
