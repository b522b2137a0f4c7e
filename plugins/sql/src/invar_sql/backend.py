"""What a database backend gives. The engine enforces read-only; no backend relies on reading the statement."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Hashable, Mapping
from contextlib import AbstractContextManager, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar, Literal

from attrs import frozen

from invar_core import UsageError
from invar_sql.detours import Detour, FileDetour
from invar_sql.urls import DatabaseUrl


class Refusal(StrEnum):
    NOT_READ_ONLY = "not_read_only"
    TIMEOUT = "timeout"
    SQL_ERROR = "sql_error"
    CONNECTION = "connection"


class QueryFailed(Exception):
    """A statement gave no answer, or the database could not be reached. The text holds no secret."""

    def __init__(self, refusal: Refusal, message: str) -> None:
        super().__init__(message)
        self.refusal = refusal


class QueryRejected(QueryFailed):
    """The engine finds fault with the statement itself, and would for any user at any time."""

    def __init__(self, message: str) -> None:
        super().__init__(Refusal.SQL_ERROR, message)


class TransactionAborted(QueryFailed):
    """A borrowed connection answers nothing until its owner rolls back."""

    def __init__(self) -> None:
        super().__init__(Refusal.CONNECTION, "an error had aborted its transaction, which can only be rolled back")


@frozen
class Rows:
    """The first rows, as the driver's values, and the exact number of all of them.

    `doubt` is a warning of the engine's, after which rows may be missing or wrong.
    """

    columns: tuple[str, ...]
    rows: tuple[tuple[Any, ...], ...]
    count: int
    doubt: str = ""


@frozen
class Column:
    """`note` says why it has that type, where the backend had to work it out."""

    name: str
    type: str
    is_nullable: bool
    note: str = ""


@frozen
class ForeignKey:
    columns: tuple[str, ...]
    table: str
    referenced: tuple[str, ...]
    is_enforced: bool = True


@frozen(kw_only=True)
class TableSchema:
    """`schema` is "" for the one that unqualified names resolve to. A foreign key names any other as "schema.table".

    For a file of text, `as_written` is the SQL name of a table with the same rows in order, each value as text.
    """

    name: str
    schema: str = ""
    columns: tuple[Column, ...]
    primary_key: tuple[str, ...] = ()
    unique_keys: tuple[tuple[str, ...], ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    is_view: bool = False
    as_written: str = ""


@frozen
class Definition:
    """A view, with its SELECT or its whole CREATE VIEW, or a stored function. `sql` is "" if it may not be read."""

    name: str
    sql: str
    is_view: bool


@frozen
class Declaration:
    """What the schema says of a table, or of its `column`, beyond names and keys. `schema` is as in `TableSchema`.

    The `text` of a "view" is its SELECT or its CREATE VIEW. That of a "check" is any SQL with `CHECK (...)` clauses in
    it, up to the whole CREATE TABLE. With a `column`, they are of that column, whatever they call it.
    """

    schema: str
    table: str
    kind: Literal["view", "check", "comment"]
    text: str
    column: str = ""


class Snapshot(ABC):
    """One unchanging view of the data. Up to `parallelism` threads may query it at once."""

    parallelism: int = 1

    @abstractmethod
    def query(self, sql: str, *, timeout: float, max_rows: int, parameters: Mapping[str, Any] | None = None) -> Rows:
        """Run one statement, in memory that does not grow with its result. Raises `QueryFailed`.

        A failure leaves the snapshot usable. With `parameters`, the statement has sqlglot's named placeholders for the
        backend's dialect. Without them, it is sent as it is written.
        """

    def prepare(self, sql: str, *, timeout: float) -> None:
        """Have the engine parse a statement and resolve its names, and run none of it. Optional.

        Raises `QueryRejected`, or another `QueryFailed` where the statement is not at fault, as without a privilege.
        """
        raise NotImplementedError

    def function_names(self) -> tuple[str, ...]:
        """The functions that a query may call, to suggest in place of an unknown one. Optional."""
        return ()

    def version(self) -> str | None:
        """A text that two snapshots of one URL share only if their tables hold the same rows, or None."""
        return None

    @abstractmethod
    def tables(self) -> tuple[TableSchema, ...]:
        """The user's tables and views."""

    def declarations(self) -> tuple[Declaration, ...]:
        """Optional: a drafted catalog takes its domains, its descriptions and the definitions of views from these."""
        return ()

    def definitions(self) -> tuple[Definition, ...]:
        """The user's views and stored functions. Optional: under a mask, a view that is not here shows no value."""
        return ()

    def schema_mark(self) -> Hashable:
        """A value that is quick to get, and differs once the tables, columns or views do. Optional."""
        return self.tables(), self.definitions()

    @abstractmethod
    def cancel(self) -> None:
        """Stop the statements that are running. Called from another thread, as on Ctrl-C."""

    def always_returns_a_row(self, sql: str) -> bool:
        """Whether the engine knows this of a statement whose text does not show it, as with a user's aggregate."""
        return False


class Backend(ABC):
    """`dialect` is sqlglot's name for the engine."""

    dialect: ClassVar[str]

    def __init__(self, url: DatabaseUrl) -> None:
        self.url = url

    @abstractmethod
    def snapshot(self, workers: int = 1) -> AbstractContextManager[Snapshot]:
        """Connect. A database that does not exist is never created. Raises `QueryFailed`."""

    def borrow(
        self, connection: Any, wait: Callable[[Awaitable[Any]], Any] | None = None
    ) -> AbstractContextManager[Snapshot]:
        """What a connection of the user's sees, with its uncommitted rows. The block leaves it as it was. Optional.

        Only the calling thread uses it. `wait` gives the result of an async driver's call. Raises `QueryFailed`.
        """
        raise QueryFailed(Refusal.CONNECTION, f"the {self.url.scheme} backend cannot use an open connection")

    def branch(self) -> AbstractContextManager[DatabaseUrl]:
        """A writable copy, which is removed when the block ends, however it ends. Optional."""
        advice = "Run without a branch, against a database that can be thrown away."
        raise UsageError(f"The {self.url.scheme} backend cannot branch a database.", advice, code="cannot_branch")

    def checkpoint(self) -> AbstractContextManager[Callable[[], bool]]:
        """Called on a branch. Gives a function that puts today's data back at this URL, and says if it could. Optional.

        It cannot while a connection is open that would not see that.
        """
        return nullcontext(lambda: False)

    def detour(self, copy: DatabaseUrl) -> Detour:
        """How a program that asks for this database is led to its branch. This one serves files."""
        return (FileDetour if self.is_file else Detour)(self.url, copy)

    @property
    def is_file(self) -> bool:
        return ":///" in self.url.secret

    def write_mark(self) -> object:
        """A value that differs once another program has written. This one serves files; a server overrides it."""
        files = [Path(f"{self.url.file.resolve()}{suffix}") for suffix in ("", "-wal", ".wal") if self.is_file]
        found = [file.stat() for file in files if file.is_file()]
        return [(stat.st_size, stat.st_mtime_ns) for stat in found if stat.st_size]
