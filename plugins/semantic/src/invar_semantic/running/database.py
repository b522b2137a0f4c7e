"""Asking the database for cells, and telling them apart."""

from collections.abc import Hashable, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

from attrs import frozen
from sqlglot import exp

from invar_semantic.catalog.model import Value
from invar_sql import QueryFailed, Refusal, Rows, Snapshot

MAX_CELLS = 100_000
"""To suppress or to compare, every cell must be in memory."""


@frozen
class Database:
    snapshot: Snapshot
    dialect: str
    timeout: float

    def rows(self, select: exp.Select, parameters: dict[str, Value], max_rows: int) -> Rows:
        if self.dialect == "postgres":
            # It stores an unquoted name in lower case, and then knows no other spelling of it.
            for name in select.find_all(exp.Identifier):
                if name.this != name.this.lower() and name.this not in self._names:
                    name.set("this", name.this.lower())
        sql = select.sql(self.dialect)
        return trusted(self.snapshot.query(sql, timeout=self.timeout, max_rows=max_rows, parameters=parameters or None))

    @cached_property
    def _names(self) -> set[str]:
        tables = self.snapshot.tables()
        return {
            name for table in tables for name in (table.schema, table.name, *(column.name for column in table.columns))
        }


def trusted(rows: Rows) -> Rows:
    """Figures that the engine made from a guess are no answer."""
    if rows.doubt:
        raise QueryFailed(Refusal.SQL_ERROR, rows.doubt)
    return rows


def key_of(values: Sequence[Any]) -> tuple[Hashable, ...]:
    return tuple(value if isinstance(value, Hashable) else repr(value) for value in values)


def rank_of(value: Any) -> tuple[int, Any]:
    if isinstance(value, int | float | Decimal):
        return 0, value
    return (2, "") if value is None else (1, str(value))
