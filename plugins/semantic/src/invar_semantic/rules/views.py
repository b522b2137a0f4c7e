"""Views that have to be taken for tables."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_semantic.rules.declaring import Finding, query_rule

if TYPE_CHECKING:
    from invar_semantic.plan.model import Plan


@query_rule(
    "VIEW_NOT_FOLLOWED",
    summary="The definition of a view cannot be read or followed. A sum or a mean over that view is unchecked.",
    reason="A join inside the view may repeat its rows, and nothing in the query would show it.",
    bad="-- sql: ''\nSELECT total FROM order_lines",
    good="-- sql: SELECT o.total FROM orders o JOIN lines l ON l.order_id = o.id\nSELECT total FROM order_lines",
    next_step="Correct the view's `sql` in the catalog, or remove `sql` to have it judged as a table.",
    needs_acceptance="that change to the catalog",
    severity=Severity.WARN,
)
def view_not_followed(plan: "Plan") -> Iterator[Finding]:
    for product, reason in plan.unfollowed_views.items():
        yield Finding(f"The view {product} is taken for a table, since {reason}.", {"data_product": product})
