"""What a database's own schema says of its tables."""

from collections.abc import Sequence

from invar_semantic.catalog.drafts import TableDraft, type_of
from invar_semantic.catalog.names import folded
from invar_sql import TableSchema


def draft_tables(tables: Sequence[TableSchema]) -> list[TableDraft]:
    drafts = [_draft(table) for table in tables]
    by_table = {folded(draft.table): draft for draft in drafts}
    for table, draft in zip(tables, drafts, strict=True):
        for link in table.foreign_keys:
            parent = by_table.get(folded(link.table))
            if parent and len(keys := link.referenced or parent.grain) == len(link.columns):
                draft.add_link(link.columns, parent, keys)
    return drafts


def _draft(table: TableSchema) -> TableDraft:
    name = f"{table.schema}.{table.name}" if table.schema else table.name
    draft = TableDraft(name=name, table=name)
    for column in table.columns:
        draft.column(column.name).update(type_of(column.type))
        # Engines call every column of a view nullable, whatever it holds.
        if not table.is_view:
            draft.column(column.name)["nullable"] = column.is_nullable and column.name not in table.primary_key
    # Any number of rows may share a NULL in a unique key.
    required = {column.name for column in table.columns if not column.is_nullable}
    whole = [key for key in table.unique_keys if required.issuperset(key)]
    keys = sorted(whole or table.unique_keys, key=len)
    draft.grain = tuple(map(draft.spelled, table.primary_key or (keys[0] if keys else ())))
    if draft.grain and not (table.primary_key or whole):
        draft.doubts.append("the grain, from a unique key that allows NULL")
    for key in sorted(table.unique_keys, key=len):
        draft.add_key(key)
    return draft
