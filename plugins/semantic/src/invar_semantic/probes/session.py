"""One snapshot of the database, opened when first needed, with what probes have to know of it."""

import re
from contextlib import ExitStack
from functools import cached_property
from typing import Any

from sqlglot import exp

from invar_core import Context, digest, names_a_secret
from invar_semantic.catalog.from_schema import without_secrets
from invar_semantic.catalog.model import Catalog
from invar_semantic.running.side_doors import guarded_names
from invar_sql import Backend, ProjectMask, QueryFailed, Snapshot, TableSchema
from invar_sql.backend_kit import mentions, timed_out

# Any other function may read a clock.
_STEADY = (
    *(exp.AggFunc, exp.RowNumber, exp.Connector, exp.Exists, exp.Case, exp.If, exp.Coalesce, exp.Nullif, exp.Cast),
    *(exp.Lower, exp.Upper, exp.Trim, exp.Length, exp.Substring, exp.Typeof, exp.Round, exp.Abs),
)
_CLOCK = re.compile(r"(?i)'\s*(now|today|tomorrow|yesterday)\b")
_HASHED = re.compile(r"(?i)_?(hash|digest)$")


class Session(ExitStack):
    """Use it in a `with` block. Whatever reads the database raises `QueryFailed`."""

    def __init__(self, backend: Backend, catalog: Catalog, context: Context, seconds: float) -> None:
        super().__init__()
        self.backend, self.context, self.seconds = backend, context, seconds
        self._catalog = catalog
        self._answers: dict[str, tuple[tuple[Any, ...], ...]] = {}
        self._masked: dict[str, frozenset[str]] = {}

    @property
    def snapshot(self) -> Snapshot:
        if isinstance(self._opened, QueryFailed):
            raise self._opened
        return self._opened

    @cached_property
    def tables(self) -> tuple[TableSchema, ...]:
        return self.snapshot.tables()

    @cached_property
    def view_definitions(self) -> dict[tuple[str, str], str]:
        """By schema and name."""
        views = (it for it in self.snapshot.declarations() if it.kind == "view")
        return {(view.schema, view.table): without_secrets(view.text) for view in views}

    def named(self, table: str) -> list[TableSchema]:
        """Those of this name, in any schema and letter case."""
        return self._by_name.get(table.casefold(), [])

    def rows(self, sql: str, most: int, seconds: float) -> tuple[tuple[Any, ...], ...]:
        """Values are kept only as long as the snapshot."""
        if sql not in self._answers:
            if seconds <= 0:
                raise timed_out(self.seconds)
            self._answers[sql] = self.snapshot.query(sql, timeout=seconds, max_rows=most).rows
        return self._answers[sql]

    def recall(self, probe: exp.Expr, sql: str) -> bool | None:
        """The answer that this probe got from the very same data."""
        key = self._key(probe, sql)
        return None if key is None else self.context.cache("probes").get(self._slot(sql), key)

    def remember(self, probe: exp.Expr, sql: str, answer: bool) -> None:
        if (key := self._key(probe, sql)) is not None:
            self.context.cache("probes").put(self._slot(sql), key, answer)

    def suppressed_in(self, probe: exp.Expr) -> str | None:
        """A product with small cells that the probe would read, also through a view or a function."""
        names = [node.name for node in probe.find_all(exp.Table, exp.Anonymous)]
        return next((product for name, product in self._guarded.items() if mentions(" ".join(names), name)), None)

    def masked_in(self, probe: exp.Expr) -> str | None:
        """A masked column that the probe names, or may select with a star."""
        masked = {name for table in probe.find_all(exp.Table) for name in self._masked_columns(table.name)}
        if masked and probe.is_star:
            return min(masked)
        return next((node.name for node in probe.find_all(exp.Identifier) if node.name.casefold() in masked), None)

    def is_listed_in_a_mask(self, name: str) -> bool:
        return name.casefold() in self._masks.names

    def stored_function_in(self, probe: exp.Expr) -> str | None:
        return next((call.name for call in probe.find_all(exp.Anonymous) if call.name.casefold() in self._stored), None)

    @cached_property
    def _stored(self) -> set[str]:
        return {definition.name.casefold() for definition in self.snapshot.definitions() if not definition.is_view}

    @cached_property
    def _opened(self) -> Snapshot | QueryFailed:
        try:
            return self.enter_context(self.backend.snapshot())
        except QueryFailed as error:
            return error

    @cached_property
    def _by_name(self) -> dict[str, list[TableSchema]]:
        found: dict[str, list[TableSchema]] = {}
        for table in self.tables:
            found.setdefault(table.name.casefold(), []).append(table)
        return found

    @cached_property
    def _guarded(self) -> dict[str, str]:
        return guarded_names(self._catalog, self.snapshot)

    @cached_property
    def _masks(self) -> ProjectMask:
        return ProjectMask(self.context, self.snapshot, self.tables, self.backend.dialect)

    def _masked_columns(self, name: str) -> frozenset[str]:
        if name not in self._masked:
            tables = self.named(name)
            columns = [column.name for table in tables for column in table.columns]
            secret = [column for column in columns if names_a_secret(_HASHED.sub("", column))]
            listed = [column for table in tables for column in self._masks.columns_of(table)]
            self._masked[name] = frozenset(column.casefold() for column in (*secret, *listed))
        return self._masked[name]

    @cached_property
    def _version(self) -> str | None:
        return self.snapshot.version()

    def _slot(self, sql: str) -> str:
        return digest(str(self.backend.url), str(self.backend.url.base), sql)

    def _key(self, probe: exp.Expr, sql: str) -> str | None:
        """None where the same tables could give another answer: a view or a function may read a clock or a file."""
        is_steady = all(isinstance(call, _STEADY) for call in probe.find_all(exp.Func, exp.SessionParameter))
        if not is_steady or _CLOCK.search(sql) or self._version is None:
            return None
        own = {cte.alias.casefold() for cte in probe.find_all(exp.CTE)}
        for node in probe.find_all(exp.Table):
            tables = self.named(node.name)
            if any(table.is_view for table in tables) or not (tables or node.name.casefold() in own):
                return None
        return self._version
