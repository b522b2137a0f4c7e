"""Which columns of a result a mask covers, given what the database's views and functions make of the masked ones."""

from collections.abc import Iterable, Sequence
from itertools import product

from attrs import frozen

from invar_core import nearest
from invar_sql.backend import Definition, TableSchema
from invar_sql.backend_text import mentions
from invar_sql.masking import bare_name, masked_positions


@frozen
class Masked:
    """`warning` says why every column is hidden, where the mask itself is at fault."""

    positions: frozenset[int] = frozenset()
    warning: str = ""


@frozen
class MaskScope:
    """`aliases` are the names that the run's statements give to columns of their own."""

    tables: Sequence[TableSchema]
    definitions: Sequence[Definition]
    aliases: frozenset[str]
    dialect: str

    def masked(self, columns: Sequence[str], mask: Iterable[str], sql: str) -> Masked:
        everything = frozenset(range(len(columns)))
        known = {column.name.casefold() for table in self.tables for column in table.columns} | self.aliases
        names = {bare_name(name) for name in mask}
        if unknown := sorted(names - known):
            hint = nearest(unknown[0], sorted(known))
            return Masked(everything, f"The mask {unknown[0]!r} matches no column, so every value is hidden. {hint}")
        # What a stored function returns may come from any column.
        names |= {function.name.casefold() for function in self.definitions if not function.is_view}
        found = self._positions(columns, names, sql, {})
        return Masked(everything if found is None else frozenset(found))

    def _positions(
        self, columns: Sequence[str], names: set[str], sql: str, by_view: dict[str, set[str] | None]
    ) -> set[int] | None:
        """None where a view cannot be followed. `by_view` keeps the masked columns of the views that were met."""
        views = {table.name for table in self.tables if table.is_view}
        views |= {definition.name for definition in self.definitions if definition.is_view}
        renamed: set[str] = set()
        for view in _read_by(sql, views, self.dialect):
            if view not in by_view:
                by_view[view] = None  # what it counts as inside itself
                by_view[view] = self._masked_columns(view, names, by_view)
            if (found := by_view[view]) is None:
                return None
            renamed |= found
        return masked_positions(columns, names | renamed, sql, self.dialect)

    def _masked_columns(self, view: str, names: set[str], by_view: dict[str, set[str] | None]) -> set[str] | None:
        """Views of one name in several schemas are taken together."""
        shapes = [[column.name for column in table.columns] for table in self.tables if table.name == view]
        texts = [found.sql for found in self.definitions if found.is_view and found.name == view]
        masked: set[str] = set()
        for outputs, text in product(shapes, texts or [""]):
            query = _query_of(text, self.dialect)
            hidden = self._positions(outputs, names, query, by_view) if query else None
            masked.update(name.casefold() for at, name in enumerate(outputs) if hidden is None or at in hidden)
        return masked if shapes else None


def _read_by(sql: str, views: set[str], dialect: str) -> list[str]:
    from sqlglot import exp

    from invar_sql.statements import parse_query

    if query := parse_query(sql, dialect):
        sql = " ".join(table.name or table.sql(dialect) for table in query.find_all(exp.Table))
    return sorted(view for view in views if mentions(sql, view))


def _query_of(definition: str, dialect: str) -> str:
    """A view's SELECT, or "" if it cannot be read, or if a list of names hides what its `*` stands for."""
    import sqlglot
    from sqlglot import exp

    try:
        view = sqlglot.parse_one(definition, dialect)
    except Exception:  # on odd input sqlglot raises more than its own errors
        return ""
    query = view.expression if isinstance(view, exp.Create) else view
    if not isinstance(query, exp.Query) or (isinstance(view.this, exp.Schema) and query.is_star):
        return ""
    return query.sql(dialect)
