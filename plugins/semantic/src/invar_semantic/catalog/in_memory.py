"""The catalog that `invar query catalog init` would write, for a project that has none."""

from ruamel.yaml import YAML

from invar_core import Context, OperationError, digest
from invar_semantic.catalog.drafts import complete, render
from invar_semantic.catalog.live import read_drafts
from invar_semantic.catalog.loading import review
from invar_semantic.catalog.model import Catalog
from invar_sql import Backend

_WORTH_CACHING = 50_000  # characters


def drafted_catalog(backend: Backend, context: Context) -> Catalog:
    """Raises `OperationError` if the database cannot be read."""
    if not (drafts := read_drafts(backend)):
        return Catalog(data_products={}, dialect=backend.dialect)
    complete(drafts)
    text = render(drafts, backend.dialect)
    cache = context.cache("catalog", enabled=len(text) > _WORTH_CACHING)
    if (data := cache.get(str(backend.url), digest(text))) is None:
        cache.put(str(backend.url), digest(text), data := YAML(typ="safe", pure=True).load(text))
    catalog, mistakes = review(data)
    if catalog is None:
        advice = "Draft a file with `invar query catalog init`, and correct it."
        raise OperationError(f"No catalog could be drafted: {mistakes[0].text}", advice, code="no_catalog")
    return catalog
