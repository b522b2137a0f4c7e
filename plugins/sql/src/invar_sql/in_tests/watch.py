"""The databases of one test, each with what it held when the test first met it."""

from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

import pytest
from attrs import define, field

from invar_sql.backend import QueryFailed, TransactionAborted
from invar_sql.in_tests.blame import Blame, bad_rows, still_there, worst
from invar_sql.in_tests.checker import Checker, Sight
from invar_sql.in_tests.summary import Result

T = TypeVar("T")


@define
class Database:
    """`look` gives a sight for each connection that the test has to it, and raises `QueryFailed`.

    One with `in_loop` can be looked at only by a function that is handed to that, in the test's event loop.
    One that `may_be_gone` was closed before the test, or has been checked at the test's own request.
    """

    label: str
    look: Callable[[], list[Sight]]
    in_loop: Callable[[Callable[[], object]], Awaitable[object]] | None = None
    before: Sight = field(factory=dict)
    may_be_gone: bool = False

    def forget_repaired(self, look: Callable[[], list[Sight]] | None = None) -> None:
        if any(bad_rows(self.before)):
            with suppress(QueryFailed):
                if sights := (look or self.look)():
                    self.before = still_there(self.before, worst(sights))


class Watch:
    """`failures` has the first rows by which the test broke each invariant, under their heading."""

    def __init__(self, checker: Checker, blame: Blame, excused: set[str]) -> None:
        self.checker, self._blame, self._excused = checker, blame, excused
        self.databases: dict[Hashable, Database] = {}
        self.result = Result()
        self.failures: dict[str, str] = {}
        self._earlier: list[Sight] = []

    def add(self, key: Hashable, database: Database) -> None:
        if key not in self.databases:
            self.databases[key] = database
            try:
                database.before = worst(database.look())
            except QueryFailed as error:
                database.may_be_gone = _is_closed(error)

    @contextmanager
    def too_late(self) -> Iterator[None]:
        """The test may have written to those that this block adds, so all their bad rows count as its own."""
        known = set(self.databases)
        yield
        for key in self.databases.keys() - known:
            self.databases[key].before = {}

    def forget_repaired(self) -> None:
        for database in self.plain():
            database.forget_repaired()

    def judge(self, database: Database, look: Callable[[], list[Sight]] | None = None) -> list[Sight]:
        try:
            sights = (look or database.look)()
        except TransactionAborted as error:
            self.result.notes.append(f"{database.label} was not checked, since {error}.")
            return []
        except QueryFailed as error:
            if not _is_closed(error):
                self.result.unchecked.append(f"{database.label}: {error}")
            elif not database.may_be_gone:
                self.result.unchecked.append(f"it closed {database.label}. Call invariants.check() before that")
            return []
        for sight in sights:
            for name, text in self._blame.failures(database.before, sight, self._excused, self.result):
                if text not in self.failures.values():
                    self.failures.setdefault(f"The test broke the invariant {name}, in {database.label}.", text)
        return sights

    def check_now(self, database: Database) -> None:
        """The test has then answered for these rows, and may close the connection."""
        self._earlier.append(database.before)
        if sights := self.judge(database):
            database.before, database.may_be_gone = worst(sights), True

    def judge_plain(self) -> None:
        for database in self.plain():
            self.judge(database)

    def take_failures(self) -> str:
        failures, self.failures = self.failures, {}
        return "\n\n".join(f"{heading}\n\n{text}" for heading, text in failures.items())

    def raise_failures(self) -> None:
        if text := self.take_failures():
            pytest.fail(text, pytrace=False)

    def plain(self) -> list[Database]:
        return [database for database in self.databases.values() if not database.in_loop]

    async def for_async(self, action: Callable[[Database], object]) -> None:
        for database in list(self.databases.values()):
            if database.in_loop:
                await database.in_loop(partial(action, database))

    def close(self) -> Result:
        for before in (*self._earlier, *(database.before for database in self.databases.values())):
            self._blame.note_earlier(before, self.result)
        self._blame.note_absent(self.result)
        return self.result


def _is_closed(error: QueryFailed) -> bool:
    return "closed" in str(error) and "unexpectedly" not in str(error)


class TestInvariants:
    """What the fixture `invariants` gives. The check at the test's end needs no call."""

    __test__ = False

    def __init__(self, watch: Watch | None, add: Callable[[object, bool], None]) -> None:
        self._watch, self._add = watch, add

    def watch(self, connection: T) -> T:
        """Also check this connection at the test's end. The rows that are bad already are not the test's."""
        self._add(connection, True)
        return connection

    def check(self, connection: object = None) -> None:
        """Fail now if the test has broken an invariant, on the connections found so far or on this one."""
        __tracebackhide__ = True
        if self._watch and len(self._watch.plain()) < len(self._watch.databases):
            raise TypeError("The test uses an async engine. Write: await invariants.check_async()")
        self._check(connection)

    async def check_async(self, connection: object = None) -> None:
        __tracebackhide__ = True
        if self._watch:
            await self._watch.for_async(self._watch.check_now)
        self._check(connection)

    def _check(self, connection: object) -> None:
        __tracebackhide__ = True
        if connection is not None:
            self._add(connection, False)
        if self._watch:
            for database in self._watch.plain():
                self._watch.check_now(database)
            self._watch.raise_failures()
