"""Which columns of a result a mask covers, given what the database's views and functions make of the masked ones."""

from collections.abc import Iterable, Sequence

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
        found = self._positions(columns, names, sql, frozenset())
        return Masked(everything if found is None else frozenset(found))

    def _positions(self, columns: Sequence[str], names: set[str], sql: str, seen: frozenset[str]) -> set[int] | None:
        """None where a view cannot be followed. `seen` holds the views whose definitions led here."""
        views = {table.name for table in self.tables if table.is_view}
        views |= {definition.name for definition in self.definitions if definition.is_view}
        renamed: set[str] = set()
        for view in (name for name in views - seen if mentions(sql, name)):
            shapes = [[column.name for column in table.columns] for table in self.tables if table.name == view]
            texts = [found.sql for found in self.definitions if found.is_view and found.name == view]
            if not shapes:
                return None
            for outputs in shapes:
                for text in texts or [""]:
                    query = _query_of(text, self.dialect)
                    hidden = self._positions(outputs, names, query, seen | {view}) if query else None
                    renamed.update(name.casefold() for at, name in enumerate(outputs) if hidden is None or at in hidden)
        return masked_positions(columns, names | renamed, sql, self.dialect)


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
