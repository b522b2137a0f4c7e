"""What a database's own schema says of its tables."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from invar_core import Masker
from invar_semantic.catalog.checks import Limits, column_limits, ddl_comments, enum_limits, narrowed
from invar_semantic.catalog.drafts import TableDraft, type_of
from invar_semantic.catalog.names import folded
from invar_sql import Declaration, TableSchema


def draft_tables(tables: Sequence[TableSchema], declarations: Iterable[Declaration], dialect: str) -> list[TableDraft]:
    drafts = [_draft(table, dialect) for table in tables]
    by_table = {folded(draft.table): draft for draft in drafts}
    declared = defaultdict(list)
    for declaration in declarations:
        declared[declaration.schema, declaration.table].append(declaration)
    for table, draft in zip(tables, drafts, strict=True):
        for link in table.foreign_keys:
            parent = by_table.get(folded(link.table))
            if parent and len(keys := link.referenced or parent.grain) == len(link.columns):
                draft.add_link(link.columns, parent, keys)
        for declaration in declared[table.schema, table.name]:
            _add(draft, declaration, dialect)
    return drafts


def without_secrets(sql: str) -> str:
    """A view may hold a connection string, or a signed URL."""
    masker = Masker()
    return re.sub("'([^']*)'", lambda text: f"'{masker.text(text[1], by_label=True)}'", sql).strip()


def _draft(table: TableSchema, dialect: str) -> TableDraft:
    name = f"{table.schema}.{table.name}" if table.schema else table.name
    draft = TableDraft(name=name, table=name, sql="" if table.is_view else None, all_columns=True)
    for column in table.columns:
        draft.column(column.name).update(type_of(column.type))
        # Engines call every column of a view nullable, whatever it holds. Its definition tells more.
        if not table.is_view:
            draft.column(column.name)["nullable"] = column.is_nullable and column.name not in table.primary_key
            _limit(draft, column.name, enum_limits(column.type, dialect))
    # Any number of rows may share a NULL in a unique key.
    required = {column.name for column in table.columns if not column.is_nullable}
    keys = sorted(table.unique_keys, key=len)
    draft.grain = tuple(map(draft.spelled, table.primary_key or next(filter(required.issuperset, keys), ())))
    for key in keys:
        draft.add_key(key)
    return draft


def _add(draft: TableDraft, declaration: Declaration, dialect: str) -> None:
    if declaration.kind == "view":
        draft.sql = None if _only_reads_a_file(declaration.text, dialect) else without_secrets(declaration.text)
    elif declaration.kind == "comment":
        _describe(draft, declaration.column, declaration.text)
    else:
        for column, limits in column_limits(declaration.text, dialect, draft.known):
            # A column that ignores letter case holds more spellings than its list has.
            if not re.search(rf"(?i)\b{re.escape(column)}\b[^,]*\bCOLLATE\s+NOCASE", declaration.text):
                _limit(draft, declaration.column or column, limits)
        # SQLite has no COMMENT, and keeps the text of CREATE TABLE instead.
        for column, text in ddl_comments(declaration.text, dialect) if dialect == "sqlite" else ():
            _describe(draft, column, text)


def _describe(draft: TableDraft, column: str, text: str) -> None:
    text = " ".join(Masker().text(text).split())
    if not column:
        draft.description = text
    elif text and (name := draft.known(column)):
        draft.columns[name]["description"] = f"{draft.columns[name].get('description', '')} {text}".strip()


def _limit(draft: TableDraft, column: str, limits: Limits) -> None:
    if not (name := draft.known(column)):
        return
    variable = draft.columns[name]
    if "type" not in variable and any(isinstance(value, str) for value in limits.get("values", ())):
        variable["type"] = "string"
    # `id > 0` says nothing of which keys meet.
    if "values" not in limits and (name in draft.grain or draft.refers(name)):
        return
    if domain := narrowed(variable.get("domain", {}), limits, variable.get("type")):
        variable["domain"] = domain


def _only_reads_a_file(sql: str, dialect: str) -> bool:
    """A view such as `SELECT * FROM read_parquet(...)` is a table in all but name."""
    try:
        query = sqlglot.parse_one(sql, dialect=dialect).find(exp.Query)
    except (SqlglotError, RecursionError):
        return False
    tables = list(query.find_all(exp.Table)) if isinstance(query, exp.Select) and query.is_star else []
    if len(tables) != 1 or not query or query.find(exp.Join):
        return False
    source = tables[0].this
    return not isinstance(source, exp.Identifier) or "." in source.name
