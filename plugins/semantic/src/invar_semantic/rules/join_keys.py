"""Joins on another key than the one that the catalog declares."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_semantic.plan.names import words
from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.links import Link, links_between, named, references, written
from invar_semantic.rules.remedies import corrector, remedy

if TYPE_CHECKING:
    from invar_semantic.catalog.model import Catalog
    from invar_semantic.plan.clauses import Joined, Select, Side, Test
    from invar_semantic.plan.corrections import Corrector
    from invar_semantic.plan.model import Column, Plan, Source

    _Place = tuple[Select, Test]


@query_rule(
    "JOIN_KEY_MISMATCH",
    summary="Tables are joined on keys that identify different things.",
    reason="Line 7 meets invoice 7, not its own invoice. No row is repeated, so the figure looks plausible.",
    bad="SELECT SUM(i.Total) FROM Invoice i JOIN InvoiceLine l ON l.InvoiceLineId = i.InvoiceId",
    good="SELECT SUM(l.Quantity) FROM Invoice i JOIN InvoiceLine l ON l.InvoiceId = i.InvoiceId",
    next_step="Join on the declared reference. If this link is real too, declare it in `references`.",
    cannot_detect=("A wrong join on columns of one name, on columns that are no keys, or where no key is declared.",),
)
def wrong_key(plan: Plan) -> Iterator[Finding]:
    fix, direct = corrector(plan), _direct_pairs(plan)
    excluded = [pair for pair, (_, test) in direct.items() if test.operator == "not in query"]
    for pairs in _by_tables([*(pair for join in plan.joins for pair in join.pairs), *excluded]):
        if len(pairs) == 1 and (finding := _passed_over(*pairs[0]) or _passed_over(*pairs[0][::-1])):
            yield finding
        # Beside a sound link, another equality only filters.
        if any(_are_alike(plan.catalog, *pair) for pair in pairs):
            continue
        for ours, theirs in pairs:
            place = direct.get((ours, theirs)) or direct.get((theirs, ours))
            if severity := _severity(plan.catalog, ours, theirs, is_direct=bool(place)):
                first, second = sorted((ours, theirs), key=str)
                yield _mismatch(fix, first, second, place, severity)
    for select, test in plan.tests:
        if test.operator == "=" and test.right and (finding := _captured(select, test, test.right)):
            yield finding
    for select in plan.selects:
        yield from (finding for join in select.joins if (finding := _by_accident(fix, join)))
    for (ours, theirs), place in direct.items():
        if finding := _with_itself(fix, ours, theirs, *place):
            yield finding


def _by_accident(fix: Corrector, join: Joined) -> Finding | None:
    """A NATURAL JOIN also matches the columns that only happen to share a name, such as two prices."""
    tests = [test for part in join.on for test in part.tests] if join.node.method == "NATURAL" else []
    pairs = [(a, b) for test in tests if test.right and (a := test.left.column) and (b := test.right.column)]
    linked = [a.name for a, b in pairs if any((a.name, b.name) in link for link in links_between(a.source, b.source))]
    if not linked or not (extra := [a.name for a, _ in pairs if a.name not in linked]):
        return None
    keys = ", ".join(linked)
    return Finding(
        f"The NATURAL JOIN to {join.right[0].label} matches on {', '.join(extra)} as well as on {keys}.",
        {"variables": [str(column) for pair in pairs for column in pair if column.name in extra], "references": []},
        (remedy("USE_DECLARED_KEY", f"Write JOIN ... USING ({keys}).", sql=fix.with_using(join, linked)),),
        Severity.WARN,
    )


def _with_itself(fix: Corrector, ours: Column, theirs: Column, select: Select, test: Test) -> Finding | None:
    """`e.id = m.id` pairs each employee with the same employee, in a table that has a reference for the manager."""
    is_plain = {ours.source, theirs.source} <= {table.source for table in select.tables} and test.operator == "="
    if not (is_plain and str(ours) == str(theirs) and (ours.name,) in ours.source.definition.unique_keys):
        return None
    steps = tuple(
        remedy(
            "USE_DECLARED_KEY",
            f"If {child.alias} refers to {parent.alias}, join on {written(child, parent, link)}.",
            sql=fix.with_link(select, pairs, test) if (pairs := named(select, child, parent, link)) else None,
        )
        for child, parent in ((ours.source, theirs.source), (theirs.source, ours.source))
        for link in references(child, parent)
    )
    message = f"The join on {ours} pairs each row of {ours.product} with itself."
    return Finding(message, {"variables": [str(ours)], "references": []}, steps, Severity.WARN) if steps else None


def _passed_over(ours: Column, theirs: Column) -> Finding | None:
    """With no references to go by, `lines.id = orders.id` is still doubtful where lines has an order_id."""
    child, parent = ours.source.definition, theirs.source.definition
    if child.links or parent.links or child is parent or (child.grain, parent.grain) != ((ours.name,), (theirs.name,)):
        return None
    named = [*words(parent.table.rpartition(".")[2]), "id"]
    if not (likelier := next((name for name in child.variables if name != ours.name and words(name) == named), None)):
        return None
    return Finding(
        f"The join sets the key {ours} equal to the key {theirs}, though {ours.product} has the column {likelier}.",
        {"variables": sorted(map(str, (ours, theirs))), "references": []},
        (remedy("UPDATE_CATALOG", f"Join on {likelier}, or declare this link in the catalog's `references`."),),
        Severity.WARN,
    )


def _captured(select: Select, test: Test, right: Side) -> Finding | None:
    """In `EXISTS (SELECT 1 FROM lines WHERE order_id = id)`, id is the line's own, and not the order's."""
    for ours, theirs in ((test.left.column, right.column), (right.column, test.left.column)):
        if ours and theirs and ours.source is theirs.source and (theirs.name,) in theirs.source.definition.unique_keys:
            targets = ours.source.definition.targets(ours.name)
            meant = next((it for it in targets if it.endswith(f".{theirs.name}") and it != str(theirs)), None)
            if meant and ours != theirs:
                return Finding(
                    f"{select.text(test)} sets {ours} equal to {theirs} of the same row, but it refers to {meant}.",
                    {"variables": sorted(map(str, (ours, theirs))), "references": [f"{ours} = {meant}"]},
                    (remedy("USE_DECLARED_KEY", f"Compare it with {meant}, and put that table's alias before it."),),
                )
    return None


def _severity(catalog: Catalog, ours: Column, theirs: Column, *, is_direct: bool) -> Severity | None:
    """A column that is no known key may be a reference that the catalog leaves out, and so only warns."""
    pair = (ours, theirs)
    keys = sum(any(_is_key(catalog, end) for end in _reached(catalog, str(column))) for column in pair)
    referring = sum(bool(column.source.definition.targets(column.name)) for column in pair)
    are_linked = bool(links_between(ours.source, theirs.source))
    types_clash = is_direct and _types_clash(ours, theirs)
    if (keys == 2 and (are_linked or referring == 2)) or (are_linked and types_clash):
        return Severity.BLOCK
    if are_linked:
        return Severity.WARN if keys else None
    if not is_direct or not (keys == 2 or (keys and types_clash)):
        return None
    linked = {
        name for child, product in catalog.data_products.items() for it in product.links for name in (child, it.product)
    }
    # A table with no declared link at all may extend the other, and share its key. Natural keys may well match too.
    are_numbered = types_clash or all(column.variable.type == "integer" for column in pair)
    if keys == 2 and are_numbered and {ours.product, theirs.product} <= linked:
        return Severity.BLOCK
    return Severity.WARN if linked & {ours.product, theirs.product} and are_numbered else None


def _types_clash(ours: Column, theirs: Column) -> bool:
    return {ours.variable.type, theirs.variable.type} in ({"string", "integer"}, {"string", "number"})


def _mismatch(fix: Corrector, ours: Column, theirs: Column, place: _Place | None, severity: Severity) -> Finding:
    declared, steps = [], []
    for child, parent in dict.fromkeys([(ours.source, theirs.source), (theirs.source, ours.source)]):
        for link in references(child, parent):
            declared.append(text := written(child, parent, link))
            pairs = named(place[0], child, parent, link) if place else None
            sql = fix.with_link(place[0], pairs, place[1]) if place and pairs else None
            steps.append(remedy("USE_DECLARED_KEY", f"Join on {text}.", sql=sql))
    if not steps:
        advice = "Join on keys that refer to the same product, or through the table that links the two."
        steps.append(remedy("USE_DECLARED_KEY", advice))
    steps.append(remedy("UPDATE_CATALOG", "If this link is real, declare it in the catalog's `references`."))
    types = " One is text, and the other a number." if place and _types_clash(ours, theirs) else ""
    return Finding(
        f"The join sets {ours} equal to {theirs}, and the catalog does not link them.{types}",
        {"variables": [str(ours), str(theirs)], "references": sorted(declared)},
        tuple(steps),
        severity,
    )


@query_rule(
    "PARTIAL_KEY_JOIN",
    summary="A join uses only part of a foreign key of several columns.",
    reason="Each row then meets other rows than the one that it refers to.",
    bad="SELECT r.id, l.price FROM returns r JOIN lines l ON l.order_id = r.order_id",
    good="SELECT r.id, l.price FROM returns r JOIN lines l ON l.order_id = r.order_id AND l.position = r.position",
    next_step="Join on every column of the foreign key.",
)
def partial_key(plan: Plan) -> Iterator[Finding]:
    fix, direct = corrector(plan), _direct_pairs(plan)
    joined = {(ours, theirs): place for (ours, theirs), place in direct.items() if place[1].operator == "="}
    tested = {
        (column.source, column.name)
        for select in plan.selects
        for test in select.tests
        for side in test.sides
        for column in side.columns
    }
    for pairs in _by_tables(joined):
        select, sources = joined[pairs[0]][0], (pairs[0][0].source, pairs[0][1].source)
        for child, parent in (sources, sources[::-1]):
            used = {(a.name, b.name) for pair in pairs for a, b in (pair, pair[::-1]) if a.source is child}
            # The rest of the key may be joined through a third table, or be filtered.
            known = {name for source, name in tested if source is parent}
            if any(known.issuperset(key) for key in parent.definition.unique_keys) or child.product == parent.product:
                continue
            for link in references(child, parent):
                if used & set(link) and (missing := tuple(pair for pair in link if pair[1] not in known)):
                    yield _partial(fix, select, child, parent, missing, used & set(link))


def _partial(
    fix: Corrector, select: Select, child: Source, parent: Source, missing: Link, used: set[tuple[str, str]]
) -> Finding:
    text, pairs = written(child, parent, missing), named(select, child, parent, missing)
    steps = [remedy("USE_DECLARED_KEY", f"Add {text}.", sql=fix.with_link(select, pairs) if pairs else None)]
    # Where both refer to a third table with those columns, they may be joined as its children.
    are_siblings = all(set(child.definition.targets(own)) & set(parent.definition.targets(to)) for own, to in used)
    siblings = f"To pair each row with all those rows of {parent.product}, join both to the table that they share."
    return Finding(
        f"The join of {child.product} to {parent.product} leaves out {text}, which is part of the foreign key.",
        {"tables": [child.product, parent.product], "missing": text},
        (*steps, remedy("JOIN_THROUGH_PARENT", siblings)),
        Severity.WARN if are_siblings else None,
    )


def _direct_pairs(plan: Plan) -> dict[tuple[Column, Column], _Place]:
    """The columns of two tables that are matched as they are stored, and where."""
    pairs = {}
    for select in plan.selects:
        for test in (*(part for join in select.joins for part in join.on), *select.where):
            if test.connector is None and test.operator in ("=", "in query", "not in query") and test.right:
                others = [output for arm in test.right.queries for output in arm.outputs[:1]] or [test.right]
                for ours, theirs in ((test.left.column, other.column) for other in others):
                    if ours and theirs and ours.source is not theirs.source:
                        pairs[ours, theirs] = (select, test)
    return pairs


def _by_tables(pairs: Iterable[tuple[Column, Column]]) -> Iterable[list[tuple[Column, Column]]]:
    groups: dict[frozenset[Source], list[tuple[Column, Column]]] = {}
    for ours, theirs in pairs:
        groups.setdefault(frozenset((ours.source, theirs.source)), []).append((ours, theirs))
    return groups.values()


def _are_alike(catalog: Catalog, ours: Column, theirs: Column) -> bool:
    is_named_alike = ours.name.casefold() == theirs.name.casefold() != "id"
    has_one_concept = ours.variable.concept is not None and ours.variable.concept == theirs.variable.concept
    return is_named_alike or has_one_concept or bool(_reached(catalog, str(ours)) & _reached(catalog, str(theirs)))


def _reached(catalog: Catalog, column: str) -> set[str]:
    """`product.column` itself, and every column that references lead to from there."""
    reached = [column]
    for current in reached:
        product, _, name = current.rpartition(".")
        if definition := catalog.data_products.get(product):
            reached += [target for target in definition.targets(name) if target not in reached]
    return set(reached)


def _is_key(catalog: Catalog, column: str) -> bool:
    product, _, name = column.rpartition(".")
    definition = catalog.data_products.get(product)
    return definition is not None and (name,) in definition.unique_keys
