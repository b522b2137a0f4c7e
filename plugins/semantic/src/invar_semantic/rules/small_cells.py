"""Results that could show a cell small enough to identify someone."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_semantic.rules.declaring import Finding, query_rule
from invar_semantic.rules.remedies import remedy

if TYPE_CHECKING:
    from invar_semantic.plan.model import Plan


@query_rule(
    "SMALL_CELL_SUPPRESSION",
    summary="A product with a `suppression` threshold is read. SQL is blocked; a request warns, since it is masked.",
    reason="A small cell can identify a person. Dropping it with HAVING is not enough: a total gives it back.",
    bad="-- suppression: {threshold: 5, count: cases}\nSELECT ward, SUM(cases) FROM diagnoses GROUP BY ward",
    good='{"data_product_id": "diagnoses", "dimensions": ["ward"], "measures": ["cases"]}',
    next_step="Ask with `invar query run --request`, which hides small cells and those that would reveal them.",
)
def small_cell_suppression(plan: Plan) -> Iterator[Finding]:
    for name, product in plan.products.items():
        if not product.suppression:
            continue
        threshold = product.suppression.threshold
        evidence = {"data_product": name, "threshold": threshold}
        if plan.request is None:
            advice = "Ask for the same figures with `invar query run --request`, which hides them."
            message, severity = f"cells of {name} under {threshold} would be shown", None
        elif getattr(plan.request, "metrics", None):
            advice = f"Ask for the measures of {name} in place of a metric. Their small cells can be hidden."
            message, severity = f"a metric would show cells of {name} under {threshold}", None
        elif figures := _filtered_figures(plan, name):
            advice = "Filter on dimensions only."
            message, severity = f"a filter on {' and '.join(figures)} would show which cells of {name} are small", None
        else:
            advice = "Get the rows from `invar query run` alone. A coarser grouping hides fewer cells."
            message, severity = f"cells of {name} under {threshold} are hidden when this is run", Severity.WARN
        yield Finding(message, evidence, (remedy("APPLY_SUPPRESSION", advice, **evidence),), severity)


def _filtered_figures(plan: Plan, product: str) -> list[str]:
    """Hiding a cell's value is of no use where the filter has already said it."""
    columns = (use.column for use in plan.uses if use.clause == "where" and use.column.product == product)
    return [column.name for column in columns if column.variable.role != "dimension"]
