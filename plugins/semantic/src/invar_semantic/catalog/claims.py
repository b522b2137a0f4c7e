"""A catalog's claims about its data, as SQL that selects the rows which contradict them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from attrs import frozen
from sqlglot import exp

from invar_core import nearest
from invar_semantic.catalog.drafts import type_of
from invar_semantic.catalog.mistakes import Place
from invar_semantic.catalog.model import Catalog, Crosswalk, DataProduct, Domain, Value, Variable
from invar_semantic.catalog.names import folded, reference_target
from invar_semantic.requests.compiling import period_start
from invar_sql import TableSchema

# Wide enough for single-precision columns.
_FLOAT_ERROR = "0.000001"
_MAX_INFERRED_DECIMALS = 6
_WEIGHT_ERROR = "0.001"


class Absent(Exception):
    """A claim names something that is not there."""


@frozen
class Claim:
    """`write` gives the SQL, or raises `Absent`. The rows of an `is_confidential` claim are not to be shown."""

    name: str
    description: str
    place: Place
    write: Callable[[], str]
    is_confidential: bool = False


class Schema:
    """Spells the catalog's names as the database does, quoted."""

    def __init__(self, tables: Sequence[TableSchema], dialect: str) -> None:
        self.dialect = dialect
        self._tables: dict[str, dict[str, TableSchema]] = defaultdict(dict)
        for table in tables:
            name = f"{table.schema}.{table.name}" if table.schema else table.name
            self._tables[folded(name)][name] = table

    def table(self, name: str) -> TableSchema:
        return self._table(name)[0]

    def requires(self, table: str, name: str) -> bool:
        """Whether the database itself keeps NULL out of a column."""
        with suppress(Absent):
            return any(folded(it.name) == folded(name) and not it.is_nullable for it in self.table(table).columns)
        return False

    def has_own_type(self, table: str, name: str, values: Sequence[Value]) -> bool:
        """PostgreSQL compares an enum with no text that is not a label, and a domain over an enum with none at all."""
        kinds = [type_of(it.type) for it in self.table(table).columns if folded(it.name) == folded(name)]
        return self.dialect == "postgres" and not any(kinds) and all(isinstance(value, str) for value in values)

    def source(self, name: str) -> str:
        table, parts = self._table(name)
        return ".".join(self._quoted(part) for part in (*parts, table.name) if part)

    def column(self, table: str, name: str, alias: str = "t") -> str:
        """With its alias, since SQLite takes a lone unknown name in quotes for text."""
        known = [column.name for column in self._table(table)[0].columns]
        matches = [name] if name in known else [candidate for candidate in known if folded(candidate) == folded(name)]
        if len(matches) != 1:
            raise Absent(f"{table} has no column {name!r}. {nearest(name, known)}".strip())
        return f"{alias}.{self._quoted(matches[0])}"

    def literal(self, value: Value) -> str:
        return exp.convert(value).sql(self.dialect)

    def real(self, sql: str) -> str:
        return f"CAST({sql} AS {exp.DataType.build('double').sql(self.dialect)})"

    def _quoted(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.dialect)

    def _table(self, name: str) -> tuple[TableSchema, list[str]]:
        if table := self._find(name):
            return table, [table.schema]
        # The default schema is listed without its name, so the database judges whether this is it.
        *qualifiers, last = name.split(".")
        if qualifiers and (table := self._find(f"{qualifiers[-1]}.{last}") or self._find(last)):
            return table, qualifiers
        known = [spelling for spellings in self._tables.values() for spelling in spellings]
        raise Absent(f"The database has no table {name!r}. {nearest(name, known)}".strip())

    def _find(self, name: str) -> TableSchema | None:
        spellings = self._tables.get(folded(name), {})
        return next(iter(spellings.values())) if len(spellings) == 1 else spellings.get(name)


def claims(catalog: Catalog, schema: Schema) -> Iterator[Claim]:
    for name, product in catalog.data_products.items():
        for suffix, description, place, write in _of_product(catalog, product, schema):
            where = ("data_products", name, *place)
            yield Claim(f"{name}.{suffix}", description, where, write, product.suppression is not None)
    for name, system in catalog.reference_systems.items():
        for index, walk in enumerate(system.crosswalks):
            yield Claim(
                f"{name}.crosswalk.{walk.from_version}-{walk.to_version}",
                "The shares of each code add up to 1." if walk.weight else "Each code maps to one code.",
                ("reference_systems", name, "crosswalks", index),
                partial(_crosswalk, schema, walk),
            )


