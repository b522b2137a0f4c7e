"""SQLAlchemy's engines, found through its events. The check goes to the driver, so no listener sees it.

An engine joins a test with its first statement. At the test's end it is looked at through the test's open transactions,
and through its pool for what was committed. Where that would be too late, it is looked at sooner: before the test
closes a connection with a transaction still open, before the engine is disposed of, and, for an async engine whose loop
is not the test's, whenever a connection goes back to the pool.
"""

import sys
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial, wraps
from types import CodeType, FrameType
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import pytest
from sqlalchemy import Connection, Engine, event, pool, util
from sqlalchemy.exc import SQLAlchemyError

from invar_sql.backend import QueryFailed, Refusal, TransactionAborted
from invar_sql.in_tests.checker import Checker, Sight
from invar_sql.in_tests.watch import Database, Watch

_SHARING_POOLS = (pool.StaticPool, pool.SingletonThreadPool)
_PLUMBING = ("sqlalchemy.", "sqlmodel.", "contextlib", __name__)
# Every connection that has begun a transaction, and whether another has committed since, which its snapshot may lack.
_Begun = WeakKeyDictionary[Connection, bool]


class _EngineUse:
    """One test's use of one engine. `last` is what it showed when it could last be asked."""

    def __init__(self, engine: Engine, checker: Checker, begun: _Begun) -> None:
        self.engine, self._checker, self._begun = engine, checker, begun
        self.used: WeakSet[Connection] = WeakSet()
        self.has_committed = self.is_disposed = self.is_out_of_reach = False
        self.last: list[Sight] | QueryFailed = []
        self.drivers: set[int] = set()

    def open_connections(self) -> list[Connection]:
        # A connection from a sharing pool would end the transactions of all the others as it went back.
        shared = [one for one in list(self._begun) if one.engine.pool is self.engine.pool]
        found = {*self.used, *(shared if isinstance(self.engine.pool, _SHARING_POOLS) else ())}
        return [one for one in found if not (one.closed or one.invalidated) and one.in_transaction()]

    def look(self) -> list[Sight]:
        opened = self.open_connections()
        if self.is_out_of_reach and opened:
            raise QueryFailed(Refusal.CONNECTION, "its transaction is open in an event loop that is not the test's")
        if self.is_out_of_reach or (self.is_disposed and not opened):
            if isinstance(self.last, QueryFailed):
                raise self.last
            return self.last
        idle = [one for one in self.used if not (one.closed or one.invalidated or one in opened)]
        is_shared, sights = isinstance(self.engine.pool, _SHARING_POOLS), []
        for one in opened:
            try:
                sights.append(self.look_at(one.connection.driver_connection))
            except TransactionAborted:
                if is_shared or not self.has_committed:  # otherwise the pool shows all that can last
                    raise
        if sights and (is_shared or not any(map(self._begun.get, opened))):
            return sights
        if idle:
            return [*sights, self.look_at(idle[0].connection.driver_connection)]
        try:
            with closing(self.engine.raw_connection()) as pooled:
                return [*sights, self.look_at(pooled.driver_connection)]
        except (SQLAlchemyError, OSError, self.engine.dialect.loaded_dbapi.Error) as error:
            raise QueryFailed(Refusal.CONNECTION, f"the engine could not connect: {type(error).__name__}") from None

    def look_at(self, driver: Any) -> Sight:
        if not self.engine.dialect.is_async:
            return self._checker.look(driver)
        if self.engine.dialect.driver == "aiosqlite":  # a thread with a sqlite3 connection
            return util.await_only(driver._execute(self._checker.look, driver._conn))  # type: ignore[no-any-return]
        return self._checker.look(driver, util.await_only)

    def look_through(self, driver: Any) -> list[Sight]:
        return [self.look_at(driver)]

    def remember(self, look: Callable[[], list[Sight]]) -> None:
        try:
            self.last = look()
        except QueryFailed as error:
            self.last = error


