"""Keys that the catalog does not declare. They never prove a query right, but they keep it from being called wrong.

Each is a dependency under one of the guards of `Assumptions`, so it holds only for whoever asks with that guard.
"""

from collections.abc import Collection
from typing import NamedTuple

from invar_semantic.catalog.model import DataProduct, Role
from invar_semantic.plan import names
from invar_semantic.plan.dependencies import Dependencies


class Assumptions(NamedTuple):
    """`likely`: names, the targets of foreign keys and the rows of a mere link table are unique.

    `links_differ`: so are the references of any table that has several. `any_grain`: so is every column of a table
    whose grain is unknown.
    """

    likely: int
    links_differ: int
    any_grain: int


def state_likely_keys(
    facts: Dependencies,
    assume: Assumptions,
    product: DataProduct,
    attributes: dict[str, int],
    row: int,
    referred_to: Collection[tuple[str, ...]],
) -> None:
    """`referred_to` has the product's columns that each foreign key of the catalog leads to."""

    def key(guard: int, *columns: str) -> None:
        facts.add([guard, *(attributes[column] for column in columns)], row)

    if not product.unique_keys:
        for column in product.variables:
            key(assume.any_grain, column)
        return
    for columns in referred_to:
        if not any(set(columns) <= set(declared) for declared in product.unique_keys):
            key(assume.likely, *columns)
    linking = {column for link in product.links for column in link.columns}
    if len(product.links) > 1:
        is_only_a_link = linking.union(product.grain).issuperset(product.variables)
        key(assume.likely if is_only_a_link else assume.links_differ, *linking)
    if referred_to or not product.links:
        for column in product.variables:
            if names.is_own_name(column, product.table):
                key(assume.likely, column)
        if len(parts := list(filter(names.IS_PART_OF_NAME, product.variables))) > 1:
            key(assume.likely, *parts)
    # A customer has one address of each type, but may well have two payments or two visits of one.
    if not _records_events(product):
        for link in product.links:
            for column in filter(names.IS_LABEL, product.variables):
                key(assume.likely, *link.columns, column)


def _records_events(product: DataProduct) -> bool:
    return bool(product.time) or any(
        variable.role != Role.DIMENSION or (variable.type or "").lower().startswith(("date", "time"))
        for variable in product.variables.values()
    )