def _of_product(
    catalog: Catalog, product: DataProduct, schema: Schema
) -> Iterator[tuple[str, str, Place, Callable[[], str]]]:
    table = product.table
    if product.grain:
        claim = f"There is one row for each {' and '.join(product.grain)}."
        yield "grain", claim, ("grain",), partial(_repeats, schema, product, product.grain)
    for index, key in enumerate(product.keys):
        claim = f"No two rows have the same {' and '.join(key)}."
        yield f"{'+'.join(key)}.key", claim, ("keys", index), partial(_repeated_values, schema, table, key)
    if period := product.stored_period:
        keys = (period if key == product.time else key for key in product.grain)
        claim = f"There is one row for each {' and '.join(keys)}."
        yield "time_grains", claim, ("time_grains",), partial(_repeats_in_a_period, schema, product, period)
    if levels := product.levels:
        write = partial(_outside, schema, table, levels.column, Domain(values=levels.order), is_required=True)
        yield "levels", f"Each row has one of the levels {', '.join(levels.order)}.", ("levels",), write
        for level, key in levels.keys.items():
            claim = f"At the level {level}, there is one row for each {' and '.join(key)}."
            yield f"grain.{level}", claim, ("levels", "keys", level), partial(_repeats, schema, product, key, level)
    for parent, pairs in _links(catalog, product):
        claim = f"Each ({', '.join(pairs)}) names a row of {parent}."
        write = partial(_reference, schema, catalog, table, parent, pairs)
        yield f"{'+'.join(pairs)}.reference", claim, ("references", next(iter(pairs))), write
    for index, link in enumerate(product.foreign_keys):
        claim = f"Each ({', '.join(link.columns)}) names a row of {link.product}."
        write = partial(_reference, schema, catalog, table, link.product, dict(zip(link.columns, link.to, strict=True)))
        yield f"{'+'.join(link.columns)}.reference.{link.product}", claim, ("foreign_keys", index), write
    if (use := product.reference_system) and (system := catalog.reference_systems.get(use.system)):
        for walk in system.crosswalks:
            if str(walk.from_version) == str(use.version):
                write = partial(_orphans, schema, table, walk.table, {use.column: walk.from_column})
                claim = f"Each {use.column} is in the crosswalk to {walk.to_version}."
                yield f"{use.column}.crosswalk.{walk.to_version}", claim, ("reference_system",), write
    for name, variable in product.variables.items():
        if variable.nullable is False and not schema.requires(table, name):
            write = partial(_outside, schema, table, name, Domain(), is_required=True)
            yield f"{name}.nullable", f"{name} is never NULL.", ("variables", name, "nullable"), write
        if variable.domain:
            write = partial(_domain, schema, catalog, table, name, variable.domain)
            yield f"{name}.domain", f"{name} stays within its domain.", ("variables", name, "domain"), write
        if variable.numerator and variable.denominator:
            claim = f"{name} is {variable.scale:g} * {variable.numerator} / {variable.denominator}, within rounding."
            yield f"{name}.parts", claim, ("variables", name), partial(_parts, schema, product, name, variable)


def _links(catalog: Catalog, product: DataProduct) -> Iterator[tuple[str, dict[str, str]]]:
    """References that together name a product's grain are one link."""
    by_parent: dict[str, dict[str, str]] = defaultdict(dict)
    for column, target in product.references.items():
        parent, key = reference_target(target)
        by_parent[parent][column] = key
    for parent, pairs in by_parent.items():
        if parent in catalog.data_products and sorted(pairs.values()) == sorted(catalog.data_products[parent].grain):
            yield parent, pairs
        else:
            yield from ((parent, {column: key}) for column, key in pairs.items())


def _counted(schema: Schema, table: str, columns: Sequence[str], condition: str = "") -> str:
    shown, where = ", ".join(columns), f" WHERE {condition}" if condition else ""
    return f"SELECT {shown}, count(*) AS occurrences FROM {schema.source(table)} AS t{where} GROUP BY {shown}"


def _repeats(schema: Schema, product: DataProduct, key: Sequence[str], level: str | None = None) -> str:
    table, condition = product.table, ""
    if product.levels and level is not None:
        condition = f"{schema.column(table, product.levels.column)} = {schema.literal(level)}"
    return _counted(schema, table, [schema.column(table, name) for name in key], condition) + " HAVING count(*) > 1"


def _repeated_values(schema: Schema, table: str, key: Sequence[str]) -> str:
    columns = [schema.column(table, name) for name in key]
    present = " AND ".join(f"{column} IS NOT NULL" for column in columns)
    return _counted(schema, table, columns, present) + " HAVING count(*) > 1"


