"""Every column that a project masks anywhere, for a plugin that reads the data on its own."""

from collections.abc import Sequence

from invar_core import Context
from invar_sql.backend import Snapshot, TableSchema
from invar_sql.mask_scope import MaskScope
from invar_sql.masking import bare_name
from invar_sql.project import load_invariants
from invar_sql.settings import InvariantSettings


class ProjectMask:
    """`names` are those in the settings and in any invariant. Raises `UsageError` if the invariants cannot be read."""

    def __init__(self, context: Context, snapshot: Snapshot, tables: Sequence[TableSchema], dialect: str) -> None:
        everywhere = context.settings("invariants", InvariantSettings).mask
        listed = {bare_name(name) for invariant in load_invariants(context) for name in invariant.mask}
        self.names = frozenset(listed | set(map(bare_name, everywhere)))
        definitions = snapshot.definitions() if self.names else ()
        # An invariant may mask a name of its own making. One in the settings that matches nothing hides everything.
        self._scope = MaskScope(tables, definitions, self.names - set(map(bare_name, everywhere)), dialect)

    def columns_of(self, table: TableSchema) -> list[str]:
        """Those that are masked, or that a view makes from one that is."""
        from sqlglot import exp

        if not self.names:
            return []
        columns = [column.name for column in table.columns]
        sql = exp.select("*").from_(exp.table_(table.name, quoted=True)).sql(self._scope.dialect)
        return [columns[position] for position in self._scope.masked(columns, self.names, sql).positions]
