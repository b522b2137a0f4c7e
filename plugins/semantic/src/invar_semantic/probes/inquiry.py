"""What one query's rules may ask the database, within one allowance of time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlglot import exp

from invar_core import UsageError
from invar_semantic.probes.session import Session
from invar_sql import QueryFailed, QueryRejected, Refusal
from invar_sql.backend_kit import without_values

MAX_ROWS = 2_000


class _Withheld(Exception):
    """A probe is not to be run. The message says why."""


class Inquiry:
    """`unsettled` says what got no answer, which leaves the query unchecked. `withheld` says what was not asked."""

    def __init__(self, session: Session) -> None:
        self.session, self.dialect = session, session.backend.dialect
        self.unsettled: list[str] = []
        self.withheld: list[str] = []
        self.rejection: str | None = None
        self.is_prepared = False
        self._seconds_left = session.seconds

    def prepare(self, sql: str) -> None:
        try:
            self.session.snapshot.prepare(sql, timeout=max(self.session.seconds, 1))
            self.is_prepared = True
        except QueryRejected as error:
            self.rejection = str(error)
        except QueryFailed as error:
            self.unsettled.append(f"the database could not prepare it: {self.session.backend.url.redact(str(error))}")

    @contextmanager
    def probing(self, what: str) -> Iterator[None]:
        """Ask in this block. It ends at the first probe that gets no answer, and the report then names `what`."""
        try:
            yield
        except _Withheld as reason:
            self.withheld.append(f"{what}, since {reason}")
        except UsageError as error:
            self.unsettled.append(f"{what} was not probed, since the masks cannot be read: {error.message}")
        except QueryFailed as error:
            if error.refusal == Refusal.TIMEOUT:
                self.unsettled.append(f"the probe of {what} ran out of time ({self.session.seconds:g} s for all)")
            else:
                self.unsettled.append(f"the probe of {what} failed: {without_values(str(error), what)}")

    def finds(self, probe: exp.Select, *, shows_no_value: bool = False) -> bool:
        """Whether it has a row. One that `shows_no_value`, since no text of the user's is in it, may read a mask."""
        sql = self._allowed(probe.limit(1), shows_no_value)
        if (answer := self.session.recall(probe, sql)) is None:
            self.session.remember(probe, sql, answer := bool(self._run(sql, 1)))
        return answer

    def rows(self, probe: exp.Select, most: int = MAX_ROWS) -> tuple[tuple[Any, ...], ...]:
        """Its first rows, which are never stored."""
        return self._run(self._allowed(probe.limit(most), shows_no_value=False), most)

    def _allowed(self, probe: exp.Select, shows_no_value: bool) -> str:
        if product := self.session.suppressed_in(probe):
            raise _Withheld(f"{product} has small cells to hide")
        if not shows_no_value and (column := self.session.masked_in(probe)):
            raise _Withheld(f"{column} is masked")
        if probe.find(exp.Placeholder, exp.Parameter):
            raise _Withheld("a parameter has no value")
        return probe.sql(self.dialect, comments=False)

    def _run(self, sql: str, most: int) -> tuple[tuple[Any, ...], ...]:
        if self._seconds_left <= 0:
            raise QueryFailed(Refusal.TIMEOUT, "no time is left")
        start = time.monotonic()
        try:
            return self.session.rows(sql, most, self._seconds_left).rows
        finally:
            self._seconds_left -= time.monotonic() - start