def _repeats_in_a_period(schema: Schema, product: DataProduct, period: str) -> str:
    columns = {name: schema.column(product.table, name) for name in product.grain}
    time = exp.maybe_parse(columns[str(product.time)], dialect=schema.dialect, into=exp.Column)
    columns[str(product.time)] = period_start(time, period, schema.dialect).sql(schema.dialect)
    return _counted(schema, product.table, list(columns.values())) + " HAVING count(*) > 1"


def _reference(schema: Schema, catalog: Catalog, table: str, parent: str, pairs: dict[str, str]) -> str:
    if parent not in catalog.data_products:
        raise Absent(f"The catalog has no data product {parent!r}.")
    return _orphans(schema, table, catalog.data_products[parent].table, pairs)


def _orphans(schema: Schema, table: str, parent: str, pairs: dict[str, str]) -> str:
    own = {schema.column(table, column): schema.column(parent, key, "p") for column, key in pairs.items()}
    present = " AND ".join(f"{column} IS NOT NULL" for column in own)
    match = " AND ".join(f"{key} = {column}" for column, key in own.items())
    lacking = f"NOT EXISTS (SELECT 1 FROM {schema.source(parent)} AS p WHERE {match})"
    return _counted(schema, table, list(own), f"{present} AND {lacking}")


def _domain(schema: Schema, catalog: Catalog, table: str, name: str, domain: Domain) -> str:
    if domain.code_list:
        if domain.code_list not in catalog.code_lists:
            raise Absent(f"The catalog has no code list {domain.code_list!r}.")
        domain = Domain(values=catalog.code_lists[domain.code_list], min=domain.min, max=domain.max)
    return _outside(schema, table, name, domain)


def _outside(schema: Schema, table: str, name: str, domain: Domain, *, is_required: bool = False) -> str:
    column = schema.column(table, name)
    bounds = (("<", domain.min), (">", domain.max))
    tests = [f"{column} {sign} {schema.literal(bound)}" for sign, bound in bounds if bound is not None]
    if domain.values:
        listed = f"CAST({column} AS text)" if schema.has_own_type(table, name, domain.values) else column
        tests.append(f"{listed} NOT IN ({', '.join(map(schema.literal, domain.values))})")
    if is_required:
        tests.append(f"{column} IS NULL")
    return _counted(schema, table, [column], " OR ".join(tests))


def _parts(schema: Schema, product: DataProduct, name: str, variable: Variable) -> str:
    table = product.table
    columns = [
        schema.column(table, str(column_name)) for column_name in (name, variable.numerator, variable.denominator)
    ]
    stored, numerator, denominator = map(schema.real, columns)
    recomputed = f"{schema.literal(variable.scale)} * {numerator} / NULLIF({denominator}, 0)"
    rounding = _rounding(schema, table, name) if variable.decimals is None else _half_unit(variable.decimals)
    shown = ", ".join(dict.fromkeys([*(schema.column(table, key) for key in product.grain), *columns]))
    return (
        f"SELECT {shown}, {recomputed} AS recomputed FROM {schema.source(table)} AS t "
        f"WHERE abs({stored} - {recomputed}) > {rounding} + {_FLOAT_ERROR} * abs({stored})"
    )


def _rounding(schema: Schema, table: str, name: str) -> str:
    """Half a unit of the last decimal that any row uses: a lone 4.0 does not show how it was rounded."""
    stored, cases = schema.real(schema.column(table, name, "r")), []
    for decimals in range(_MAX_INFERRED_DECIMALS + 1):
        scaled = f"{stored} * {10**decimals}"
        excess = f"abs({scaled} - round({scaled})) - {_FLOAT_ERROR} * abs({scaled})"
        cases.append(f"WHEN max({excess}) <= 0 THEN {_half_unit(decimals)}")
    return f"(SELECT CASE {' '.join(cases)} ELSE 0 END FROM {schema.source(table)} AS r)"


def _half_unit(decimals: int) -> str:
    return f"0.{'0' * decimals}5"


def _crosswalk(schema: Schema, walk: Crosswalk) -> str:
    schema.column(walk.table, walk.to_column)
    is_wrong = "count(*) > 1"
    if walk.weight:
        is_wrong = f"abs(coalesce(sum({schema.column(walk.table, walk.weight)}), 0) - 1) > {_WEIGHT_ERROR}"
    return _counted(schema, walk.table, [schema.column(walk.table, walk.from_column)]) + f" HAVING {is_wrong}"
