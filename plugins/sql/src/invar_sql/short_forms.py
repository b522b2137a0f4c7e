"""The SQL of the short forms. Names are looked up in the schema and quoted, so a mistyped one cannot pass."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from sqlglot import exp

from invar_core import nearest
from invar_sql.accepted_values import other_value
from invar_sql.backend import QueryFailed, Refusal, TableSchema
from invar_sql.invariant import ExtendedForm, ShortForm
from invar_sql.patterns import matches
from invar_sql.quantities import Operand, Side, out_of_range, stale, unequal_totals, wrong_count


def qualified_name(table: TableSchema) -> str:
    return f"{table.schema}.{table.name}" if table.schema else table.name


def write_sql(form: ShortForm, tables: Sequence[TableSchema], dialect: str) -> str:
    """Raises `QueryFailed` for a table or a column that does not exist."""

    def quoted(name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(dialect)

    def source(table: TableSchema) -> str:
        return ".".join(quoted(part) for part in (table.schema, table.name) if part)

    def rows_of(table: TableSchema, where: str) -> str:
        return f"FROM {source(table)}" + f" WHERE ({where}\n)" * bool(where)

    def operand(name: str, table: TableSchema) -> Operand:
        [known] = _columns([name], table)
        column = next(column for column in table.columns if column.name == known)
        return Operand(f"{quoted(table.name)}.{quoted(known)}", column.type, column.note)

    def side(table: TableSchema, summed: str, keys: Sequence[str], where: str) -> Side:
        is_name = re.fullmatch(r"(?!\d)\w+", summed) or _folded(summed) in {_folded(it.name) for it in table.columns}
        amount = operand(summed, table) if is_name else Operand(f"({summed}\n)" if summed else "1")
        return Side(amount, [operand(key, table).sql for key in keys], rows_of(table, where))

    def misspelt(table: TableSchema, condition: str) -> str:
        """A pattern is for the file's own text, such as 31/01/2025, and `where` for the values."""
        columns, alias = ", ".join(quoted(column.name) for column in table.columns), quoted(table.name)
        numbered = f"(SELECT row_number() OVER () AS invar_row, {columns} FROM"
        meant = f"SELECT invar_row FROM {numbered} {source(table)}) AS {alias} WHERE ({form.where}\n)"
        scope = f" AND invar_row IN ({meant})" if form.where else ""
        return f"SELECT {columns} FROM {numbered} {table.as_written}) AS {alias} WHERE {condition}{scope}"

    table = _table(form.table, tables)
    names = _columns(form.columns, table)
    own = [f"{quoted(table.name)}.{quoted(name)}" for name in names]
    present = " AND ".join(f"{column} IS NOT NULL" for column in own)
    key = [f"{quoted(table.name)}.{quoted(name)}" for name in table.primary_key]
    shown, ending = ", ".join(dict.fromkeys([*key, *own])) if key else "*", ""
    if isinstance(form, ExtendedForm):
        if form.kind == "row_count":
            return wrong_count(form, rows_of(table, form.where))
        if form.kind == "freshness":
            return stale(form, operand(names[0], table), rows_of(table, form.where), dialect)
        if form.kind == "totals":
            other = side(_table(form.to, tables), form.to_sum, form.fields, form.to_where)
            sides = side(table, form.sum, names, form.where), other
            return unequal_totals(form, sides, list(map(quoted, names)), dialect)
        if form.kind == "range":
            condition = out_of_range(form, operand(names[0], table), dialect)
        elif form.kind == "pattern":
            condition = f"NOT ({matches(own[0], form.regex, dialect)})"
            if table.as_written:
                return misspelt(table, condition)
        else:
            shown, condition = "*", f"NOT ({form.expression}\n)"
    elif form.kind == "not_null":
        condition = " OR ".join(f"{column} IS NULL" for column in own)
    elif form.kind == "unique":
        shown, condition = f"{', '.join(own)}, count(*) AS occurrences", present
        ending = f" GROUP BY {', '.join(own)} HAVING count(*) > 1"
    elif form.kind == "accepted_values":
        # NULL never enters the list, where it would make NOT IN pass every row.
        values = [value for value in form.values if value is not None]
        condition = other_value(own[0], operand(names[0], table).type, values, dialect)
        condition += "" if None in form.values else f" OR {own[0]} IS NULL"
    else:
        parent = _table(form.to, tables)
        fields = _columns(form.fields or parent.primary_key, parent)
        if len(fields) != len(own):
            problem = f"`field` must name {len(own)} column(s) of {form.to}, one for each in `column`"
            raise QueryFailed(Refusal.SQL_ERROR, problem)
        alias = quoted(f"{table.name[:40]}_parent")
        match = " AND ".join(f"{alias}.{quoted(name)} = {column}" for name, column in zip(fields, own, strict=True))
        condition = f"{present} AND NOT EXISTS (SELECT 1 FROM {source(parent)} AS {alias} WHERE {match})"
    scope = f" AND ({form.where}\n)" if form.where else ""
    return f"SELECT {shown} FROM {source(table)} WHERE ({condition}){scope}{ending}"


def _table(name: str, tables: Sequence[TableSchema]) -> TableSchema:
    by_name = {qualified_name(table): table for table in tables}
    return by_name[_known(name, list(by_name), "The database has no table")]


def _columns(names: Iterable[str], table: TableSchema) -> list[str]:
    known = [column.name for column in table.columns]
    return [_known(name, known, f"{qualified_name(table)} has no column") for name in names]


def _known(name: str, known: list[str], absence: str) -> str:
    found = [name] if name in known else [candidate for candidate in known if _folded(candidate) == _folded(name)]
    if len(found) != 1:
        raise QueryFailed(Refusal.SQL_ERROR, f"{absence} {name!r}. {nearest(name, known)}".strip())
    return found[0]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
