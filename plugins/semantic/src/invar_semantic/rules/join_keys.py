"""Joins on another key than the one that the catalog declares."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.remedies import remedy

if TYPE_CHECKING:
    from invar_semantic.catalog.model import Catalog
    from invar_semantic.plan.model import Column, Plan, Source


@query_rule(
    "JOIN_KEY_MISMATCH",
    summary="Tables are joined on keys that identify different things.",
    reason="Line 7 meets invoice 7, not its own invoice. No row is repeated, so the figure looks plausible.",
    bad="SELECT SUM(i.Total) FROM Invoice i JOIN InvoiceLine l ON l.InvoiceLineId = i.InvoiceId",
    good="SELECT SUM(l.Quantity) FROM Invoice i JOIN InvoiceLine l ON l.InvoiceId = i.InvoiceId",
    next_step="Join on the declared reference. If this link is real too, declare it in `references`.",
    cannot_detect=("A wrong join of two products with no reference between them, unless both keys refer elsewhere.",),
)
def wrong_key(plan: Plan) -> Iterator[Finding]:
    links: dict[frozenset[Source], list[tuple[Column, Column]]] = {}
    for ours, theirs in (pair for join in plan.joins for pair in join.pairs):
        links.setdefault(frozenset((ours.source, theirs.source)), []).append((ours, theirs))
    for pairs in links.values():
        # Beside a sound link, another equality only filters.
        if not any(_are_alike(plan.catalog, *pair) for pair in pairs):
            yield from filter(None, (_finding(plan.catalog, *pair) for pair in pairs))


def _finding(catalog: Catalog, ours: Column, theirs: Column) -> Finding | None:
    keys = [column for column in (ours, theirs) if any(_is_key(catalog, end) for end in _reached(catalog, str(column)))]
    declared = _references(ours, theirs) | _references(theirs, ours)
    both_refer = all(column.source.definition.targets(column.name) for column in (ours, theirs))
    if not ((declared and keys) or (both_refer and len(keys) == 2)):
        return None
    first, second = sorted(map(str, (ours, theirs)))
    advice = f"Join on {' or '.join(sorted(declared)) or 'keys that refer to the same product'}."
    declare = "If this link is real, declare it in the catalog's `references`."
    return Finding(
        f"The join sets {first} equal to {second}, and the catalog does not link them.",
        {"variables": [first, second], "references": sorted(declared)},
        (remedy("USE_DECLARED_KEY", advice), remedy("UPDATE_CATALOG", declare)),
        # A column that is no known key may be a reference that the catalog leaves out.
        None if len(keys) == 2 else Severity.WARN,
    )


def _references(child: Column, parent: Column) -> set[str]:
    return {
        " AND ".join(
            f"{child.product}.{own} = {link.product}.{to}" for own, to in zip(link.columns, link.to, strict=True)
        )
        for link in child.source.definition.links
        if link.product == parent.product
    }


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
