"""Invariants that a schema implies and no constraint enforces."""

import re
from collections.abc import Iterator, Sequence

from sqlglot import exp

from invar_sql.backend import TableSchema
from invar_sql.invariant import Invariant, ShortForm
from invar_sql.short_forms import qualified_name

_NATURAL_KEYS = {"email", "sku", "slug", "username", "uuid"}
_AMOUNTS = {"amount", "balance", "cost", "price", "qty", "quantity", "stock", "total"}
_NUMERIC = re.compile(r"(tiny|small|medium|big|huge)?int(eger|\d+)?\b|dec|numeric|real|double|float", re.IGNORECASE)
_LATER = {"created": "updated", "start": "end", "started": "finished", "starts": "ends", "opened": "closed"}

Proposal = tuple[Invariant, str]
"""An invariant, and the reason to expect it."""


def propose(tables: Sequence[TableSchema], dialect: str) -> Iterator[Proposal]:
    stored = sorted((table for table in tables if not table.is_view), key=qualified_name)
    by_stem = {(table.schema, stem): table for table in stored for stem in _singulars("".join(_words(table.name)))}
    for table in stored:
        yield from _references(table, by_stem)
        yield from _keys(table, stored)
        yield from _ranges(table, dialect)


def _references(table: TableSchema, by_stem: dict[tuple[str, str], TableSchema]) -> Iterator[Proposal]:
    def link(columns: tuple[str, ...], to: str, fields: tuple[str, ...]) -> Invariant:
        return _short(
            ShortForm(kind="relationships", table=qualified_name(table), columns=columns, to=to, fields=fields)
        )

    for key in table.foreign_keys:
        if not key.is_enforced:
            yield link(key.columns, key.table, key.referenced), "the foreign key is declared, but not enforced"
    declared = {name.casefold() for key in table.foreign_keys for name in key.columns}
    for column in table.columns:
        words = _words(column.name)
        if words[-1:] != ["id"] or column.name.casefold() in declared:
            continue
        # billing_address_id names billing_addresses, or else addresses.
        parents = (by_stem.get((table.schema, "".join(words[start:-1]))) for start in range(len(words) - 1))
        parent = next(filter(None, parents), None)
        if parent and (target := _identifier(parent)) and (parent, target) != (table, column.name):
            yield link((column.name,), qualified_name(parent), (target,)), "it is named like a foreign key, but is none"


def _keys(table: TableSchema, tables: Sequence[TableSchema]) -> Iterator[Proposal]:
    """Many rows may share a foreign key. A `sku` that another table has for its key is one, declared or not."""
    foreign = {name.casefold() for key in table.foreign_keys for name in key.columns}
    foreign |= _NATURAL_KEYS & {
        key[0].casefold()
        for other in tables
        for key in (other.primary_key, *other.unique_keys)
        if len(key) == 1 and other is not table
    } - {"slug", "uuid"}  # each table has its own
    for column in table.columns:
        if (column.name,) in (table.primary_key, *table.unique_keys):
            continue
        name, columns = qualified_name(table), (column.name,)
        is_identifier = not table.primary_key and column.name == _identifier(table)
        if (is_identifier or column.name.casefold() in _NATURAL_KEYS) and column.name.casefold() not in foreign:
            yield _short(ShortForm(kind="unique", table=name, columns=columns)), "it is named like a key, but is none"
        if is_identifier and column.is_nullable:
            yield (
                _short(ShortForm(kind="not_null", table=name, columns=columns)),
                "it identifies a row, but may be NULL",
            )


def _ranges(table: TableSchema, dialect: str) -> Iterator[Proposal]:
    def column_of(name: str) -> exp.Column:
        return exp.column(name, quoted=True)

    def rows_where(condition: exp.Expr, names: tuple[str, ...], label: str, claim: str) -> Invariant:
        shown = map(column_of, dict.fromkeys((*table.primary_key, *names))) if table.primary_key else [exp.Star()]
        query = exp.select(*shown).from_(exp.table_(table.name, table.schema or None, quoted=True)).where(condition)
        subject = qualified_name(table)
        description = f"{subject}({names[0]}) {claim}."
        return Invariant(name=f"{subject}-{names[0]}-{label}", description=description, sql=query.sql(dialect))

    by_words = {tuple(_words(column.name)): column for column in table.columns}
    for words, column in by_words.items():
        if words and words[-1] in _AMOUNTS and _NUMERIC.match(column.type):
            invariant = rows_where(column_of(column.name) < 0, (column.name,), "not-negative", "is never negative")
            yield invariant, "it is named like an amount"
        later = by_words.get(tuple(_LATER.get(word, word) for word in words))
        if later and later is not column and later.type == column.type and words[-1] in ("at", "date", "on", "time"):
            condition, claim = column_of(later.name) < column_of(column.name), f"is never before {column.name}"
            yield rows_where(condition, (later.name, column.name), "in-order", claim), "their names give an order"


def _short(form: ShortForm) -> Invariant:
    return Invariant(name=form.name, description=form.description, short_form=form)


def _identifier(table: TableSchema) -> str | None:
    if table.primary_key:
        return table.primary_key[0] if len(table.primary_key) == 1 else None
    names = {"id", *(f"{stem}id" for stem in _singulars("".join(_words(table.name))))}
    return next((column.name for column in table.columns if "".join(_words(column.name)) in names), None)


def _words(name: str) -> list[str]:
    """
    >>> _words("billingAddressID"), _words("user_id"), _words("paid")
    (['billing', 'address', 'id'], ['user', 'id'], ['paid'])
    """
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", name).casefold())


def _singulars(name: str) -> set[str]:
    return {name, name.removesuffix("s"), name.removesuffix("es"), re.sub("ies$", "y", name)}
