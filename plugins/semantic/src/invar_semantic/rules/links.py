"""What the catalog's foreign keys say of two tables."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from invar_semantic.plan.clauses import Select
    from invar_semantic.plan.corrections import Named
    from invar_semantic.plan.model import Source

# Pairs of a column of one table and a column of the other.
Link = tuple[tuple[str, str], ...]


def references(child: Source, parent: Source) -> list[Link]:
    links = (link for link in child.definition.links if link.product == parent.product)
    return [tuple(zip(link.columns, link.to, strict=True)) for link in links]


def links_between(ours: Source, theirs: Source) -> list[Link]:
    """The foreign keys in either direction. Our column is the first of each pair."""
    return [*references(ours, theirs), *(tuple((b, a) for a, b in link) for link in references(theirs, ours))]


def named(select: Select, child: Source, parent: Source, link: Link) -> list[tuple[Named, Named]]:
    """A link's columns as a SELECT would write them. There are none if its FROM does not give them all."""

    def find(source: Source, variable: str) -> Named | None:
        names = ((table, table.name_of(source, variable)) for table in select.tables if source in table.sources)
        return next(((table, name) for table, name in names if name), None)

    found = [(find(child, own), find(parent, to)) for own, to in link]
    pairs = [(ours, theirs) for ours, theirs in found if ours and theirs and ours[0] is not theirs[0]]
    return pairs if len(pairs) == len(link) else []


def written(ours: Source, theirs: Source, link: Link) -> str:
    return " AND ".join(f"{ours.product}.{own} = {theirs.product}.{other}" for own, other in link)
