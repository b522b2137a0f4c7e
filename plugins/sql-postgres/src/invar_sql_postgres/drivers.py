"""Sending statements over a connection of the user's, past its adapters, row factories and statement caches."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from importlib import import_module
from typing import Any

from psycopg.adapt import Transformer
from psycopg.pq import DiagnosticField, ExecStatus, Format, TransactionStatus

from invar_sql import QueryFailed, Refusal, Rows
from invar_sql.backend_kit import sever
from invar_sql_postgres.statements import loaded

Wait = Callable[[Awaitable[Any]], Any]


class ServerError(Exception):
    """`state` is the SQLSTATE, which a lost connection has none of."""

    def __init__(self, state: str | None, message: str) -> None:
        super().__init__(message.strip())
        self.state = state or ""


class Driver(ABC):
    def __init__(self, connection: Any) -> None:
        self._connection = connection

    @abstractmethod
    def status(self) -> TransactionStatus: ...

    @abstractmethod
    def run(self, *statements: str) -> Rows:
        """The result of the last. Its `count` is the server's, also where no row is sent. Raises `ServerError`."""

    def begin(self) -> None:
        self.run("BEGIN")

    def roll_back(self) -> None:
        self.run("ROLLBACK")

    def hang_up(self) -> None:
        with suppress(Exception):  # each driver has its own for a closed connection
            sever(self._connection.fileno())


def driver_of(connection: Any, wait: Wait | None) -> Driver:
    packages = {kind.__module__.partition(".")[0] for kind in type(connection).__mro__}
    if "asyncpg" not in packages:
        return (_Psycopg if "psycopg" in packages else _Psycopg2)(connection)
    if wait is None:
        raise QueryFailed(Refusal.CONNECTION, "an asyncpg connection can be checked only through SQLAlchemy")
    return _Asyncpg(connection, wait)


class _Psycopg(Driver):
    """Straight to libpq, which serves an async connection too."""

    def status(self) -> TransactionStatus:
        pgconn = self._connection.pgconn
        return TransactionStatus.ACTIVE if pgconn.pipeline_status else TransactionStatus(pgconn.transaction_status)

    def run(self, *statements: str) -> Rows:
        encoding = self._connection.info.encoding
        result = self._connection.pgconn.exec_("; ".join(statements).encode(encoding))
        if result.status not in (ExecStatus.COMMAND_OK, ExecStatus.TUPLES_OK):
            state, *texts = (
                (result.error_field(field) or b"").decode(encoding, errors="replace")
                for field in (DiagnosticField.SQLSTATE, DiagnosticField.MESSAGE_PRIMARY, DiagnosticField.MESSAGE_HINT)
            )
            raise ServerError(state, ". ".join(filter(None, texts)) or "the connection was lost")
        places = range(result.nfields)
        transformer = Transformer()  # with the standard loaders, which read UTF-8
        loaders = [transformer.get_loader(result.ftype(place), Format.TEXT).load for place in places]

        def value(row: int, place: int) -> Any:
            raw = result.get_value(row, place)
            return loaded(loaders[place], raw and (raw if encoding == "utf-8" else raw.decode(encoding).encode()))

        rows = tuple(tuple(value(row, place) for place in places) for row in range(result.ntuples))
        return Rows(tuple(result.fname(place).decode(encoding) for place in places), rows, result.command_tuples or 0)


class _Psycopg2(Driver):
    """It keeps its own record of the transaction, and sends the BEGIN itself unless it is in autocommit."""

    def status(self) -> TransactionStatus:
        if self._connection.closed:
            return TransactionStatus.UNKNOWN
        return TransactionStatus(self._connection.get_transaction_status())

    def run(self, *statements: str) -> Rows:
        extensions = import_module("psycopg2.extensions")
        try:
            with closing(extensions.cursor(self._connection)) as cursor:
                cursor.execute("; ".join(statements))
                columns = tuple(column.name for column in cursor.description or ())
                return Rows(columns, tuple(cursor.fetchall()) if cursor.description else (), cursor.rowcount)
        except self._connection.Error as error:
            texts = (error.diag.message_primary or str(error), error.diag.message_hint)
            raise ServerError(error.pgcode, ". ".join(filter(None, texts))) from None

    def begin(self) -> None:
        if self._connection.autocommit:
            super().begin()

    def roll_back(self) -> None:
        # It begins one even in autocommit, inside `with connection`.
        if self._connection.status == import_module("psycopg2.extensions").STATUS_READY:
            super().roll_back()
        else:
            self._connection.rollback()


class _Asyncpg(Driver):
    def __init__(self, connection: Any, wait: Wait) -> None:
        super().__init__(connection)
        self._wait = wait

    def status(self) -> TransactionStatus:
        if self._connection.is_closed():
            return TransactionStatus.UNKNOWN
        return TransactionStatus.INTRANS if self._connection.is_in_transaction() else TransactionStatus.IDLE

    def run(self, *statements: str) -> Rows:
        asyncpg = import_module("asyncpg")
        try:
            return self._wait(self._run(*statements))  # type: ignore[no-any-return]
        except asyncpg.PostgresError as error:
            raise ServerError(error.sqlstate, ". ".join(filter(None, (error.message, error.hint)))) from None
        except (asyncpg.InterfaceError, OSError) as error:
            raise ServerError(None, str(error)) from None

    async def _run(self, *statements: str) -> Rows:
        if statements[:-1]:
            await self._connection.execute("; ".join(statements[:-1]))
        prepared = await self._connection.prepare(statements[-1], name="")
        rows = tuple(map(tuple, await prepared.fetch()))
        count = prepared.get_statusmsg().rpartition(" ")[2]
        return Rows(
            tuple(column.name for column in prepared.get_attributes()), rows, int(count) if count.isdigit() else 0
        )

    def hang_up(self) -> None:
        with suppress(AttributeError):
            sever(self._connection._transport.get_extra_info("socket").fileno())
