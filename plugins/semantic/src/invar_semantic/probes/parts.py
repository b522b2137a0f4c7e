"""Pieces of a query, made into statements that run alone."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

from attrs import frozen
from sqlglot import exp

from invar_semantic.catalog.drafts import type_of
from invar_semantic.plan.corrections import as_sql
from invar_semantic.plan.model import Column, Plan, Source
from invar_semantic.probes.inquiry import Inquiry, Withheld
from invar_sql import TableSchema

_Query = TypeVar("_Query", bound=exp.Query)
SAMPLE_ROWS = 50_000
"""A first look reads this many rows of a table. It can prove that something is there, and never that it is not."""


@frozen
class Stored:
    """A table as the database has it. `node` names it as the query does, so that the engine finds the same one."""

    node: exp.Table
    schema: TableSchema

    def column(self, name: str, table: str | None = None) -> exp.Column:
        return exp.column(self._spelled(name)[0], table, quoted=True)

    def kind(self, name: str) -> str:
        """The type as a catalog names it, "enum", or "" if the engine's has no such name."""
        declared = self._spelled(name)[1].lower()
        if declared.startswith("enum"):
            return "enum"
        return "" if declared == "uuid" else type_of(declared or "text").get("type", "")

    def select(self, *outputs: exp.Expr | str, alias: str | None = None) -> exp.Select:
        table = exp.alias_(self.node.copy(), alias, table=True, quoted=True) if alias else self.node.copy()
        return exp.select(*outputs).from_(table)

    def sample(self, *names: str) -> exp.Select:
        """A SELECT with no outputs yet, from the first rows that have a value in each of these columns."""
        columns = [self.column(name) for name in names]
        first = self.select(*columns).where(*map(not_null, columns)).limit(SAMPLE_ROWS)
        return exp.Select().from_(first.subquery("sample_rows"))

    def beyond_sample(self, name: str) -> exp.Select:
        return self.select("1").where(not_null(self.column(name))).offset(SAMPLE_ROWS)

    def is_unique(self, names: set[str]) -> bool:
        """Whether the engine itself keeps these columns from repeating."""
        keys = (self.schema.primary_key, *self.schema.unique_keys)
        return any(key and {name.casefold() for name in key} <= {name.casefold() for name in names} for key in keys)

    def _spelled(self, name: str) -> tuple[str, str]:
        found = [column for column in self.schema.columns if column.name.casefold() == name.casefold()]
        if not found:
            raise Withheld(f"the database's {self.schema.name} has no column {name}")
        column = min(found, key=lambda column: column.name != name)
        return column.name, column.type


def asked(plan: Plan) -> Inquiry | None:
    """None where there is nothing to probe: no database, or a query that the engine or the gate did not take."""
    return plan.inquiry if plan.inquiry and not plan.inquiry.is_refused and plan.tree else None


def stored(plan: Plan, source: Source) -> Stored:
    assert plan.inquiry
    *schemas, name = (part.strip('"`[]') for part in source.definition.table.split("."))
    nodes = (node for node in plan.tree.find_all(exp.Table) if node.alias_or_name == source.alias)
    written = None if plan.request else next((node for node in nodes if node.name.casefold() == name.casefold()), None)
    schema = (written.db if written else "".join(schemas[-1:])).casefold()
    if not (tables := plan.inquiry.session.named(name)):
        raise Withheld(f"the database lists no table {name}")
    table = min(tables, key=lambda table: (table.schema.casefold() != schema, table.schema != "", table.name != name))
    if written:
        return Stored(_bare(written), table)
    return Stored(exp.table_(table.name, table.schema or None, quoted=True), table)


def _bare(table: exp.Table) -> exp.Table:
    return exp.Table(**{key: part.copy() for key in ("this", "db", "catalog") if (part := table.args.get(key))})


def not_null(value: exp.Expr) -> exp.Expr:
    return value.is_(exp.null()).not_()


def alone(probe: _Query, place: exp.Expr) -> _Query:
    """`probe`, with the CTEs that it needs of those in sight at `place`."""
    needed = list(probe.ctes)
    names = {table.name.casefold() for table in probe.find_all(exp.Table) if not table.db}
    names -= {cte.alias.casefold() for cte in needed}
    is_recursive = bool(needed and probe.args["with_"].args.get("recursive"))
    for cte in _in_sight(place):
        if cte.alias.casefold() in names and all(cte.alias.casefold() != it.alias.casefold() for it in needed):
            needed.insert(0, cte.copy())
            names |= {table.name.casefold() for table in cte.find_all(exp.Table) if not table.db}
            is_recursive |= bool(cte.parent and cte.parent.args.get("recursive"))
    if needed:
        probe.set("with_", exp.With(expressions=needed, recursive=is_recursive or None))
    return probe


def _in_sight(place: exp.Expr) -> Iterator[exp.CTE]:
    """From the last that was defined to the first."""
    node: exp.Expr | None = place
    came_from = None
    while node:
        if isinstance(node, exp.With) and came_from is not None:
            yield from reversed(node.expressions[: (came_from.index or 0) + bool(node.args.get("recursive"))])
        elif isinstance(node, exp.Query) and not isinstance(came_from, exp.With):
            yield from reversed(node.ctes)
        came_from, node = node, node.parent


def spelled_out(plan: Plan, key: exp.Expr, select: exp.Select) -> exp.Expr:
    """A key of GROUP BY or ORDER BY, with each output's expression in place of its name or position."""
    if isinstance(key, exp.Literal) and key.is_int:
        if select.is_star:
            raise Withheld("a position counts the columns of a *")
        output: exp.Expr = select.selects[int(key.this) - 1].unalias()
        return output
    named = {output.alias.casefold(): output.this for output in select.selects if isinstance(output, exp.Alias)}
    outputs = {
        id(column): exp.paren(named[column.name.casefold()])
        for column in key.find_all(exp.Column)
        if not column.table and column.name.casefold() in named and column.parent_select is select
        # Alone in ORDER BY, the name is the output's. Elsewhere a table's column comes first.
        if isinstance(column.parent, exp.Ordered) or not _is_own_name(plan.origin(column), column.name)
    }
    return replaced(key, outputs)


def _is_own_name(origin: Column | None, name: str) -> bool:
    return origin is not None and origin.name.casefold() == name.casefold()


def replaced(tree: exp.Expr, changes: Mapping[int, exp.Expr]) -> exp.Expr:
    """A copy, in which the nodes with these ids are others."""
    if id(tree) in changes:
        return changes[id(tree)].copy()
    copy = tree.copy()
    for node, twin in list(zip(tree.walk(), copy.walk(), strict=True)):
        if id(node) in changes:
            twin.replace(changes[id(node)].copy())
    return copy


def corrected(plan: Plan, changes: Mapping[int, exp.Expr]) -> str | None:
    """None for a request, whose SQL its writer never sees."""
    return None if plan.request or not changes else as_sql(plan, replaced(plan.tree, changes))