class Engines:
    """Listens until `close`, and acts only while it has a `watch`. `body` is the test's coroutine, once that runs."""

    def __init__(self) -> None:
        self.watch: Watch | None = None
        self.body: Coroutine[Any, Any, Any] | None = None
        self._code: CodeType | None = None
        self._is_async_test = False
        self._uses: dict[object, _EngineUse] = {}
        self._begun = _Begun()
        self._sessions: WeakSet[Any] = WeakSet()
        self._lock = threading.RLock()
        self._listeners: list[tuple[Any, str, Any]] = []
        self._listen(Engine, "begin", self._on_begin)
        self._listen(Engine, "before_cursor_execute", self._on_statement)
        self._listen(Engine, "commit", self._on_commit)
        self._listen(Engine, "rollback", self._on_rollback)
        self._listen(pool.Pool, "checkin", self._on_checkin)
        self._patch, dispose = pytest.MonkeyPatch(), Engine.dispose

        @wraps(dispose)
        def look_and_dispose(engine: Engine, *arguments: Any, **options: Any) -> None:
            self._on_dispose(engine)
            dispose(engine, *arguments, **options)

        self._patch.setattr(Engine, "dispose", look_and_dispose)  # its event comes when the connections are gone

    def close(self) -> None:
        self._patch.undo()
        for listener in self._listeners:
            event.remove(*listener)

    def begin_test(self, code: CodeType | None, *, is_async: bool) -> None:
        self._uses, self._code, self._is_async_test, self.body = {}, code, is_async, None
        self._sessions.clear()
        if (orm := sys.modules.get("sqlalchemy.orm")) and not any(one[0] is orm.Session for one in self._listeners):
            self._listen(orm.Session, "after_attach", lambda session, _: self._sessions.add(session))
            self._listen(orm.Session, "after_begin", lambda session, *_: self._sessions.add(session))

    def unflushed(self) -> bool:
        return any(
            session.new or session.deleted or any(map(session.is_modified, session.dirty)) for session in self._sessions
        )

    def add(self, value: Any) -> bool:
        """Join the engine of a session or connection that the test has named. False for anything else."""
        if not any(kind.__module__.startswith("sqlalchemy.") for kind in type(value).__mro__):
            return False
        bind = value.get_bind() if hasattr(value, "get_bind") else value
        if self.watch and isinstance(bind, Engine | Connection) and not bind.dialect.is_async:
            self._join(self.watch, bind.engine, bind if isinstance(bind, Connection) else None)
        return True

    @contextmanager
    def paused(self) -> Iterator[None]:
        watch, self.watch = self.watch, None
        try:
            yield
        finally:
            self.watch = watch

    def _listen(self, target: Any, name: str, listener: Any) -> None:
        event.listen(target, name, listener)
        self._listeners.append((target, name, listener))

    def _use_of(self, engine: Engine) -> _EngineUse | None:
        """By the dialect, which an engine shares with its copies that have other execution options."""
        with self._lock:
            return self._uses.get(engine.dialect) if self.watch else None

    def _join(self, watch: Watch, engine: Engine, connection: Connection | None) -> None:
        with self._lock:  # no other thread writes until the first look is done
            if is_new := engine.dialect not in self._uses:
                self._uses[engine.dialect] = _EngineUse(engine, watch.checker, self._begun)
            use = self._uses[engine.dialect]
            use.is_disposed = False
            if connection:
                use.used.add(connection)
                use.drivers.add(id(connection.connection.dbapi_connection))
            if is_new:
                is_in_loop = engine.dialect.is_async and self._is_async_test
                label = f"the SQLAlchemy engine for {engine.url.database or engine.name}"
                watch.add(engine.dialect, Database(label, use.look, util.greenlet_spawn if is_in_loop else None))
                use.is_out_of_reach = engine.dialect.is_async and not is_in_loop

    def _on_begin(self, connection: Connection) -> None:
        with self._lock:
            self._begun[connection] = False
        watch, use = self.watch, self._use_of(connection.engine)
        if watch and use and not use.open_connections():  # so what has gone is gone for good
            driver = connection.connection.driver_connection
            watch.databases[connection.dialect].forget_repaired(partial(use.look_through, driver))

    def _on_statement(self, connection: Connection, *_: object) -> None:
        if watch := self.watch:  # another thread may end the test meanwhile
            self._join(watch, connection.engine, connection)

    def _on_commit(self, connection: Connection) -> None:
        with self._lock:
            self._begun.update({one: True for one in self._begun if one.dialect is connection.dialect})
        if use := self._use_of(connection.engine):
            use.has_committed = True

    def _on_rollback(self, connection: Connection) -> None:
        watch, use = self.watch, self._use_of(connection.engine)
        if watch and use and connection in use.used and not connection.invalidated and self._is_closed_by_test():
            driver = connection.connection.driver_connection
            watch.judge(watch.databases[connection.dialect], partial(use.look_through, driver))

    def _on_checkin(self, dbapi_connection: Any, _: object) -> None:
        for use in list(self._uses.values()) if self.watch and dbapi_connection else ():
            if use.is_out_of_reach and id(dbapi_connection) in use.drivers:
                use.remember(partial(use.look_through, dbapi_connection.driver_connection))

    def _on_dispose(self, engine: Engine) -> None:
        if (use := self._use_of(engine)) and not (use.is_disposed or use.is_out_of_reach):
            use.remember(use.look)
            use.is_disposed = True

    def _is_closed_by_test(self) -> bool:
        """Whether the test function itself is closing the connection, and not for an exception.

        Any other rollback is meant to undo rows: one that is asked for, or one in the code under test.
        """
        frame: FrameType | None = sys._getframe()
        is_closing = False
        while frame and frame.f_globals.get("__name__", "").startswith(_PLUMBING):
            is_closing |= frame.f_code.co_name == "close"
            frame = frame.f_back
        if frame:
            return is_closing and frame.f_code is self._code and sys.exception() is None
        # An async connection closes in a task of its own, while the test waits at the end of its `async with`.
        with suppress(AttributeError):
            leaving = self.body.cr_await.cr_frame  # type: ignore[union-attr]
            is_ours = leaving.f_code.co_name == "__aexit__" and leaving.f_globals["__name__"].startswith("sqlalchemy.")
            return bool(is_closing and is_ours and leaving.f_locals.get("type_") is None)
        return False
