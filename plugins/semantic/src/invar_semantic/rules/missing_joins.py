"""Tables of one FROM that no condition ties together."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator
from itertools import combinations
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.links import Link, links_between, named, references, written
from invar_semantic.rules.remedies import corrector, remedy

if TYPE_CHECKING:
    from invar_semantic.plan.clauses import Condition, Select, Table
    from invar_semantic.plan.corrections import Corrector
    from invar_semantic.plan.model import Plan, Source

_PERIODS = re.compile(r"(\w+_)?(date|day|week|month|quarter|year|period|hour)(_?(id|key))?", re.IGNORECASE)
_ON_PURPOSE = "If every pair is meant, CROSS JOIN a SELECT DISTINCT of the columns that you need from one of them."


@query_rule(
    "MISSING_JOIN_CONDITION",
    summary="Two tables are joined with no condition between them.",
    reason="Every row of one meets every row of the other, so rows that have nothing to do with each other are paired.",
    bad="SELECT d.town, o.id FROM depots d, orders o",
    good="SELECT d.town, o.id FROM depots d JOIN orders o ON o.depot_id = d.id",
    next_step="Add the condition that links the tables. If every pair is meant, write CROSS JOIN.",
    cannot_detect=("A missing condition on a calendar, or on a subquery that groups its rows.",),
)
def missing_condition(plan: Plan) -> Iterator[Finding]:
    fix = corrector(plan)
    for select in plan.selects:
        yield from _uncorrelated(plan, fix, select)
        tables = [table for table in select.tables if _has_rows_of_its_own(table) or _is_picked(select, table)]
        if len(tables) < 2:
            continue
        ties = _Ties()
        for tie in _own_ties(select):
            ties.add(tie)
        if len({ties.root(table.row) for table in tables}) > 1 and not _ignores_pairing(plan, select):
            # A scaffold is tied together later, by the facts that are joined to it.
            for tie in _ties_elsewhere(plan, select):
                ties.add(tie)
            yield from _findings(plan, fix, select, tables, ties)


def _uncorrelated(plan: Plan, fix: Corrector, select: Select) -> Iterator[Finding]:
    """An EXISTS that never reads the outer row gives one answer for all rows, though a foreign key links them."""
    exists = select.node.parent
    if select.outer or exists is None or exists.key != "exists":
        return
    # Two columns of one row that are set equal are a link that went wrong, which other rules report.
    if any(
        it.operator == "=" and it.right and it.left.column and it.left.tables == it.right.tables for it in select.tests
    ):
        return
    filtered = (it for it in plan.selects if any(test.node is exists for part in it.where for test in part.tests))
    around = next(filtered, None)
    for theirs in around.tables if around else ():
        for ours in select.tables:
            is_repeated = any(it.source and it.source.product == theirs.label for it in select.tables)
            if not (ours.source and theirs.source) or theirs.is_single or is_repeated:
                continue
            is_in_sight = all(it.name != theirs.name for it in select.tables)
            steps = tuple(
                remedy(
                    "ADD_JOIN_CONDITION",
                    f"To ask it of each row, add {written(ours.source, theirs.source, link)} to the subquery.",
                    sql=fix.with_correlation(select, [((ours, a), (theirs, b)) for a, b in link])
                    if is_in_sight
                    else None,
                )
                for link in links_between(ours.source, theirs.source)
            )
            if steps:
                message = f"Nothing links the EXISTS on {ours.label} to {theirs.label}, so all rows get one answer."
                yield Finding(message, {"subquery": ours.label, "outer": theirs.label}, steps, Severity.WARN)
                return


def _findings(plan: Plan, fix: Corrector, select: Select, tables: list[Table], ties: _Ties) -> Iterator[Finding]:
    pairs = [pair for pair in combinations(tables, 2) if ties.root(pair[0].row) != ties.root(pair[1].row)]
    for ours, theirs in sorted(pairs, key=lambda pair: not _links(*pair)):
        if ties.root(ours.row) == ties.root(theirs.row):
            continue
        names, links = [ours.label, theirs.label], _links(ours, theirs)
        has_one_row = ours.is_single or theirs.is_single
        if (has_one_row and not links) or (ours.is_single and theirs.is_single):
            continue
        ties.add((ours.row, theirs.row))
        message = f"No condition links {names[0]} and {names[1]}, so every row of one meets every row of the other."
        if partial := next((it for it in select.filters if it.connector and _is_partial(it, ours, theirs)), None):
            message = f"Only part of the OR links {names[0]} and {names[1]}, since AND binds more tightly than OR."
            advice = "Put brackets around the alternatives, so that the join's condition holds for them all."
            yield Finding(message, {"tables": names, "condition": select.text(partial)}, (remedy("BRACKET", advice),))
            continue
        columns = [named(select, *link) for link in links]
        is_lookup = _is_looked_up(select, ours) or _is_looked_up(select, theirs)
        if any(columns) or (links and not is_lookup):
            readings = [
                remedy(
                    "ADD_JOIN_CONDITION", f"Join on {written(*link)}.", sql=fix.with_link(select, it) if it else None
                )
                for link, it in zip(links, columns, strict=True)
            ]
            steps = (*readings, remedy("CROSS_JOIN", _ON_PURPOSE))
            yield Finding(message, {"tables": names}, steps, Severity.WARN if has_one_row else None)
            continue
        are_alike = {source.product for source in ours.sources} == {source.product for source in theirs.sources}
        if not (_says_cross_join(plan, select) or (is_lookup and are_alike)):
            yield Finding(message, {"tables": names}, severity=Severity.WARN)


def _has_rows_of_its_own(table: Table) -> bool:
    """Not so one row, a list of values, a calendar, or a list that DISTINCT or GROUP BY has made."""
    if table.is_single or not table.sources:
        return False
    if table.inner:
        is_list = table.inner.keys is not None or table.inner.node.args.get("distinct")
        return not is_list and any(map(_has_rows_of_its_own, table.inner.tables))
    if not table.source:
        return False
    product = table.source.definition
    periods = [
        name
        for name, variable in product.variables.items()
        if variable.type in ("date", "timestamp") or _PERIODS.fullmatch(name)
    ]
    return not (len(periods) == len(product.variables) or any((name,) in product.unique_keys for name in periods))


def _is_picked(select: Select, table: Table) -> bool:
    """One row that WHERE picks by its key. It needs no join if an output sets it against the others."""
    is_yardstick = any(table.row in output.tables and len(output.tables) > 1 for output in select.outputs)
    return bool(table.is_single and table.source and not table.inner) and not is_yardstick


def _links(ours: Table, theirs: Table) -> list[tuple[Source, Source, Link]]:
    """Each foreign key between two tables, with its child and its parent. A table's link to itself does not count."""
    return [
        (child, parent, link)
        for first, second in ((ours, theirs), (theirs, ours))
        for child in sorted(first.sources, key=lambda source: source.product)
        for parent in sorted(second.sources, key=lambda source: source.product)
        if child.product != parent.product
        for link in references(child, parent)
    ]


