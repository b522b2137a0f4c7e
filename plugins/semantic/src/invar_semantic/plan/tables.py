"""Finds a table in the catalog, and states what the catalog says of its keys."""

from collections import defaultdict
from typing import Literal

from attrs import evolve
from sqlglot import exp

from invar_semantic.catalog.model import Catalog, Variable
from invar_semantic.plan.likely_keys import state_likely_keys
from invar_semantic.plan.lineage import Relation, Term, Trace, Traced, Unfollowed
from invar_semantic.plan.model import Column, Source, Unknown
from invar_semantic.plan.views import Views, described

_NUMBERS: dict[str, Literal["integer", "bigint"]] = {
    **dict.fromkeys(("integer", "int", "smallint", "tinyint", "int2", "int4", "serial"), "integer"),
    **dict.fromkeys(("bigint", "int8", "int64", "bigserial"), "bigint"),
}


class Tables:
    """Names match in any letter case. A schema must match where both the query and the catalog give one."""

    def __init__(self, catalog: Catalog, views: Views) -> None:
        self._products, self._views = catalog.data_products, views
        self._dialect = (catalog.dialect or "").partition(",")[0].strip()
        self._referred_to = defaultdict[str, set[tuple[str, ...]]](set)
        for link in (link for product in self._products.values() for link in product.links):
            self._referred_to[link.product].add(link.to)
        self._by_name: defaultdict[str, list[tuple[list[str], str]]] = defaultdict(list)
        for product, definition in catalog.data_products.items():
            parts = _parts(definition.table)
            self._by_name[parts[0]].append((parts, product))

    def read(self, trace: Trace, node: exp.Table, preferred: str | None) -> Relation:
        written = [part.name for part in node.parts]
        parts = [part.casefold() for part in reversed(written)]
        candidates = self._by_name.get(parts[0], [])
        # A view's definition means the tables of its own schema first. PostgreSQL spells out the schema instead.
        if trace.open_views and len(parts) == 1 and not trace.speaks("postgres"):
            beside = [*parts, *_parts(self._products[trace.open_views[-1]].table)[1:]]
            parts = beside if any(known == beside for known, _ in candidates) else parts
        found = [product for known, product in candidates if known == parts] or [
            product for known, product in candidates if known[: len(parts)] == parts[: len(known)]
        ]
        if preferred in found:
            found = [preferred]
        # A copy of the database on another engine has schemas of its own, such as BigQuery's datasets.
        if not found and len(candidates) == 1 and self._dialect and not trace.speaks(self._dialect):
            found = [candidates[0][1]]
            trace.guessed_names.append(f"{'.'.join(written)} is taken to be {self._products[found[0]].table}.")
        if not found:
            tables = tuple(definition.table for definition in self._products.values())
            trace.unknowns.append(Unknown("table", ".".join(written), tables))
            raise Unfollowed(f"the table {'.'.join(written)} is not in the catalog")
        if len(found) > 1:
            raise Unfollowed(f"the table {node.name} may be any of the products {', '.join(found)}")
        trace.sources.append(source := Source(found[0], self._products[found[0]], node.alias_or_name))
        if source.definition.sql is not None and (view := self._views.follow(trace, source)):
            return _view(trace, source, view)
        relation = _relation(trace, source)
        attributes = {name: value.attribute for name, value in relation.outputs}
        referred_to = self._referred_to.get(source.product, ())
        state_likely_keys(trace.facts, trace.assumptions, source.definition, attributes, relation.row, referred_to)
        return relation


def _parts(table: str) -> list[str]:
    """The name first, and then its schema and its database."""
    return [part.strip('"`[]').casefold() for part in reversed(table.split("."))]


def number_type(variable: Variable) -> Literal["integer", "bigint"] | None:
    return _NUMBERS.get((variable.type or "").lower())


def _relation(trace: Trace, source: Source) -> Relation:
    facts, product = trace.facts, source.definition
    row = facts.new()
    trace.tables[row] = source
    rows = frozenset([row])
    names = (*product.variables, *product.grain, product.time, product.levels.column if product.levels else None)
    attributes = {name: facts.function_of((row,)) for name in dict.fromkeys(names) if name}
    axes = _state_keys(trace, source, row, attributes)
    outputs = []
    for name, variable in product.variables.items():
        columns = (Column(source, name),)
        term = Term(columns, rows, rows, axes=axes)
        number = number_type(variable)
        outputs.append((name, Traced(attributes[name], (term,), columns, number=number, unit=variable.unit)))
    return Relation(row, outputs, source.product, source=source, is_whole=bool(product.all_columns))


def _view(trace: Trace, source: Source, view: Relation) -> Relation:
    axes = _state_keys(trace, source, view.row, {name: value.attribute for name, value in view.outputs})
    outputs = [(name, described(value, Column(source, name), axes, view.row)) for name, value in view.outputs]
    view = evolve(view, is_whole=bool(source.definition.all_columns))
    # With no keys of its own, it has those that follow from its definition, as a subquery does.
    return evolve(view, outputs=outputs, source=source if source.definition.unique_keys else None)


def _state_keys(trace: Trace, source: Source, row: int, attributes: dict[str, int]) -> tuple[Column, ...]:
    """Gives the axes, along which the source's figures can be added up."""
    facts, product = trace.facts, source.definition
    level = product.levels.column if product.levels else None
    axis_names = dict.fromkeys(name for name in (*product.grain, product.time, level) if name)
    trace.attributes.update((Column(source, name), attribute) for name, attribute in attributes.items())
    if product.grain:
        facts.add((attributes[key] for key in product.grain), row)
    for key in product.keys:
        # Any number of rows may have a NULL in a key. Those never join, but they do make one group.
        optional = [attributes[name] for name in key if product.variables[name].nullable is not False]
        guards = [trace.presence.setdefault(attribute, facts.new()) for attribute in optional]
        facts.add([*(attributes[name] for name in key), *guards], row)
    entity = [attributes[key] for key in product.grain if key != product.time]
    if level and entity:
        facts.add(entity, attributes[level])
    return tuple(Column(source, name) for name in axis_names)
