"""What one query's rules may ask the database, within one allowance of time."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlglot import exp

from invar_core import UsageError
from invar_semantic.probes.session import Session
from invar_sql import QueryFailed, QueryRejected, Refusal
from invar_sql.backend_kit import without_values

MAX_ROWS = 2_000
"""The most that one probe fetches."""


class Withheld(Exception):
    """A probe is not to be run. The message says why."""


class OutOfRows(Exception):
    """The rows that a probe may fetch do not settle its question."""


class Inquiry:
    """`unsettled` says what got no answer, which leaves the query unchecked. `withheld` says what was not asked."""

    def __init__(self, session: Session, query: exp.Expr | None) -> None:
        self._query = query
        self.session, self.dialect = session, session.backend.dialect
        self.unsettled: list[str] = []
        self.withheld: list[str] = []
        self.rejection: str | None = None
        self.is_prepared = self.is_refused = False
        self._seconds_left = session.seconds

    def prepare(self, sql: str) -> None:
        try:
            self.session.snapshot.prepare(sql, timeout=max(self.session.seconds, 1))
            self.is_prepared = True
        except NotImplementedError:
            self.withheld.append("whether the engine takes the query, since its backend cannot prepare one")
        except QueryRejected as error:
            self.is_refused, self.rejection = True, str(error)
        except QueryFailed as error:
            self.is_refused = True
            self.unsettled.append(f"the database could not prepare it: {self.session.backend.url.redact(str(error))}")

    @contextmanager
    def probing(self, what: str) -> Iterator[None]:
        """Ask in this block. It ends at the first probe that gets no answer, and the report then names `what`."""
        try:
            yield
        except Withheld as reason:
            self.withheld.append(f"{what}, since {reason}")
        except OutOfRows:
            self.unsettled.append(f"the probe of {what} was not settled by {MAX_ROWS:,} rows")
        except UsageError as error:
            self.unsettled.append(f"{what} was not probed, since the masks cannot be read: {error.message}")
        except QueryFailed as error:
            if error.refusal == Refusal.TIMEOUT:
                self.unsettled.append(f"the probe of {what} ran out of time ({self.session.seconds:g} s for all)")
            else:
                self.unsettled.append(f"the probe of {what} failed: {without_values(str(error), what)}")

    def finds(self, probe: exp.Query) -> bool:
        """Whether it has a row."""
        return self.decides("has a row", probe, lambda: self.rows(probe, 1))

    def decides(self, question: str, about: exp.Query, work: Callable[[], object]) -> bool:
        """Whether `work`, which reads only the tables of `about`, finds anything. Kept while the data is the same."""
        name = f"{question}: {self._allowed(about)}"
        if (answer := self.session.recall(about, name)) is None:
            self.session.remember(about, name, answer := bool(work()))
        return answer

    def rows(self, probe: exp.Query, most: int = MAX_ROWS) -> tuple[tuple[Any, ...], ...]:
        """Its first rows, which never reach the disk."""
        sql = self._allowed(probe.limit(most))
        start = time.monotonic()
        try:
            return self.session.rows(sql, most, self._seconds_left)
        finally:
            self._seconds_left -= time.monotonic() - start

    def require_alone(self, part: exp.Query) -> None:
        """Raises `Withheld` for a subquery that reads the row of the query around it."""
        try:
            self.session.snapshot.prepare(self._allowed(part), timeout=max(self._seconds_left, 1))
        except QueryRejected:
            raise Withheld("that part depends on the query around it") from None
        except NotImplementedError:
            raise Withheld("the backend cannot tell whether that part runs alone") from None

    def _allowed(self, probe: exp.Query) -> str:
        # A probe reads the tables behind a view, and it may be the view that has the threshold.
        if product := self.session.suppressed_in(probe) or (self._query and self.session.suppressed_in(self._query)):
            raise Withheld(f"{product} has small cells to hide")
        if column := self.session.masked_in(probe):
            raise Withheld(f"{column} is masked")
        if function := self.session.stored_function_in(probe):
            raise Withheld(f"{function}() is a stored function, which may read or do anything")
        if probe.find(exp.Placeholder, exp.Parameter):
            raise Withheld("a parameter has no value")
        return probe.sql(self.dialect, comments=False)