def _is_looked_up(select: Select, table: Table) -> bool:
    """Whether it is filtered to one value, such as a name. That may leave one row, though no key says so."""
    return any(
        test.connector is None
        and test.operator == "="
        and test.right
        and not test.right.columns
        and any(column.source in table.sources for column in test.left.columns)
        for owner in (select, *select.inner_selects())
        for test in owner.filters
    )


def _ignores_pairing(plan: Plan, select: Select) -> bool:
    """As in `SELECT COUNT(DISTINCT a.x), MAX(b.y) FROM a, b`, where each figure is of a whole table."""
    own = [it for it in plan.aggregates if it.node.whole.parent_select is select.node]
    are_apart = all(len({column.source for column in it.columns}) == 1 for it in own)
    are_unmoved = all(it.is_distinct or it.function in ("MIN", "MAX") for it in own)
    return select.keys == () and not select.where and are_apart and are_unmoved


def _says_cross_join(plan: Plan, select: Select) -> bool:
    """In some dialects the parser gives a comma as CROSS JOIN."""
    is_crossed = any(join.node.kind == "CROSS" for join in select.joins)
    return is_crossed and bool(re.search(r"\bcross\s+join\b", plan.sql, re.IGNORECASE))


def _own_ties(select: Select) -> Iterator[Iterable[Hashable]]:
    """The sets of tables that something ties together. The enclosing query's row counts as one table."""
    for condition in select.conditions:
        yield from _ties_of(condition)
    for table in select.tables:
        if table.inner and table.inner.outer:
            yield (table.row, *table.inner.outer)
    yield select.outer
    # `a.id = 5 AND b.a_id = 5` joins them too.
    for test in select.filters:
        if test.connector is None and test.operator == "=" and test.right and not test.right.tables:
            column = test.left.column
            for name in (str(column), column.name, *column.source.definition.targets(column.name)) if column else ():
                yield ((name.casefold(), test.right.node), *test.left.tables)


def _ties_of(condition: Condition) -> Iterator[frozenset[int]]:
    if condition.connector is None:
        yield condition.tables
    elif condition.connector == "and":
        for part in condition.parts:
            yield from _ties_of(part)
    else:
        arms = [part.tables for part in condition.parts]
        yield frozenset.intersection(*arms)
        # In `a.x = b.x AND p OR q`, the brackets were forgotten. `a.x = b.x OR b.x IS NULL` is meant as it stands.
        yield from (part.tables for part in condition.parts if part.connector is None)
        if any(part.connector is None and len(part.tables) > 1 for part in condition.parts) or _is_bracketed(condition):
            yield from (test.tables for test in condition.tests)


def _is_bracketed(condition: Condition) -> bool:
    """Whether each AND under this OR has brackets of its own."""
    return condition.connector is not None and all(
        part.node.parent.key == "paren" for part in condition.parts if part.node.key == "and"
    )


def _is_partial(condition: Condition, ours: Table, theirs: Table) -> bool:
    return any({ours.row, theirs.row} <= test.tables for test in condition.tests)


def _ties_elsewhere(plan: Plan, select: Select) -> Iterator[Iterable[Hashable]]:
    for table in select.tables:
        yield (table.row, *table.sources)
    for other in plan.selects:
        for test in other.tests if other is not select else ():
            # A subquery has no key. It ties what its own tests tie.
            yield [column.source for side in test.sides if side.key for column in side.columns]


class _Ties:
    """Sets that merge when they share a member."""

    def __init__(self) -> None:
        self._parents: dict[Hashable, Hashable] = {}

    def root(self, member: Hashable) -> Hashable:
        while (parent := self._parents.get(member, member)) != member:
            self._parents[member] = member = self._parents.get(parent, parent)
        return member

    def add(self, members: Iterable[Hashable]) -> None:
        roots = [self.root(member) for member in members]
        self._parents.update(dict.fromkeys(roots[1:], roots[0]) if roots else {})
