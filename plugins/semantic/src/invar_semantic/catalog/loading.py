"""Finding a catalog's file, and reading it."""

from pathlib import Path
from typing import Any

from attrs import evolve

from invar_core import Context, Severity, UsageError, digest, read_text
from invar_semantic.catalog.consistency import inconsistencies
from invar_semantic.catalog.mistakes import Mistake
from invar_semantic.catalog.model import Catalog
from invar_semantic.catalog.settings import DEFAULT_CATALOG, query_settings
from invar_semantic.catalog.shape import shape
from invar_sql import YamlDocument

_DRAFT = "# A draft. Confirm or correct each entry marked is_guess"


def load_catalog(path: str | Path) -> Catalog:
    """Raises `UsageError`, with the file and line of the first mistake."""
    return _as_drafted(_catalog_of(YamlDocument.read(Path(path), str(path))), read_text(Path(path)))


def project_catalog(context: Context, given: str | None) -> Catalog:
    """The file that was given, else the one in the settings, else catalog.yaml. Raises `UsageError`."""
    path = existing_catalog_path(context, given)
    return cached_catalog(path, context.relative(path), context)


def cached_catalog(path: Path, name: str, context: Context) -> Catalog:
    """Parsing the YAML takes nearly all the time that a large catalog takes to load."""
    text, cache = read_text(path), context.cache("catalog")
    if (data := cache.get(name, digest(text))) is not None:
        catalog, mistakes = review(data)
        if catalog and not _blocking(mistakes):
            return _as_drafted(catalog, text)
    document = YamlDocument.read(path, name)
    catalog = _catalog_of(document)
    if read_text(path) == text:
        cache.put(name, digest(text), document.data)
    return _as_drafted(catalog, text)


def catalog_path(context: Context, given: str | None) -> Path:
    if given is not None:
        return context.path(given)
    return context.root / (query_settings(context).catalog or DEFAULT_CATALOG)


def existing_catalog_path(context: Context, given: str | None) -> Path:
    path = catalog_path(context, given)
    if not path.exists():
        advice = "Set `catalog` in [tool.invar.query], or draft one with `invar query catalog init --database URL`."
        raise UsageError(f"There is no catalog at {given or context.relative(path)}.", advice, code="no_catalog")
    return path


def review(data: Any) -> tuple[Catalog | None, list[Mistake]]:
    """As much of the catalog as can be read, and all its mistakes."""
    shaped = shape(data)
    return shaped.catalog, [
        *shaped.mistakes,
        *(inconsistencies(shaped.catalog, shaped.unread) if shaped.catalog else ()),
    ]


def _catalog_of(document: YamlDocument) -> Catalog:
    catalog, mistakes = review(document.data)
    errors = _blocking(mistakes)
    if catalog and not errors:
        return catalog
    first = errors[0]
    others = f" `invar query catalog check` lists all {len(errors)} mistakes." if errors[1:] else ""
    raise document.error(first.text, *first.place, next_step=first.next_step + others)


def _as_drafted(catalog: Catalog, text: str) -> Catalog:
    """A draft without `all_columns` has them all if it came from a database, and not from dbt.

    It then has the draft's first line, and each product is named after its table. One from dbt leaves out the schema.
    """
    products = catalog.data_products
    if not text.startswith(_DRAFT) or any(
        product.all_columns is not None or name != product.table.replace(".", "_") for name, product in products.items()
    ):
        return catalog
    return evolve(catalog, data_products={name: evolve(it, all_columns=True) for name, it in products.items()})


def _blocking(mistakes: list[Mistake]) -> list[Mistake]:
    return [mistake for mistake in mistakes if mistake.severity == Severity.BLOCK]
