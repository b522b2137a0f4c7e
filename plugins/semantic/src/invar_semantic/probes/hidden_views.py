"""Views that the catalog takes for tables, as a draft of an earlier release does."""

from contextlib import suppress

from attrs import evolve

from invar_semantic.catalog.model import Catalog
from invar_semantic.plan.model import Plan
from invar_semantic.probes.inquiry import Withheld
from invar_semantic.probes.parts import asked, stored


def with_views_defined(plan: Plan) -> Catalog | None:
    """The catalog with the database's definition of each such view that the query reads. None if it reads none.

    A product with a confirmed key and no `sql` is one that somebody vouches for as a table.
    """
    if not (inquiry := asked(plan)) or plan.request:
        return None
    views = {}
    for source in plan.sources:
        product = source.definition
        if product.sql is None and (product.is_guess or not product.unique_keys):
            with suppress(Withheld):
                table = stored(plan, source).schema
                if table.is_view and (sql := inquiry.session.view_definitions.get((table.schema, table.name))):
                    views[source.product] = evolve(product, sql=sql, grain=(), is_guess=False)
    return evolve(plan.catalog, data_products=plan.catalog.data_products | views) if views else None
